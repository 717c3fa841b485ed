"""P-values as logarithms, which do not underflow; their false discovery rates and null quantiles."""

from math import log
from typing import NamedTuple

import numpy as np
import scipy

from mislogit._types import Floats

LEAST_DIRECT = 1e-280
EVERY_RANK = 1000


def log10_pvalues(statistic: Floats, df: Floats) -> Floats:
    """Two-sided, for the square of a t, or of a normal where `df` is infinite."""
    below = -np.sqrt(statistic)
    logs = np.minimum(scipy.special.log_ndtr(below) + log(2), 0)
    student = np.flatnonzero(df < 1e15)
    if len(student):
        tails = 2 * scipy.special.stdtr(df[student], below[student])
        logs[student] = np.log(np.maximum(tails, LEAST_DIRECT))
        far = student[tails < LEAST_DIRECT]
        logs[far] = _log_far_tails(statistic[far], df[far])
    return logs / log(10)


def _log_far_tails(square: Floats, df: Floats) -> Floats:
    """The incomplete beta function's series in df / t^2, whose terms fall by 1 / t^2 or faster."""
    half, ratio = df / 2, df / square
    series = 1 - ratio / (df + 2) * (1 - 3 * ratio / (df + 4) * (1 - 5 * ratio / (df + 6)))
    powers = np.log1p(ratio) / 2 - half * np.log1p(square / df)
    return powers + np.log(series / half) - scipy.special.betaln(half, 0.5)


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """The least false discovery rate at which each test is a discovery. NaN does not count as a test."""
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    rates = pvalues[order] * len(order) / np.arange(1, len(order) + 1)
    result = np.full(len(pvalues), np.nan)
    result[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return result


class Quantiles(NamedTuple):
    """Of -log10 p, largest first. Past EVERY_RANK, the ranks are evenly spaced on the log scale."""

    observed: Floats
    expected: Floats  # each rank's median under independent true nulls, and its pointwise bounds
    lower: Floats
    upper: Floats
    n_tests: int
    inflation: float  # the median chi-squared over its null value (Devlin and Roeder 1999)


def null_quantiles(log10p: Floats, level: float) -> Quantiles:
    """`log10p` has at least one entry, and no NaN."""
    ordered, count = np.sort(log10p), len(log10p)
    ranks = np.arange(1, min(count, EVERY_RANK) + 1)
    ranks = np.union1d(ranks, np.geomspace(ranks[-1], count, EVERY_RANK).round().astype(np.intp))
    shares = [[0.5], [(1 + level) / 2], [(1 - level) / 2]]
    expected, lower, upper = -np.log10(scipy.special.betaincinv(ranks, count + 1 - ranks, shares))
    middle = scipy.special.ndtri_exp(log(10) * ordered[[(count - 1) // 2, count // 2]] - log(2)) ** 2
    inflation = float(middle.mean() / scipy.special.chdtri(1, 0.5))
    return Quantiles(-ordered[ranks - 1], expected, lower, upper, count, inflation)
