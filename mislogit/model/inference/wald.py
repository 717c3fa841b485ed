"""Wald p-values and intervals."""

from typing import Any

import numpy as np
import scipy

from mislogit._types import Floats
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy
from mislogit.runtime.options import check_between

MANY_QUANTILES = 1000
SMOOTH_DF = 8


def wald_pvalues(statistic: Floats, df: Floats | None) -> Floats:
    """Two-sided, against Student's t or, without `df`, the normal."""
    below = -np.abs(statistic)
    return 2 * (scipy.special.ndtr(below) if df is None else scipy.special.stdtr(df, below))


def critical_value(level: float, df: Floats | None = None) -> Floats:
    tail = (1 - level) / 2
    if df is not None and np.size(df) > MANY_QUANTILES and df.min() > SMOOTH_DF:
        # There t's quantile is so smooth in 1 / df that a short series gives it to about ten digits.
        return np.polynomial.Chebyshev.interpolate(
            lambda inverse: -scipy.special.stdtrit(1 / inverse, tail), 12, (0, 1 / SMOOTH_DF)
        )(1 / df)
    return -(scipy.special.ndtri(tail) if df is None else scipy.special.stdtrit(df, tail))


def wald_intervals(centre: Floats, se: Floats, df: Floats | None, level: float) -> Floats:
    width = critical_value(level, df) * se
    return np.column_stack([centre - width, centre + width])


class WaldTable:
    """The tests, intervals and frame of a result that has estimates and their standard errors."""

    se: Floats

    def _estimates(self) -> tuple[dict[str, Any], Floats, Floats | None]:
        """The frame's columns before `se`, the estimates, and their degrees of freedom."""
        raise NotImplementedError

    @lazy
    def pvalues(self) -> Floats:
        """Two-sided, for each true value being zero."""
        _, estimates, df = self._estimates()
        with np.errstate(invalid="ignore", divide="ignore"):
            return wald_pvalues(estimates / self.se, df)

    def conf_int(self, level: float = 0.95) -> Floats:
        """Wald intervals: a lower and an upper bound in each row."""
        _, estimates, df = self._estimates()
        return wald_intervals(estimates, self.se, df, check_between("level", level, 0, 1))

    def _columns(self, level: float) -> dict[str, Any]:
        (first, _, df), (lower, upper) = self._estimates(), self.conf_int(level).T
        errors = {"se": self.se} | ({} if df is None else {"df": df})
        return first | errors | {"pvalue": self.pvalues, "lower": lower, "upper": upper}

    def to_frame(self, level: float = 0.95, backend: str = "pandas") -> Any:
        """The table of `summary` as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame(self._columns(level), backend)
