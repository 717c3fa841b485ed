"""Average marginal effects on the probability scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mislogit._core import links, products
from mislogit._types import Floats, Indices, Matrix
from mislogit.effects.counterfactual import Input, is_flag
from mislogit.errors import InputError
from mislogit.model.inference.contrast_degrees import Degrees
from mislogit.model.inference.profile import coefficient_contrasts
from mislogit.model.inference.wald import WaldTable
from mislogit.model.model import Model, blas_limit, require_room
from mislogit.model.result import Fit, solution_of
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_columns, format_list


@dataclass(frozen=True, repr=False, eq=False)
class MarginalEffects(WaldTable):
    """Changes in the probability of the event, averaged over the fitted rows.

    Attributes
    ----------
    names : tuple of str
        A column of the data, or for a factor one of its levels.
    contrasts : tuple of str
        "slope" for the change for each unit, or the two values compared, such as "1 - 0".
    effect, se : ndarray
        The effects on the probability scale, and their standard errors.
    cov : ndarray
        The covariance of `effect`.
    df : ndarray or None
        Of each t reference, where the fit has them.
    """

    names: tuple[str, ...]
    contrasts: tuple[str, ...]
    effect: Floats
    se: Floats
    cov: Floats
    df: Floats | None

    def _estimates(self) -> tuple[dict[str, Any], Floats, Floats | None]:
        columns = {"term": list(self.names), "contrast": list(self.contrasts), "effect": self.effect}
        return columns, self.effect, self.df

    def summary(self, level: float = 0.95) -> Summary:
        """One row for each effect."""
        return Summary("Average marginal effects", table=format_columns(self._columns(level), level))

    def __repr__(self) -> str:
        return str(self.summary())


class Effect(NamedTuple):
    name: str
    contrast: str
    value: float
    gradient: Floats  # in the solver's coefficients


def marginal_effects(fit: Fit, terms: Any = None) -> MarginalEffects:
    """The average change in probability for each column of the data, with errors from the fit's covariance.

    A quantity gets the mean derivative, through every term that it enters. A factor or a 0/1 column gets
    the mean difference between each level and the reference. Weights and trials count in the mean.

    Parameters
    ----------
    fit : Fit
    terms : str or list of str, optional
        The data's columns to report; by default, all that the model uses.

    Returns
    -------
    MarginalEffects

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.marginal_effects(ml.fit({"arm": ["a", "b"]}, [10, 30], trials=100))
    >>> result.names, result.contrasts, result.effect.round(3)
    (('arm[T.b]',), ('b - a',), array([0.2]))
    """
    solution = solution_of(fit).unbiased()
    covariance, model = solution.require_covariance(), solution.data()
    require_room(model.design.n, model.design.k, 11, 8, "Marginal effects")
    with blas_limit(model.design.k):
        averages = Averages(model, solution.estimate.theta)
        effects = [effect for name in _chosen(model, terms) for effect in averages.effects(name)]
    if not effects:
        raise InputError("The model has no predictors, and so no marginal effects.")
    names, contrasts, values, gradients = zip(*effects, strict=True)
    jacobian = np.array(gradients)
    df = None if covariance.df is None else Degrees(solution).each(jacobian)
    with np.errstate(over="ignore"):  # a variance can pass 1e308 while its root is an ordinary number
        figures = np.array(values), covariance.errors_in_any_units(jacobian), covariance.of(jacobian)
    return MarginalEffects(names, contrasts, *map(read_only, figures), read_only(df))  # type: ignore[call-arg]


def _chosen(model: Model, terms: Any) -> list[str]:
    known = list(model.problem.inputs or model.problem.encoding.names)
    if terms is None:
        return known
    asked = list(terms) if np.iterable(terms) and not isinstance(terms, str) else [terms]
    for name in asked or [terms]:
        if not isinstance(name, str) or name not in known:
            raise InputError(
                f"terms must name columns of the data: {format_list(map(repr, known))}; got {name!r}."
            )
    return list(dict.fromkeys(asked))


class Averages:
    """Means over the fitted rows, each with its gradient."""

    def __init__(self, model: Model, theta: Floats) -> None:
        scaling, slopes = model.scaling, model.problem.X.shape[1]
        self.model, self.sweep, self.eta = model, model.sweep(), model.predictor(theta)
        self.shares = model.weights / model.weights.sum()
        self.position = {name: j for j, name in enumerate(model.problem.encoding.names)}
        # A row for each column of X, which stays zero if the column was dropped as collinear.
        self.to_user = np.zeros((slopes, scaling.k))
        kept = slice(None) if scaling.columns is None else scaling.columns
        self.to_user[kept] = coefficient_contrasts(scaling)[scaling.intercept :]
        self.coef, self.kept = self.to_user @ theta, np.abs(self.to_user).max(axis=1) > 0

    def effects(self, name: str) -> Iterator[Effect]:
        if self.model.problem.inputs is not None:
            yield from self._of_input(Input(self.model.problem, name))
        elif self.kept[j := self.position[name]]:
            yield self._of_column(name, j)

    def _of_column(self, name: str, j: int) -> Effect:
        x = self._column(j)
        if is_flag(x if self.model.problem.weight is None else x[self.shares > 0]):
            # Each row is at one of the two levels already, so it moves only to the other.
            sign = np.where(x == 0, 1.0, -1.0)
            probability, moved = self._at(self.eta + sign * self.coef[j])
            gradient = products.correlate(self.sweep, sign * (moved - self._fitted[1]))
            value = float((sign * self.shares).dot(probability - self._fitted[0]))
            return Effect(name, "1 - 0", value, gradient + moved.sum() * self.to_user[j])
        density, gradient = self._mean_density
        return Effect(
            name, "slope", density * self.coef[j], gradient * self.coef[j] + density * self.to_user[j]
        )

    def _of_input(self, source: Input) -> Iterator[Effect]:
        name, columns = source.name, source.columns
        if not self.kept[columns].any():
            return
        if not self.kept[columns].all():
            source.refuse("some of its columns were dropped as collinear, so the data do not determine it.")
        if (levels := source.levels()) is None:
            change = source.derivative()
            (density, bend), slope = self._fitted_density, change @ self.coef[columns]
            gradient = products.correlate(self.sweep, bend * slope) + density @ change @ self.to_user[columns]
            yield Effect(name, "slope", float(density @ slope), gradient)
            return
        labels, constants = levels
        means = (self._level(source.at(column) - source.fitted, columns) for column in constants)
        low, fall = next(means)
        for label, (high, rise) in zip(labels[1:], means, strict=True):
            flag = labels == ["0", "1"] and not source.column.has_levels
            yield Effect(
                name if flag else f"{name}[T.{label}]", f"{label} - {labels[0]}", high - low, rise - fall
            )

    def _level(self, change: Matrix, columns: Indices) -> tuple[float, Floats]:
        """The mean probability once `change` is added to those columns."""
        probability, density = self._at(self.eta + change @ self.coef[columns])
        gradient = products.correlate(self.sweep, density) + density @ change @ self.to_user[columns]
        return float(self.shares @ probability), gradient

    def _at(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's probability, and its share of the mean of F', for the inverse link F."""
        event, none = links.outcomes(self.model.link, eta)[:2]  # F' / F and F' / (1 - F)
        probability = none / (event + none)
        return probability, self.shares * probability * event

    def _column(self, j: int) -> Floats:
        X = self._by_column
        if isinstance(X, np.ndarray):
            return X[:, j]
        entries = slice(X.indptr[j], X.indptr[j + 1])
        return np.bincount(X.indices[entries], X.data[entries], X.shape[0]).astype(np.float64, copy=False)

    @cached_property
    def _by_column(self) -> Matrix:
        X = self.model.problem.X
        return X if isinstance(X, np.ndarray) else X.tocsc()

    @cached_property
    def _fitted(self) -> tuple[Floats, Floats]:
        return self._at(self.eta)

    @cached_property
    def _fitted_density(self) -> tuple[Floats, Floats]:
        """Each row's share of the mean of F' and of F''."""
        event, _, curvature, _ = links.outcomes(self.model.link, self.eta)
        mass = self.shares * links.probability(self.model.link, self.eta)
        return mass * event, mass * (event * event - curvature)

    @cached_property
    def _mean_density(self) -> tuple[float, Floats]:
        density, bend = self._fitted_density
        return float(density.sum()), products.correlate(self.sweep, bend)
