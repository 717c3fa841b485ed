"""The model's columns, rebuilt with one of the data's columns changed."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from mislogit._types import Floats, Matrix
from mislogit.data import Problem
from mislogit.data.column import Column
from mislogit.data.encoding import FrameEncoding
from mislogit.data.expression import Evaluated
from mislogit.data.rows import Rows
from mislogit.data.terms import assemble
from mislogit.data.variable import Variable
from mislogit.errors import InputError

STEP = 1e-5  # of a central difference, in standard deviations


class _NoFrame:
    """Only calendar expressions read the frame itself, and those are refused."""

    def source(self, name: str) -> None:
        return None


class Input:
    """One column of the data, and the model's columns that depend on it."""

    def __init__(self, problem: Problem, name: str) -> None:
        encoding, inputs = problem.encoding, problem.inputs
        assert isinstance(encoding, FrameEncoding)
        assert inputs is not None
        self.name, self.column, self._inputs, self._n = name, inputs[name], inputs, len(problem.y)
        self._used: Any = slice(None) if problem.weight is None else np.flatnonzero(problem.weight)
        self._own = {text: v for text, v in encoding.variables.items() if name in v.inputs}
        self._blocks = {
            term: blocks
            for term, blocks in encoding.blocks.items()
            if any(text in self._own for block in blocks for text, _ in block)
        }
        used = {text for blocks in self._blocks.values() for block in blocks for text, _ in block}
        self._variables = {text: v for text, v in encoding.variables.items() if text in used}
        self._values = {text: self._evaluate(v, inputs) for text, v in self._variables.items()}
        self.columns = np.array([j for term in self._blocks for j in encoding.terms[term]], dtype=np.intp)
        self.fitted = assemble(self._blocks, self._variables, self._values, Rows(self._n))
        self._require_unchanged(problem.X)

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"There is no marginal effect of {self.name!r}: {reason} Choose other columns with terms=."
        )

    def levels(self) -> tuple[list[str], list[Column]] | None:
        """A label and a constant column for each level, the reference first; None for a quantity."""
        column = self.column
        declared = re.compile(rf"C\(\s*`?{re.escape(self.name)}`?\s*[,)]")
        coded = [
            v for text, v in self._own.items() if v.levels and (text == self.name or declared.match(text))
        ]
        if not (coded or column.has_levels):
            if column.kind != "number" or not is_flag(column.values[self._used]):
                return None
            flags = (np.broadcast_to(column.values.dtype.type(value), self._n) for value in (0, 1))
            return ["0", "1"], [*map(self._with_values, flags)]
        factor = column.as_factor()
        rows = dict(zip(factor.levels, np.unique(factor.values, return_index=True)[1], strict=True))
        order = list(rows)
        if coded and set(coded[0].levels) == set(order):
            order = list(coded[0].levels)
            order.insert(0, order.pop(coded[0].base))
        labels = [*map(str, order)]
        constants = [np.broadcast_to(column.values[rows[level]], self._n) for level in order]
        return labels, [self._with_values(values) for values in constants]

    def at(self, column: Column) -> Matrix:
        inputs = self._inputs | {self.name: self._with_values(np.ascontiguousarray(column.values))}
        changed = {text: self._evaluate(v, inputs) for text, v in self._own.items()}
        return assemble(self._blocks, self._variables, self._values | changed, Rows(self._n))

    def derivative(self) -> Matrix:
        """By central differences that stay within the data's range, past which a spline is undefined."""
        for text, variable in self._own.items():
            if variable.levels:
                self.refuse(f"the term {text!r} is a step function of it. Make that a column of the data.")
        fine, coarse = self._differences()
        size = abs(fine).sum(axis=0)
        if not size.all():
            self.refuse("some term is a step function of it. Make that a column of the data.")
        if (abs(fine - coarse).sum(axis=0) > 0.01 * size).any():
            self.refuse("some term is not smooth in it at the observed values.")
        return fine

    def _differences(self) -> Iterator[Matrix]:
        x = self.column.values.astype(np.float64)
        low, high, scale = x.min(), x.max(), x.std()
        # Logarithms and roots bend on the scale of the value itself.
        step = STEP * np.minimum(np.maximum(np.abs(x), 1e-3 * scale if low <= 0 else 0), scale)
        step = np.maximum(step, 1e-9 * np.abs(x))
        for size in (step, 2 * step):
            below, above = np.maximum(x - size, low), np.minimum(x + size, high)
            rise = self.at(self._with_values(above)) - self.at(self._with_values(below))
            yield rise * (1 / (above - below))[:, None]

    def _with_values(self, values: Any) -> Column:
        return Column(self.column.label, self.column.kind, values, self.column.levels)

    def _evaluate(self, variable: Variable, inputs: dict[str, Column]) -> list[Column]:
        rows, frame = Rows(self._n), _NoFrame()
        dated = any(inputs[name].kind in ("date", "duration") for name in variable.inputs)
        if dated and not isinstance(variable.source, str):
            self.refuse(f"the term {variable.name!r} computes with dates. Make that a column of the data.")
        try:
            evaluated: Evaluated = variable.evaluate(inputs, frame, rows, fitting=False)  # type: ignore[arg-type]
            return variable.replay(evaluated, rows)
        except InputError as error:
            self.refuse(f"the terms cannot be rebuilt at other values of it. {error}")

    def _require_unchanged(self, X: Matrix) -> None:
        mix, spread = np.zeros(X.shape[1]), 1 + np.sqrt(np.arange(len(self.columns)))
        mix[self.columns] = spread
        then, now = X @ mix, self.fitted @ spread
        if np.abs(then - now).max() > 1e-9 * np.abs(then).max():
            raise InputError(
                f"The column {self.name!r}, or one it interacts with, has changed since the fit."
            )


def is_flag(values: Floats) -> bool:
    """Whether all values are 0 or 1."""
    return all(((part == 0) | (part == 1)).all() for part in (values[:64], values))
