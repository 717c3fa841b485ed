"""Hosmer and Lemeshow's groups and statistic. Rows with the same fitted probability share a group."""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._core import products
from mislogit._core.linalg import inverse_factor
from mislogit._core.links import probability
from mislogit._types import Floats, Indices
from mislogit.diagnostics.subject import Subject
from mislogit.model.model import Model

TIE = 1e-9  # linear predictors this close differ only by rounding


def binomial_variance(size: Floats, expected: Floats) -> Floats:
    return np.maximum(expected * (1 - expected / size), 1e-12)


@dataclass(slots=True)
class Groups:
    of_row: Indices
    distinct: int  # linear predictors
    size: Floats
    observed: Floats
    expected: Floats

    @property
    def variance(self) -> Floats:
        return binomial_variance(self.size, self.expected)

    @property
    def statistic(self) -> float:
        return float(((self.observed - self.expected) ** 2 / self.variance).sum())


def make_groups(model: Model, theta: Floats, y: Floats, count: int) -> Groups:
    """Cut at the people's quantiles, or give each distinct value a group if there are at most `count`."""
    eta, weight = model.predictor(theta), model.weights
    if model.problem.weight is None:
        ranked, people = np.sort(eta), np.arange(1.0, len(eta) + 1)
    else:
        order = np.flatnonzero(weight)[np.argsort(eta[weight > 0])]
        ranked, people = eta[order], np.cumsum(weight[order])
    ends = np.append(np.flatnonzero(np.diff(ranked) > TIE), len(ranked) - 1)  # of the runs of ties
    tops = ends
    if len(ends) > count:
        # The person at each quantile closes a group, and brings along all who tie with them.
        ranks = np.floor((people[-1] - 1) * np.arange(1, count) / count + 1e-9) + 0.5
        tops = np.unique(np.append(ends[np.searchsorted(people[ends], ranks)], ends[-1]))
    of_row = np.searchsorted(ranked[tops[:-1]], eta)
    parts = (1, y, probability(model.link, eta))
    sums = (np.bincount(of_row, weight * part).astype(float) for part in parts)
    return Groups(of_row, len(ends), *sums)


def group_statistics(model: Model, count: int, estimates: Floats, responses: Floats) -> Floats:
    model = replace(model, threads=1)
    return np.array(
        [
            np.nan if np.isnan(theta[0]) else make_groups(model, theta, y, count).statistic
            for theta, y in zip(estimates, responses, strict=True)
        ]
    )


def group_df(subject: Subject, groups: Groups) -> int:
    """Groups less two where that rule holds, and otherwise the statistic's mean under the model.

    With a group for each pattern of predictors that mean is Pearson's count, patterns less coefficients.
    """
    model, count = subject.model, len(groups.size)
    if model.scaling.intercept and model.problem.offset is None and groups.distinct > 10 * count > 20:
        return count - 2
    theta, sweep = subject.estimate.theta, model.sweep()
    chance, information = probability(model.link, model.predictor(theta)), model.row_terms(theta).expected
    variance = model.weights * chance * (1 - chance)
    density = np.sqrt(information * variance)
    root = inverse_factor(np.ascontiguousarray(np.linalg.cholesky(products.gram(sweep, information)).T))
    slopes = np.array([products.correlate(sweep, density * (groups.of_row == g)) for g in range(count)])
    left = np.bincount(groups.of_row, variance) - np.square(slopes @ root).sum(axis=1)
    # Rounding up keeps the level.
    return int(np.ceil((left / groups.variance).sum() - 0.2))
