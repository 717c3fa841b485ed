"""A scan's candidates, read a few columns at a time and never all at once."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core.inputs import is_native
from mislogit._types import Indices
from mislogit.data.column import Column
from mislogit.data.encoding import side_by_side
from mislogit.data.frame import Frame, as_frame
from mislogit.data.libraries import is_sparse
from mislogit.data.matrix import read_matrix
from mislogit.data.read import read_column, to_array
from mislogit.errors import InputError

PANEL_ENTRIES = 2**23  # of a matrix compressed by rows, that are turned to columns at a time


@dataclass(slots=True)
class Candidates:
    source: Any  # an array, a sparse matrix or a Frame
    n_rows: int
    count: int
    names: tuple[str, ...] | None = None
    index: Any = None  # of a pandas frame

    @property
    def is_read_in_place(self) -> bool:
        return (
            isinstance(self.source, np.ndarray)
            and not np.ma.isMaskedArray(self.source)
            and is_native(self.source)
        )

    def panels(self) -> Iterator[tuple[int, "Candidates"]]:
        """Runs of columns that can be sliced quickly, each with the position of its first."""
        if not is_sparse(self.source) or self.source.format == "csc":
            yield 0, self
            return
        width = max(1, self.count * PANEL_ENTRIES // max(self.source.nnz, 1))
        for first in range(0, self.count, width):
            panel = (self.source if width >= self.count else self.source[:, first : first + width]).tocsc()
            yield first, Candidates(panel, *panel.shape)

    def block(self, start: int, stop: int, rows: Indices | None) -> tuple[NDArray[Any], list[int]]:
        """Those columns as numbers, with NaN where one is missing, and which of them hold no numbers."""
        unread: list[int] = []
        if isinstance(self.source, Frame):
            assert self.names is not None
            block, unread = self._gather([self.source.source(name) for name in self.names[start:stop]])
        elif is_sparse(self.source):
            block = self.source[:, start:stop].toarray(order="F")
        else:
            block = self.source[:, start:stop]
            if block.dtype.kind not in "fiub":
                block, unread = self._gather(list(block.T))
            elif np.ma.isMaskedArray(block):
                block = np.where(block.mask, np.nan, block.data.astype(np.result_type(block, np.float32)))
        if not is_native(block):
            block = block.astype(np.float64)
        return (block if rows is None else block[rows]), unread

    def _gather(self, sources: list[Any]) -> tuple[NDArray[Any], list[int]]:
        columns = [_read_numbers(source) for source in sources]
        unread = [j for j, column in enumerate(columns) if column is None]
        if not unread and (view := side_by_side(filter(None, columns))) is not None:
            return np.asarray(view), unread
        block = np.zeros((self.n_rows, len(columns)), order="F")
        for j, column in enumerate(columns):
            if column is not None:
                if len(column.values) != self.n_rows:
                    raise InputError("The candidates' columns have different lengths. They must be equal.")
                block[:, j] = column.values
                if column.missing is not None:
                    block[column.missing, j] = np.nan
        return block, unread


def _read_numbers(source: Any) -> Column | None:
    try:
        column = read_column(source, "A candidate")
    except InputError:
        return None
    return None if column.has_levels else column


def read_candidates(candidates: Any, reserved: Collection[str] = ()) -> Candidates:
    """`reserved` names the columns of a frame that have another role."""
    frame = as_frame(candidates)
    if frame is not None:
        names = tuple(name for name in frame.names if name not in reserved)
        return Candidates(frame, frame.n_rows, len(names), names, frame.index)
    if is_sparse(candidates):
        matrix = _read_sparse(candidates)
        return Candidates(matrix, *matrix.shape)
    array = to_array(candidates, "candidates")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.dtype.kind == "c":
        raise InputError(
            "candidates must be a real matrix or a frame, with one row for each observation; "
            f"got {array.dtype} of shape {array.shape}."
        )
    return Candidates(array, *array.shape)


def _read_sparse(matrix: Any) -> Any:
    """Checked as any other sparse input is, but without a float64 copy of all its values."""
    if matrix.format not in ("csr", "csc") or matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        return read_matrix(matrix)
    try:
        checked = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        checked.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"The sparse candidates are malformed: {error}.") from error
    return checked
