"""On a worker: from one partition's raw blocks to a `Problem`, coded as every other partition's is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mislogit._core.inputs import binary_response
from mislogit._types import Floats, Mask
from mislogit.data import Encoding, Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.data.build import per_row
from mislogit.data.column import Column
from mislogit.data.frame import as_frame
from mislogit.data.matrix import read_matrix, screen_matrix
from mislogit.data.response import as_floats, shares
from mislogit.data.rows import FILL_OR_DROP, Rows
from mislogit.data.weights import read_weights
from mislogit.errors import InputError


class _PartRows(Rows):
    """One partition may lose all of its rows."""

    def lose(self, label: str, missing: Mask) -> None:
        if not self.drop:
            super().lose(label, missing)
        self.mark(missing)

    def settle(self) -> bool:
        if self.lost is not None and self.lost.all():
            self.kept, self.lost = np.zeros(0, np.intp), None
        return super().settle()


@dataclass(slots=True)
class Reader:
    """The first two passes fill in the fields that have defaults."""

    roles: tuple[str, ...]  # of the blocks that come after the predictors'
    named: dict[str, Any]  # the roles that are a column's name or a single number
    inputs: tuple[str, ...]  # the columns of a frame that the predictors are made of
    intercept: bool
    drop: bool
    encoding: Encoding = field(default_factory=lambda: ArrayEncoding(0))
    event: str = ""
    outcomes: dict[Any, float] = field(default_factory=dict)  # 0 or 1 for each label of the response
    sampling_scale: float = 1.0
    screened: bool = False  # whether the predictors are known to be finite

    def complete_rows(self, X: Any, *blocks: Any) -> tuple[Any, dict[str, Column], Rows]:
        """The predictors as they came and the per-row columns, on the rows that have no missing value."""
        frame = as_frame(X)
        X = X if frame else read_matrix(X)
        rows = _PartRows(X.shape[0], frame and frame.index, self.drop, FILL_OR_DROP)
        given = self.named | dict(zip(self.roles, blocks, strict=True))
        columns = {role: rows.screen(per_row(values, role, frame, rows)) for role, values in given.items()}
        if rows.total and (self.drop or not self.screened):
            if frame is None:
                screen_matrix(X, ArrayEncoding(X.shape[1]), rows)
            for name in self.inputs if frame else ():
                rows.screen(frame.column(name))  # type: ignore[union-attr]
        rows.settle()
        if rows.kept is not None:
            X = X.iloc[rows.kept] if frame else X[rows.kept]
        return X, {role: rows.take(column) for role, column in columns.items()}, rows

    def read(self, *blocks: Any) -> tuple[Problem | None, Rows]:
        """Its "cluster" labels are hashes, the same in every partition. None if no row is left."""
        X, columns, rows = self.complete_rows(*blocks)
        if not rows.count:
            return None, rows
        X = self.encoding.encode(X) if hasattr(X, "iloc") else X
        counts = trials = None
        if "trials" in columns:
            y, trials = shares(columns["y"], columns["trials"], rows)
            counts = trials
        else:
            y = self._code(columns["y"])
        problem = Problem(X, y, self.encoding, self.intercept, self.event, trials=trials, kept_rows=rows.kept)
        if "freq_weights" in columns:
            counts = read_weights(columns["freq_weights"], rows)[0] * (1 if counts is None else counts)
        problem.weight = problem.counts = counts
        if "sampling_weights" in columns:
            problem.sampling = read_weights(columns["sampling_weights"], rows)[0] * self.sampling_scale
            problem.weight = problem.sampling * (1 if counts is None else counts)
        if "offset" in columns:
            problem.offset = as_floats(columns["offset"], rows)
        if "cluster" in columns:
            problem.labels["cluster"] = _hashes(columns["cluster"])
        return problem, rows

    def _code(self, column: Column) -> Floats:
        plain = self.outcomes == {0: 0, 1: 1} and column.kind == "number"
        if plain and (y := binary_response(column.values)) is not None:
            return y
        factor = column.as_factor()
        if not set(factor.levels) <= set(self.outcomes):
            raise InputError("The response has changed between two passes over the data.")
        return np.array([self.outcomes[level] for level in factor.levels])[factor.values]


def _hashes(column: Column) -> Any:
    """A partition with a missing label may hold as floats what the others hold as integers."""
    from pandas.util import hash_array

    if column.has_levels:
        labels = np.array([str(level) for level in column.levels], dtype=object)
        return hash_array(labels).view(np.int64)[column.values]
    values = column.values
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    whole = (values == np.rint(values)) & (np.abs(values) < 2.0**62)
    return np.where(
        whole, np.where(whole, values, 0).astype(np.int64), values.astype(np.float64).view(np.int64)
    )
