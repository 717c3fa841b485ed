"""The encoding of predictors that came as a frame, with or without a formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mislogit._core.inputs import evenly_spaced
from mislogit._types import Matrix
from mislogit.data.arrays import encode_by_position
from mislogit.data.column import UNITS, Column, listing
from mislogit.data.frame import Frame, as_frame
from mislogit.data.libraries import is_instance
from mislogit.data.rows import Rows
from mislogit.data.terms import Block, assemble, block_names
from mislogit.data.variable import Variable
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory


def _input_names(variables: Iterable[Variable]) -> list[str]:
    return [*dict.fromkeys([name for variable in variables for name in variable.inputs])]


def read_inputs(variables: Iterable[Variable], frame: Frame) -> dict[str, Column]:
    return {name: frame.column(name) for name in _input_names(variables)}


def side_by_side(columns: Iterable[Column]) -> Matrix | None:
    """Columns of plain numbers as one matrix. If they lie evenly spaced in one buffer, it is a view."""
    arrays = []
    for column in columns:
        if column.kind != "number" or column.missing is not None or column.index is not None:
            return None
        arrays.append(column.values)
    view = evenly_spaced(arrays)
    if view is not None or len({*map(len, arrays)}) != 1:
        return view
    require_memory(len(arrays) * len(arrays[0]), "The matrix of predictors", "Use fewer rows or columns")
    return np.array(arrays, np.float64).T


@dataclass
class FrameEncoding:
    variables: dict[str, Variable]
    blocks: dict[str, list[Block]]

    @cached_property
    def _names_by_term(self) -> dict[str, list[str]]:
        return {
            term: [name for block in blocks for name in block_names(block, self.variables)]
            for term, blocks in self.blocks.items()
        }

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple([name for names in self._names_by_term.values() for name in names])

    @cached_property
    def terms(self) -> Mapping[str, tuple[int, ...]]:
        terms, start = {}, 0
        for term, names in self._names_by_term.items():
            terms[term] = tuple(range(start, start + len(names)))
            start += len(names)
        return terms

    @property
    def references(self) -> Mapping[str, str]:
        reduced = {name for blocks in self.blocks.values() for block in blocks for name, cut in block if cut}
        return {
            name: str(variable.levels[variable.base])
            for name, variable in self.variables.items()
            if name in reduced and variable.levels and not variable.contrasts
        }

    @property
    def units(self) -> Mapping[str, str]:
        return {
            name: UNITS[variable.kind] for name, variable in self.variables.items() if variable.kind in UNITS
        }

    @property
    def is_plain(self) -> bool:
        """Whether the matrix is simply the frame's numeric columns."""
        plain = all(type(v.source) is str and v.kind == "number" for v in self.variables.values())
        return plain and [*self.blocks] == [*self.variables]

    @property
    def _inputs(self) -> list[str]:
        return _input_names(self.variables.values())

    def encode(self, data: Any, check_finite: bool = True) -> Matrix:
        if is_instance(data, "pandas", "Series") and any(name in data.index for name in self._inputs):
            data = data.to_dict()  # one row, as frame.iloc[k] gives it
        frame = as_frame(data)
        if frame is None:
            if self.is_plain:
                return encode_by_position(data, len(self.variables), self, check_finite)
            raise InputError(
                f"The model matches columns by name, so pass a frame or a dict with "
                f"{listing(self._inputs)}; got {type(data).__name__}."
            )
        rows = Rows(frame.n_rows, frame.index)
        inputs = read_inputs(self.variables.values(), frame)
        if self.is_plain and (X := side_by_side(inputs.values())) is not None and len(X) == rows.count:
            return encode_by_position(X, len(inputs), self, check_finite, rows)
        for column in inputs.values():
            rows.screen(column)
        values = {
            name: v.replay(v.evaluate(inputs, frame, rows, fitting=False), rows)
            for name, v in self.variables.items()
        }
        return assemble(self.blocks, self.variables, values, rows)
