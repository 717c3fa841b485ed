"""Predictors given as a dense or sparse matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mislogit._core.inputs import all_finite, is_native
from mislogit._types import Floats, Indices, Matrix
from mislogit.data.libraries import is_sparse
from mislogit.data.problem import Encoding
from mislogit.data.read import read_column, to_array
from mislogit.data.rows import NAMED_GAPS, Rows
from mislogit.data.sparse import read_sparse
from mislogit.data.text import require_numbers
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory

NATIVE_ADVICE = "Pass a plain array of native integers, float32 or float64, which is read in place"
_BLOCK = 1 << 20  # cells searched at a time, so that no mask is as large as X


def read_matrix(X: Any) -> Matrix:
    """A matrix that the kernels can read, in the caller's memory if possible. Missing cells become NaN."""
    if not isinstance(X, np.ndarray) and is_sparse(X):
        return read_sparse(X)
    array = to_array(X, "X")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        got = f"shape {array.shape}" if array.ndim else f"a {type(X).__name__}"
        raise InputError(f"X must be a matrix or a frame, with one row for each observation; got {got}.")
    if type(array) is not np.ndarray and not np.ma.is_masked(array):
        array = np.asarray(array)
    plain = type(array) is np.ndarray and array.dtype.kind in "fiub"
    if plain and is_native(array):
        return array
    require_memory(array.size, "A float64 copy of X", NATIVE_ADVICE)
    if plain:
        return array.astype(np.float64)
    matrix = np.empty(array.shape, order="F")
    for j in range(array.shape[1]):
        column = read_column(array[:, j], f"column 'x{j}'")
        if column.has_levels:
            rows = Rows(len(array), drop=True)
            rows.screen(column)
            rows.settle()
            require_numbers(rows.take(column), rows, "Convert it to numbers, or pass a frame to get dummies.")
        matrix[:, j] = column.values
        if column.missing is not None:
            matrix[column.missing, j] = np.nan
    return matrix


def screen_matrix(X: Matrix, encoding: Encoding, rows: Rows) -> None:
    """Refuse infinity, and refuse or note the rows that hold NaN."""
    if all_finite(X if isinstance(X, np.ndarray) else X.data):
        return
    missing, counts = np.zeros(X.shape[0], bool), np.zeros(X.shape[1], np.intp)
    for row, column, values in _bad_cells(X):
        infinite = np.isinf(values)
        if infinite.any():
            first = infinite.argmax()
            rows.refuse_infinite(f"column {encoding.names[column[first]]!r}", row[first])
        if len(row) and not rows.drop:
            _lose_column(X, int(column[row.argmin()]), encoding, rows)
        missing[row] = True
        counts += np.bincount(column, minlength=len(counts))
    for j in np.argsort(-counts, kind="stable")[: min(NAMED_GAPS, np.count_nonzero(counts))]:
        _lose_column(X, int(j), encoding, rows)
    rows.mark(missing)


def _bad_cells(X: Matrix) -> Iterator[tuple[Indices, Indices, Floats]]:
    """The rows, columns and values of the cells that are not finite, some at a time."""
    if not isinstance(X, np.ndarray):
        cells = X.tocoo()
        bad = ~np.isfinite(cells.data)
        yield cells.row[bad], cells.col[bad], cells.data[bad]
        return
    step = max(1, _BLOCK // X.shape[1])
    for start in range(0, X.shape[0], step):
        row, column = np.nonzero(~np.isfinite(X[start : start + step]))
        yield row + start, column, X[row + start, column]


def _lose_column(X: Matrix, j: int, encoding: Encoding, rows: Rows) -> None:
    cells = X[:, j] if isinstance(X, np.ndarray) else X[:, [j]].toarray()[:, 0]
    rows.lose(f"column {encoding.names[j]!r}", np.isnan(cells))
