"""The two sources of predictors, behind the same two steps: `screen` the rows, then `build` the matrix."""

from typing import Any

from mislogit._types import Matrix
from mislogit.data.arrays import ArrayEncoding
from mislogit.data.column import Column
from mislogit.data.encoding import FrameEncoding, read_inputs, side_by_side
from mislogit.data.formula import bind, parse
from mislogit.data.frame import Frame
from mislogit.data.libraries import is_instance
from mislogit.data.matrix import read_matrix, screen_matrix
from mislogit.data.problem import Encoding
from mislogit.data.rows import Rows
from mislogit.data.terms import assemble, plan
from mislogit.data.variable import Variable
from mislogit.errors import InputError


class MatrixPredictors:
    frame = None
    response = None
    kept_inputs = None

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
    def __init__(
        self,
        frame: Frame,
        variables: dict[str, Variable],
        terms: list[tuple[str, ...]],
        intercept: bool,
        left: Variable | None = None,
    ) -> None:
        self.frame = frame
        self.n_rows = frame.n_rows
        self.intercept = intercept
        self.response: tuple[Column, str] | None = None  # a formula's, once built
        self.kept_inputs: dict[str, Column] | None = None  # once built, unless the matrix is just those
        self._variables = variables
        self._terms = terms
        self._left = left
        self._inputs = read_inputs(variables.values(), frame)
        self._left_inputs = read_inputs([left], frame) if left else {}
        self._matrix = None
        if [(name,) for name in self._inputs] == terms:
            matrix = side_by_side(self._inputs.values())
            if matrix is not None and len(matrix) == frame.n_rows:
                self._matrix = matrix
                self._plain = FrameEncoding(variables, {name: [((name, False),)] for name in variables})

    @classmethod
    def from_columns(cls, frame: Frame, intercept: bool, reserved: set[str]) -> "FramePredictors":
        variables = {name: Variable(name, name) for name in frame.names if name not in reserved}
        return cls(frame, variables, [(name,) for name in variables], intercept)

    @classmethod
    def from_formula(cls, text: str, frame: Frame, intercept: bool, reserved: set[str]) -> "FramePredictors":
        formula = parse(text, frame, reserved)
        left = bind(formula.response, frame)
        pieces = dict.fromkeys([piece for term in formula.terms for piece in term])
        variables = {piece.text: bind(piece, frame) for piece in pieces}
        used = {name for variable in variables.values() for name in variable.inputs}
        if (
            left.inputs
            and used.issuperset(left.inputs)
            and (len({*left.inputs}) == 1 or left.name in variables)
        ):
            raise InputError(
                f"The response {left.name!r} is also among the predictors. Remove it from the right."
            )
        terms = [tuple([piece.text for piece in term]) for term in formula.terms]
        return cls(frame, variables, terms, intercept and formula.intercept, left)

    def screen(self, rows: Rows, check_finite: bool) -> None:
        for column in self._left_inputs.values():
            rows.screen(column)
        if self._matrix is None:
            for column in self._inputs.values():
                rows.screen(column)
        elif check_finite or not _counts_from_zero(rows.index):  # require_finite cannot give index labels
            screen_matrix(self._matrix, self._plain, rows)

    def build(self, rows: Rows) -> tuple[Matrix, Encoding]:
        rows.settle()
        variables, left = self._variables, self._left
        as_read = (
            self._matrix is not None and rows.kept is None and (left is None or type(left.source) is str)
        )
        if as_read:
            if left:
                self.response = self._left_inputs[left.name], left.name
            return self._matrix, self._plain
        inputs = {name: rows.take(column) for name, column in (self._inputs | self._left_inputs).items()}
        evaluated = [v.evaluate(inputs, self.frame, rows, fitting=True) for v in variables.values()]
        if left:
            evaluated.append(left.evaluate(inputs, self.frame, rows, fitting=False))
        if rows.lost is not None:  # expressions gave NaN
            for result in evaluated:
                result.columns = [column.take(~rows.lost) for column in result.columns]
            inputs = {name: column.take(~rows.lost) for name, column in inputs.items()}
            rows.settle()
        if left:
            columns = evaluated.pop().columns
            if len(columns) != 1:
                raise InputError(f"The response {left.name!r} must be one column. Pass totals as trials=.")
            self.response = columns[0], left.name
        values = {
            v.name: v.learn(result, rows) for v, result in zip(variables.values(), evaluated, strict=True)
        }
        blocks = plan(self._terms, variables, self.intercept)
        encoding = FrameEncoding(variables, blocks)
        self.kept_inputs = None if encoding.is_plain else {name: inputs[name] for name in self._inputs}
        return assemble(blocks, variables, values, rows), encoding


def _counts_from_zero(index: Any) -> bool:
    return index is None or (
        is_instance(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1)
    )
