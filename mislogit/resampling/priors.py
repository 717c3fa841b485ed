"""What a user may pass as a prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mislogit._types import Floats
from mislogit.errors import InputError
from mislogit.runtime.options import check_choice

FORMS = (
    'prior must be "flat", "jeffreys", a normal prior\'s standard deviation (one for all slopes, or one for '
    "each coefficient), a frozen scipy.stats distribution, or a function that gives a log density"
)


@dataclass(slots=True)
class Prior:
    """A log density of rows of the user's coefficients, and a normal law that resembles it."""

    name: str
    log_density: Callable[[Floats], Floats]
    mean: Floats
    precision: Floats  # of each coefficient; 0 where the prior is flat or its spread is not known
    has_mean: bool = True  # whatever the data; taken on trust from a function
    jeffreys: bool = False


def as_prior(prior: Any, k: int, intercept: bool) -> Prior:
    zeros = np.zeros(k)
    if prior is None or isinstance(prior, str):
        name = check_choice("prior", prior, ("flat", "jeffreys", None)) or "flat"
        jeffreys = name == "jeffreys"
        return Prior(name, lambda coef: np.zeros(len(coef)), zeros, zeros, jeffreys, jeffreys)
    if hasattr(prior, "logpdf"):
        return _from_distribution(prior, k, intercept)
    if callable(prior):
        return Prior("given by a function", lambda coef: _call_rows(prior, coef), zeros, zeros)
    try:
        spread = np.array(prior, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{FORMS}; got {type(prior).__name__}.") from None
    if isinstance(prior, (bool, np.bool_)) or spread.shape not in ((), (k,)) or not (spread > 1e-150).all():
        raise InputError(f"{FORMS}. Standard deviations are positive, and this fit has {k} coefficients.")
    name = "normal" if spread.ndim else f"normal with standard deviation {spread:g} on each slope"
    precision = np.full(k, (1 / spread) ** 2)
    if intercept and not spread.ndim:
        precision[0] = 0
    proper = bool(precision[int(intercept) :].all())
    return Prior(name, lambda coef: -0.5 * coef**2 @ precision, zeros, precision, proper)


def _from_distribution(law: Any, k: int, intercept: bool) -> Prior:
    mean, precision = np.zeros(k), np.zeros(k)
    name = getattr(getattr(law, "dist", None), "name", type(law).__name__.removesuffix("_frozen"))
    if hasattr(law, "dim"):
        if law.dim != k:
            raise InputError(f"The prior has {law.dim} dimensions, and the fit has {k} coefficients.")
        if isinstance(getattr(law, "cov", None), np.ndarray):
            mean, precision = law.mean, 1 / np.diag(law.cov)
        return Prior(
            name, lambda coef: _checked(law.logpdf(coef)), mean, precision, getattr(law, "df", 2) > 1
        )
    try:
        low, middle, high = (np.asarray(law.ppf(share), dtype=float) for share in (0.16, 0.5, 0.84))
    except (AttributeError, TypeError):
        raise InputError(f"{FORMS}. Give the distribution its parameters, as in scipy.stats.t(7).") from None
    if middle.shape not in ((), (k,)) or not np.isfinite(high - low).all():
        raise InputError(f"The prior's parameters must be valid, and single numbers or {k} of each.")
    covered = slice(int(intercept and not middle.ndim), None)
    mean[covered], precision[covered] = middle, 4 / (high - low) ** 2
    return Prior(
        name if middle.ndim else f"{name} on each slope",
        lambda coef: _checked(law.logpdf(coef[:, covered]).sum(axis=1)),
        mean,
        precision,
        bool(np.isfinite(law.mean()).all()),
    )


def _call_rows(function: Callable[[Floats], Any], coef: Floats) -> Floats:
    values = [function(row) for row in coef]
    try:
        return _checked(np.array(values, dtype=float).reshape(len(coef)))
    except (TypeError, ValueError) as error:
        raise InputError(
            "prior must take the vector of coefficients and return one number, their log density. "
            f"That may be -inf, but not NaN or +inf; its first result was {values[0]!r}."
        ) from error


def _checked(values: Floats) -> Floats:
    if not (values < np.inf).all():
        raise InputError("The prior's log density is NaN or +inf at some coefficients.")
    return values
