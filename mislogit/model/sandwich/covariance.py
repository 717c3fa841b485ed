"""Covariances: the inverse information, and sandwiches (Hjort 1990; MacKinnon and White 1985)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mislogit._core import products
from mislogit._core.likelihood import Likelihood
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.objective import Objective
from mislogit._core.sandwich import sandwich_meat
from mislogit._core.scaling import Scaling
from mislogit._types import Floats, Mask
from mislogit.errors import InputError, SeparationError
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model
from mislogit.model.separation.verdict import Separation
from mislogit.runtime.memory import require_memory

# The power of 1 - leverage that divides each squared score.
LEVERAGE_POWERS = {"robust": 1, "hc0": 0, "hc1": 0, "hc2": 1, "hc3": 2}
KINDS = ("robust", "model", "hc0", "hc1", "hc2", "hc3", None)
BLIND_SHARE = 1e-6  # of a contrast's variance


@dataclass(slots=True)
class Covariance:
    """root @ root.T, or with `meat` a sandwich between two of those, in the solver's coordinates.

    In the user's, a column of timestamps would cancel most digits of a prediction's variance.
    """

    kind: str
    scaling: Scaling
    root: Floats
    meat: Floats | None = None
    df: Floats | None = None  # of each coefficient's t reference; None for a normal one
    blind: Floats | None = None  # columns: directions that one cluster alone determines
    along: Floats | None = None  # columns, added to `root`: the error in the coefficients' common scale

    def of(self, contrasts: Floats) -> Floats:
        """The covariance of contrasts @ theta."""
        count = len(contrasts)
        require_memory(2 * count * (count + len(self.root)), "A covariance of {} rows", "Use se", count)
        half = contrasts @ self._full_root()
        if self.meat is None:
            return half @ half.T
        effects = half @ self.root.T
        matrix = effects @ self.meat @ effects.T
        if self.blind is not None:
            matrix[self._is_blind(contrasts @ self.blind, half)] = np.nan
        return (matrix + matrix.T) / 2

    def errors_of(self, contrasts: Floats) -> Floats:
        """The standard errors of contrasts @ theta."""
        if self.meat is not None and self.blind is None and len(contrasts) > 4 * len(self.root):
            # One product with the contrasts, in place of three.
            return np.sqrt(np.vecdot(contrasts @ self.of(np.eye(len(self.root))), contrasts).clip(0))
        return self._errors(
            contrasts @ self._full_root(), None if self.blind is None else contrasts @ self.blind
        )

    def errors_in_any_units(self, contrasts: Floats) -> Floats:
        """The same, for contrasts whose squares may overflow or underflow."""
        units = np.maximum(np.abs(contrasts).max(axis=1), 1e-300)
        return units * self.errors_of(contrasts / units[:, None])

    def errors(self) -> Floats:
        """The standard errors of the user's coefficients."""
        require_memory(3 * self.root.size, "{} standard errors", "Use fewer columns", len(self.root))
        to_user, scales = self.scaling.to_user, [1.0, *self.scaling.scale.tolist()]
        if min(scales) < 1e-100 or max(scales) > 1e100:
            return self.errors_in_any_units(to_user(np.eye(self.scaling.k)))
        return self._errors(to_user(self._full_root()), None if self.blind is None else to_user(self.blind))

    def divided(self, divisor: float) -> "Covariance":
        """The covariance of the estimates over `divisor`. A sandwich holds its root four times."""
        unit = divisor if self.meat is None else divisor**0.5
        blind, along = (None if part is None else part / unit for part in (self.blind, self.along))
        return replace(self, root=self.root / unit, blind=blind, along=along)

    def _full_root(self) -> Floats:
        return self.root if self.along is None else np.column_stack([self.root, self.along])

    def _errors(self, half: Floats, blind: Floats | None) -> Floats:
        if self.meat is None:
            return np.sqrt(np.vecdot(half, half))
        effects = half.dot(self.root.T)
        variance = np.vecdot(effects.dot(self.meat), effects)
        if blind is not None:
            variance[self._is_blind(blind, half)] = np.nan
        return np.sqrt(variance)

    @staticmethod
    def _is_blind(blind: Floats, half: Floats) -> Mask:
        """No other cluster can show how such a contrast varies, so a sandwich would leave that out."""
        return np.vecdot(blind, blind) > BLIND_SHARE * np.vecdot(half, half)


def model_covariance(model: Model, likelihood: Objective, estimate: Estimate) -> Covariance:
    """The inverse of the expected information, which under the logit is also the observed."""
    factor = estimate.factor
    if model.link != "logit" and not model.firth:
        factor = cholesky_factor(likelihood.information(estimate.theta, expected=True))[0]
    return Covariance("model", estimate.scaling, inverse_factor(factor, model.threads))


def sandwich_covariance(model: Model, likelihood: Likelihood, estimate: Estimate, kind: str) -> Covariance:
    return assemble_sandwich(model, estimate, kind, partial(sum_meat, model, likelihood))


def sum_meat(
    model: Model,
    likelihood: Likelihood,
    theta: Floats,
    root: Floats,
    power: int,
    mixing: Floats | None,
    apart: bool = False,
) -> tuple[Floats, Any]:
    """The meat, and with `mixing` the degrees of freedom or, if `apart`, the two sums that they come from."""
    adjustment = firth_adjustment(model, theta, root) if model.firth else None
    return sandwich_meat(likelihood, theta, root, power, model.problem.sampling, mixing, adjustment, apart)


def assemble_sandwich(model: Model, estimate: Estimate, kind: str, add_up: Callable[..., Any]) -> Covariance:
    """The bread is the observed information, since the expected one assumes the model."""
    root = inverse_factor(estimate.factor, model.threads)
    mixing = root.dot(estimate.scaling.to_user(root).T) if kind == "robust" else None
    power = LEVERAGE_POWERS[robust_kind(model.link) if kind == "robust" else kind]
    meat, df = add_up(estimate.theta, root, power, mixing)
    if kind == "hc1":
        meat *= small_sample_factor(estimate)
    return Covariance(kind, estimate.scaling, root, meat, df)


def robust_kind(link: str) -> str:
    """A cauchit fit follows its few events so closely that HC2 is too small when they are rare."""
    return "hc3" if link == "cauchit" else "hc2"


def small_sample_factor(estimate: Estimate) -> float:
    k = len(estimate.theta)
    if estimate.total <= k:
        raise InputError(f'cov="hc1" needs more observations than the {k} coefficients.')
    return estimate.total / (estimate.total - k)


def firth_adjustment(model: Model, theta: Floats, root: Floats) -> Floats:
    """What Firth's penalty adds to the score of one person in each row."""
    terms = model.row_terms(theta)
    leverage = terms.expected * products.quadratic(model.sweep(), root)
    return 0.5 * leverage * terms.skew / np.maximum(model.weights, 1e-300)


def needs_sandwich(cov: str | None, firth: bool, pseudo: bool) -> bool:
    """`pseudo` is for clusters or sampling weights. Without them a Firth fit's default is its profile."""
    return cov is not None and cov != "model" and (pseudo or cov != "robust" or not firth)


def refuse_separated_sandwich(separation: Separation, pseudo: bool) -> None:
    if separation.kind != "none":
        advice = "pass cov=None for coefficients only" if pseudo else 'use cov="robust" for Firth\'s tests'
        raise SeparationError(
            f"{separation.describe()} A sandwich covariance is then far too small. "
            f"Merge or remove those terms, or {advice}."
        )
