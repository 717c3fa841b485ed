"""One column of values in a form that does not depend on the library that held it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mislogit._core.inputs import levels_used
from mislogit._types import Mask

# "text" is any undeclared label; a "factor" is one that the user declared, by its dtype or with C().
Kind: TypeAlias = Literal["number", "date", "duration", "text", "factor"]

UNITS = {"date": "days since 1970-01-01", "duration": "days"}


@dataclass(slots=True)
class Column:
    label: str  # as a message names it: "y", or "column 'age'"
    kind: Kind
    values: NDArray[Any]  # numbers that the kernels can read, or positions in `levels`
    levels: Sequence[Any] = ()
    missing: Mask | None = None  # besides any NaN in `values`
    index: Any = None  # of a pandas object

    @property
    def has_levels(self) -> bool:
        return self.kind == "text" or self.kind == "factor"

    def take(self, rows: NDArray[Any]) -> "Column":
        """The same column on some rows, none of them missing."""
        return Column(self.label, self.kind, self.values[rows], self.levels)

    def as_factor(self) -> "Column":
        """The column as codes 0..G-1 of the levels that occur. No row may be missing."""
        codes, levels = self.values, self.levels
        if not self.has_levels:
            codes, levels = _code_numbers(codes)
            if self.kind == "date":
                seconds = np.round(np.multiply(levels, 86400e6)).astype("datetime64[us]")
                levels = np.datetime_as_string(seconds, unit="auto").tolist()
        used = levels_used(codes, len(levels))
        if used is not None:
            codes = (used.cumsum() - 1)[codes]
            levels = [levels[k] for k in np.flatnonzero(used).tolist()]
        return Column(self.label, "text" if self.kind == "text" else "factor", codes, levels)

    def first_row(self, level: int) -> int:
        return int(np.argmax(self.values == level))


def _code_numbers(values: NDArray[Any]) -> tuple[NDArray[Any], Sequence[Any]]:
    if values.dtype.kind == "b":
        return values.astype(np.intp), (False, True)
    if values.size:
        low, high = values.min().item(), values.max().item()
        # Counting beats sorting when the values are whole and lie close together.
        if high - low <= values.size and max(-low, high) < 2**53:
            whole = values.astype(np.intp, copy=False)
            if values.dtype.kind != "f":
                return whole - low, range(low, high + 1)
            if (whole == values).all():
                return whole - int(low), np.arange(low, high + 1).tolist()
    levels, codes = np.unique(values, return_inverse=True)
    return codes, levels.tolist()


def listing(values: Sequence[Any], most: int = 8) -> str:
    """Some values for a message, quoted so that letter case and spaces show."""
    shown = ", ".join(repr(value)[:60] for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
