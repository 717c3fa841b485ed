"""Wald p-values and intervals."""

import numpy as np
import scipy

from mislogit._types import Floats


def wald_pvalues(statistic: Floats, df: Floats | None) -> Floats:
    """Two-sided, against Student's t or, without `df`, the normal."""
    below = -np.abs(statistic)
    return 2 * (scipy.special.ndtr(below) if df is None else scipy.special.stdtr(df, below))


def critical_value(level: float, df: Floats | None = None) -> Floats:
    tail = (1 - level) / 2
    return -(scipy.special.ndtri(tail) if df is None else scipy.special.stdtrit(df, tail))


def wald_intervals(centre: Floats, se: Floats, df: Floats | None, level: float) -> Floats:
    width = critical_value(level, df) * se
    return np.column_stack([centre - width, centre + width])
