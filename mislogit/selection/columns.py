"""The means and spreads of the columns, and the standardised copy that the Lasso works on."""

from dataclasses import dataclass

import numpy as np

from mislogit._core import standardize
from mislogit._core.columns import Columns
from mislogit._types import Floats, Indices, Mask, Matrix
from mislogit.data.problem import Problem
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory

# Beyond these the squares of a column leave the range of float64.
LARGEST_SPREAD, SMALLEST_SPREAD = 1e140, 1e-140
# A sparse X with this share of its cells stored is faster as an array, which is at most twice as large.
DENSE_ENOUGH = 1 / 3


@dataclass(frozen=True)
class Moments:
    """Weighted facts about each column. A constant column has a spread of exactly 0."""

    mean: Floats
    spread: Floats  # the standard deviation, with divisor n
    gradient: Floats  # X' residual
    peak: Floats  # the greatest distance from the value in one row
    entries: Indices | None  # of a sparse X: the stored values in rows that have weight


def measure(problem: Problem, weight: Floats, residual: Floats, threads: int) -> Moments:
    """One pass over X. `weight` sums to 1."""
    X, heaviest, entries = problem.X, int(weight.argmax()), None
    # Sums of deviations from one row lose nothing to a large mean, and are exactly 0 for a constant.
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(X, np.ndarray):
            shift = X[heaviest].astype(np.float64)
            first, gradient, second, peak = standardize.measure_dense(X, shift, weight, residual, threads)
            gradient += shift * (0.0 if problem.intercept else residual.sum())
        else:
            shift = X[heaviest : heaviest + 1].toarray()[0]
            first, gradient, second, peak, stored, counts = standardize.measure_sparse(
                *_compressed(X), shift, weight, residual
            )
            entries = counts.astype(np.int64)
            unstored = np.where(entries < np.count_nonzero(weight), np.maximum(1 - stored, 0), 0)
            first, second = first - unstored * shift, second + unstored * shift**2
            peak = np.maximum(peak, np.abs(shift) * (unstored > 0))
    extreme = (peak > LARGEST_SPREAD) | ((peak > 0) & (peak < SMALLEST_SPREAD))
    if extreme.any():
        j = extreme.argmax()
        raise InputError(
            f"The values of column {problem.encoding.names[j]!r} differ by up to {peak[j]:.0e}, "
            f"which is outside the range {SMALLEST_SPREAD:.0e} to {LARGEST_SPREAD:.0e}. Rescale it."
        )
    return Moments(shift + first, np.sqrt(np.maximum(second - first**2, 0)), gradient.copy(), peak, entries)


def _compressed(X: Matrix) -> tuple[Floats, Indices, Indices, bool]:
    return X.data, X.indices, X.indptr.astype(X.indices.dtype, copy=False), X.format == "csr"


def densified(X: Matrix) -> Matrix:
    if isinstance(X, np.ndarray) or X.nnz < DENSE_ENOUGH * X.shape[0] * X.shape[1]:
        return X
    require_memory(X.shape[0] * X.shape[1], "A dense copy of X", "Use fewer rows or columns")
    return X.toarray()


def normalised_weight(problem: Problem) -> Floats:
    weight = np.ones(len(problem.y)) if problem.weight is None else problem.weight
    return weight / weight.sum()


def take_columns(X: Matrix, columns: Indices) -> Matrix:
    """A copy of a few columns, in the layout that the Newton driver reads fastest."""
    if isinstance(X, np.ndarray):
        return np.asfortranarray(X[:, columns])
    part = X[:, columns].tocsr()
    part.sort_indices()
    return part


def dense_columns(X: Matrix, columns: Indices) -> Floats:
    part = X[:, columns]
    return part if isinstance(part, np.ndarray) else part.toarray(order="F")


class WorkingCopy:
    """(X - centre) / scale, stored by column. It never changes, so folds share it."""

    def __init__(
        self, problem: Problem, weight: Floats, moments: Moments, single: bool, threads: int
    ) -> None:
        X, centred = problem.X, problem.intercept
        if moments.entries is not None:  # centring must not fill a sparse column
            centred = centred & (moments.entries == np.count_nonzero(weight))
        scale = moments.spread if problem.intercept else np.hypot(moments.spread, moments.mean)
        self.centre, self.scale = moments.mean * centred, np.where(scale > 0, scale, 1)
        cells = X.size if moments.entries is None else moments.entries.sum()
        doubles = cells * (1 - single / 2 + (moments.entries is not None) / 2)
        require_memory(
            doubles, "The Lasso's copy of {} values", "Keep the columns that a scan ranks best", cells
        )
        self.columns = Columns(X.shape[0], X.shape[1], single, moments.entries)
        if isinstance(X, np.ndarray):
            standardize.copy_dense(X, self.centre, 1 / self.scale, weight, self.columns, threads)
        else:
            standardize.copy_sparse(*_compressed(X), self.centre, 1 / self.scale, weight, self.columns)

    def suits(self, moments: Moments, usable: Mask) -> bool:
        """Whether some of the rows can use this copy: not if an outlier in the rest swamps a column."""
        shift = np.abs(moments.mean - self.centre)
        return not (usable & (moments.spread > 0) & (100 * moments.spread < shift) & (self.centre != 0)).any()
