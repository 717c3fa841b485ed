"""The rows of one call: every input must agree with them, and missing values remove some or are refused."""

from typing import Any, NoReturn

import numpy as np

from mislogit._core.inputs import all_finite
from mislogit._types import Indices, Mask
from mislogit.data.column import Column
from mislogit.errors import InputError

FILL_OR_DROP = "Fill it in, or pass missing='drop' to leave such rows out."
FILL = "Fill it in, or leave the row out."
NAMED_GAPS = 3  # the emptiest columns, which an error names


class Rows:
    """Screen each column, `settle`, then `take` each. Positions count the rows kept at the last settling."""

    __slots__ = ("advice", "drop", "gaps", "index", "kept", "lost", "total")

    def __init__(self, total: int, index: Any = None, drop: bool = False, advice: str = FILL) -> None:
        self.total = total
        self.index = index
        self.drop = drop
        self.advice = advice
        self.kept: Indices | None = None
        self.lost: Mask | None = None
        self.gaps: dict[str, int] = {}  # the missing values of each column, by its label

    @property
    def count(self) -> int:
        return self.total if self.kept is None else len(self.kept)

    def name(self, row: Any) -> str:
        position = int(row if self.kept is None else self.kept[row])
        label = position if self.index is None else self.index[position : position + 1].tolist()[0]
        same = type(label) is int and label == position
        return f"row {position}" if same else f"row {position} (index label {label!r})"

    def align(self, label: str, index: Any) -> None:
        """Rows are matched by position, so pandas objects must agree on what each position is."""
        if index is None or index is self.index:
            return
        if self.index is None:
            self.index = index
        elif not self.index.equals(index):
            pairs = [*zip(self.index.tolist(), index.tolist(), strict=True)]
            row = next((row for row, (a, b) in enumerate(pairs) if repr(a) != repr(b)), None)
            if row is None:  # the same labels under two dtypes
                return
            ours, theirs = pairs[row]
            raise InputError(
                f"The pandas index of {label} disagrees with that of the other inputs: row {row} is labelled "
                f"{theirs!r} there and {ours!r} elsewhere. Align them with .loc or .reindex, or pass "
                ".to_numpy() to match rows by position."
            )

    def screen(self, column: Column) -> Column:
        """Check a column's length and index, refuse infinity, and refuse or note its missing values."""
        values, missing = column.values, column.missing
        if len(values) != self.count:
            raise InputError(
                f"{column.label} has {len(values):,} rows but the predictors have {self.count:,}. "
                "Their lengths must be equal."
            )
        self.align(column.label, column.index)
        if not all_finite(values):
            infinite = np.isinf(values)
            if infinite.any():
                self.refuse_infinite(column.label, infinite.argmax())
            missing = np.isnan(values) if missing is None else missing | np.isnan(values)
        if missing is not None and missing.any():
            self.lose(column.label, missing)
        return column

    def refuse_any(self, bad: Mask, column: Column, rule: str) -> None:
        if bad.any():
            row = bad.argmax()
            raise InputError(
                f"{column.label} is {column.values[row].item()!r} in {self.name(row)}, but {rule}"
            )

    def refuse_infinite(self, label: str, row: Any) -> NoReturn:
        raise InputError(
            f"{label} is infinite in {self.name(row)}. Correct the value or leave the row out; "
            "infinity does not count as missing."
        )

    def lose(self, label: str, missing: Mask) -> None:
        count = int(np.count_nonzero(missing))
        if not self.drop:
            more = f" and {count - 1:,} more" if count > 1 else ""
            raise InputError(
                f"{label} has a missing value (NaN, null or blank) in {self.name(missing.argmax())}{more}. "
                + self.advice
            )
        if count == len(missing):
            raise InputError(f"{label} is missing in every row, so no rows are left. Leave it out.")
        self.gaps[label] = count
        self.mark(missing)

    def mark(self, missing: Mask) -> None:
        """These rows go at the next settling."""
        self.lost = missing if self.lost is None else self.lost | missing

    def settle(self) -> bool:
        """Remove the rows found missing since the last call, and say whether there were any."""
        if self.lost is None:
            return False
        self.kept = np.flatnonzero(~self.lost) if self.kept is None else self.kept[~self.lost]
        self.lost = None
        if not len(self.kept):
            raise InputError(f"Every row has a missing value, so no rows are left.{self.losses()}")
        return True

    def losses(self) -> str:
        """Sentences to end an error with, where dropping rows may be its cause."""
        if not self.gaps:
            return ""
        worst = sorted(self.gaps.items(), key=lambda gap: -gap[1])[:NAMED_GAPS]
        return (
            f" missing='drop' left out {self.total - self.count:,} of {self.total:,} rows. The most values "
            f"are missing in {', '.join(f'{label} ({count:,})' for label, count in worst)}. "
            "It may help to fill in such a predictor, or to leave it out."
        )

    def take(self, column: Column) -> Column:
        return column if self.kept is None else column.take(self.kept)

    def dropped(self) -> Indices | None:
        return None if self.kept is None else np.delete(np.arange(self.total), self.kept)
