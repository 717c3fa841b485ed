"""Hosmer and Lemeshow's groups and statistic. Rows with the same fitted probability share a group."""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._core import products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.links import probability
from mislogit._core.risk_groups import group_sums
from mislogit._types import Floats, Indices
from mislogit.diagnostics.subject import Subject
from mislogit.model.model import Model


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
    eta = model.predictor(theta)
    of_row, distinct, sums = group_sums(eta, probability(model.link, eta), y, model.weights, count)
    return Groups(of_row, distinct, *sums)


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
    root = inverse_factor(cholesky_factor(products.gram(sweep, information))[0])
    slopes = np.array([products.correlate(sweep, density * (groups.of_row == g)) for g in range(count)])
    left = np.bincount(groups.of_row, variance) - np.square(slopes @ root).sum(axis=1)
    # Rounding up keeps the level.
    return int(np.ceil((left / groups.variance).sum() - 0.2))
