"""`highdim_correct`."""

from dataclasses import dataclass
from typing import Any

from mislogit._types import Floats
from mislogit.model.inference.profile import coefficient_contrasts
from mislogit.model.inference.wald import WaldTable
from mislogit.model.inflation import limit_covariance
from mislogit.model.model import blas_limit
from mislogit.model.result import Fit, solution_of
from mislogit.model.sandwich.covariance import Covariance
from mislogit.model.table import METHOD_NAMES, describe_constants
from mislogit.model.wide import require_rescaling, require_theory
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_columns, format_number
from mislogit.theory.constants import HighDimConstants


@dataclass(frozen=True, repr=False, eq=False)
class HighDimCorrection(WaldTable):
    """Debiased coefficients, with the standard errors of the high-dimensional theory. It holds no data.

    Attributes
    ----------
    names : tuple of str
        One for each coefficient, intercept first.
    coef, se : ndarray
        The intercept is first.
    constants : HighDimConstants
        At the estimated signal. `kappa`, `gamma`, `alpha`, `sigma` and `lrt_scale` are read from it.
    method : {"mle", "mdypl"}
        The fit that was corrected.
    """

    names: tuple[str, ...]
    coef: Floats
    se: Floats
    constants: HighDimConstants
    method: str
    _covariance: Covariance

    @property
    def kappa(self) -> float:
        """Slopes over rows."""
        return self.constants.kappa

    @property
    def gamma(self) -> float:
        """The estimated standard deviation of the true linear predictor."""
        return self.constants.gamma

    @property
    def alpha(self) -> float:
        """What the fitted slopes were divided by."""
        return self.constants.alpha

    @property
    def sigma(self) -> float:
        """The noise in a fitted slope, as in `HighDimConstants`."""
        return self.constants.sigma

    @property
    def lrt_scale(self) -> float:
        """What a likelihood-ratio statistic should be divided by."""
        return self.constants.lrt_scale

    @lazy
    def cov(self) -> Floats:
        """The covariance of `coef`."""
        return self._covariance.of(coefficient_contrasts(self._covariance.scaling))

    def _estimates(self) -> tuple[dict[str, Any], Floats, None]:
        return {"term": list(self.names), "coef": self.coef}, self.coef, None

    def summary(self, level: float = 0.95) -> Summary:
        """The constants and the coefficient table."""
        table = format_columns(self._columns(level), level)
        facts = {
            "Fit": METHOD_NAMES[self.method],
            "Setting": describe_constants(self.constants),
            "Correction": f"slopes divided by {self.alpha:.4g}; likelihood ratios by {self.lrt_scale:.4g}",
        }
        note = "This assumes the model, and predictors that are roughly Gaussian."
        return Summary("High-dimensional correction", facts, table, [note])

    def __repr__(self) -> str:
        fields = ("kappa", "gamma", "alpha", "sigma", "lrt_scale")
        return f"HighDimCorrection({', '.join(f'{f}={format_number(getattr(self, f))}' for f in fields)})"


def highdim_correct(fit: Fit) -> HighDimCorrection:
    """Remove the bias of a fit with many predictors, and give the standard errors that the theory implies.

    The signal strength is estimated from approximate leave-one-out predictors. The predictors may have
    any covariance, and should be roughly Gaussian.

    Parameters
    ----------
    fit : Fit
        By maximum likelihood (logit or probit) or mDYPL. One that `fit` has rescaled is not divided twice.

    Returns
    -------
    HighDimCorrection

    Raises
    ------
    InputError
        The theory does not cover the fit: clusters, weights, an offset, another link or method, or a
        p / n past the existence boundary.
    ConvergenceError
        No signal strength matches the fit.

    Examples
    --------
    >>> import numpy as np, mislogit as ml
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((1000, 200))
    >>> y = rng.logistic(size=1000) < 2 * X[:, 0]
    >>> mle = ml.fit(X, y, method="mle")
    >>> low, high = ml.highdim_correct(mle).conf_int()[1]
    >>> bool(low < 2 < high < mle.coef[1])
    True
    """
    solution = solution_of(fit)
    require_theory(solution, "The high-dimensional correction")
    model, estimate = solution.data(), solution.estimate
    with blas_limit(model.design.k):
        rescaling = require_rescaling(solution, model)
        covariance = limit_covariance(model, estimate, rescaling, rescaling.constants.alpha)
    coef = estimate.scaling.to_user(rescaling.apply(estimate.theta))
    return HighDimCorrection(
        fit.names,
        read_only(coef),
        read_only(covariance.errors()),
        rescaling.constants,
        solution.method,
        covariance,
    )
