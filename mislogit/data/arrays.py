"""The encoding of predictors that came as a matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mislogit._types import Matrix
from mislogit.data.frame import as_frame
from mislogit.data.matrix import read_matrix, screen_matrix
from mislogit.data.problem import Encoding
from mislogit.data.rows import Rows
from mislogit.data.text import require_numbers
from mislogit.errors import InputError


@dataclass(slots=True)
class ArrayEncoding:
    width: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple([f"x{j}" for j in range(self.width)])

    @property
    def terms(self) -> Mapping[str, tuple[int, ...]]:
        return {name: (j,) for j, name in enumerate(self.names)}

    @property
    def references(self) -> Mapping[str, str]:
        return {}

    @property
    def units(self) -> Mapping[str, str]:
        return {}

    def encode(self, data: Any, check_finite: bool = True) -> Matrix:
        frame = as_frame(data)
        if frame is not None:
            names = self.names if all(name in frame for name in self.names) else frame.names
            rows = Rows(frame.n_rows, frame.index)
            data = np.empty((frame.n_rows, len(names)), order="F")
            for j, name in enumerate(names):
                data[:, j] = require_numbers(rows.screen(frame.column(name)), rows).values
        return encode_by_position(data, self.width, self, check_finite)


def encode_by_position(
    data: Any, width: int, encoding: Encoding, check_finite: bool, rows: Rows | None = None
) -> Matrix:
    X = read_matrix(data)
    if X.shape[1] != width:
        if X.shape != (width, 1) or np.ndim(data) != 1:
            raise InputError(
                f"The new data have {X.shape[1]:,} columns but the model has {width:,}. "
                "Pass the same columns as when fitting, with none for the intercept."
            )
        X = X.T  # a vector with one value for each column is one row
    if check_finite:
        screen_matrix(X, encoding, rows or Rows(X.shape[0]))
    return X
