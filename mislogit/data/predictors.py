"""The two sources of predictors, behind the same two steps: `screen` the rows, then `build` the matrix."""

from typing import Any

from mislogit._types import Matrix
from mislogit.data.arrays import ArrayEncoding
from mislogit.data.matrix import read_matrix, screen_matrix
from mislogit.data.problem import Encoding
from mislogit.data.rows import Rows


class MatrixPredictors:
    frame = None
    response = None

    def __init__(self, X: Any, intercept: bool) -> None:
        self.matrix = read_matrix(X)
        self.n_rows, width = self.matrix.shape
        self.encoding = ArrayEncoding(width)
        self.intercept = intercept

    def screen(self, rows: Rows, check_finite: bool) -> None:
        if check_finite:
            screen_matrix(self.matrix, self.encoding, rows)

    def build(self, rows: Rows) -> tuple[Matrix, Encoding]:
        return self.matrix[rows.kept] if rows.settle() else self.matrix, self.encoding


class FramePredictors:
    pass
