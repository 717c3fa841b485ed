"""Checks that keep mistyped numbers, identifiers and misspelt levels from turning into dummies."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mislogit.data.column import Column, listing
from mislogit.data.rows import Rows
from mislogit.errors import InputError
from mislogit.runtime.caller import warn

_NUMBER = re.compile(r"[<>]?=? ?[-+\u2212(]?[$€£¥]? ?-?(\d[\d.,' \xa0]*|[.,]\d+)(e[-+]?\d+)? ?[%$€£)]?")
_DATE = re.compile(r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}([t ]\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SPELT_DATE = re.compile(rf"(\d\d?[ /-]?{_MONTH}|{_MONTH} \d\d?),?[ /-]?\d{{2,4}}([ :]\d.*)?")
_MEASURE = re.compile(r"[<>]?=? ?-?\d[\d.,]* ?([^\W\d]\D*\d?)")
_OPEN_TOP = re.compile(r"\d+ ?(\+|or more)")
_PLACEHOLDERS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing", "unknown", *"?.-"}
_FEW_LEVELS = 20  # no text column with this few is taken for an identifier


def fold(level: Any) -> str:
    """A label without its letter case and spare spaces."""
    return " ".join(str(level).split()).casefold()


def require_numbers(column: Column, rows: Rows, advice: str = "Convert it to numbers.") -> Column:
    if not column.has_levels:
        return column
    column = column.as_factor()
    odd = (k for k, level in enumerate(column.levels) if not _NUMBER.fullmatch(fold(level)))
    level = next(odd, _least_clean(column))
    where = (
        f", such as {column.levels[level]!r} in {rows.name(column.first_row(level))}" if column.levels else ""
    )
    if column.kind == "text" and _disguise([*map(fold, column.levels)]) == "dates":
        advice += " If these are dates, parse them first, as with pandas.to_datetime."
    raise InputError(
        f"{column.label} holds {'text' if column.kind == 'text' else 'categories'}{where}. {advice}"
    )


def _least_clean(column: Column) -> int:
    """The level most likely to have kept a column from being read as numbers."""
    for k, level in enumerate(column.levels):
        try:
            float(level)
        except (TypeError, ValueError):
            return k
    return next((k for k, level in enumerate(column.levels) if isinstance(level, str)), 0)


def _disguise(folded: list[str]) -> str | None:
    """What most of these levels are, if they are numbers or dates left as text."""
    real = [level for level in folded[:: 1 + len(folded) // 1000] if level not in _PLACEHOLDERS]

    def most(count: int) -> bool:
        return 2 * count > len(real)

    numbers = [*filter(_NUMBER.fullmatch, real)]
    # Bounds alone, as in "<40" and ">65", are bands. Beside exact values they are detection limits.
    bands = all(number[0] in "<>" for number in numbers)
    # So are a few counts with an open top, as in "0", "1", "2" and "3+".
    bands |= len(folded) <= _FEW_LEVELS and any(map(_OPEN_TOP.fullmatch, real))
    if most(len(numbers)) and not bands:
        return "numbers"
    if most(len([*filter(_DATE.fullmatch, real)])):
        return "dates"
    # A few doses such as "5 mg" and "10 mg" are a factor, and so are a few visit dates.
    if len(folded) > _FEW_LEVELS:
        if most(len([*filter(_SPELT_DATE.fullmatch, real)])):
            return "dates"
        units = Counter(match[1] for match in map(_MEASURE.fullmatch, real) if match)
        if most(len(numbers) + max(units.values(), default=0)):
            return "numbers"
    return None


def _declare(name: str | None) -> str:
    if name is None:
        return "If it really is a factor, write C(...) around it."
    return (
        f"If it really is a factor, write C({name if name.isidentifier() else f'`{name}`'}) in a formula, or "
        f"give it a categorical dtype, in pandas with frame.astype({{{name!r}: 'category'}})."
    )


def check_levels(column: Column, rows: Rows, name: str | None) -> None:
    """Check a predictor that has been through `as_factor`. `name` is None for a computed one."""
    label, levels = column.label, column.levels
    folded = [*map(fold, levels)]
    if column.kind == "text":
        if what := _disguise(folded):
            level = _least_clean(column)
            raise InputError(
                f"{label} is text that looks like {what}, with {levels[level]!r} in "
                f"{rows.name(column.first_row(level))}. Convert it to {what}. {_declare(name)}"
            )
        if len(levels) > max(_FEW_LEVELS, rows.count / 2):
            raise InputError(
                f"{label} has {len(levels):,} different values in {rows.count:,} rows "
                f"({listing(levels, 3)}), so it looks like an identifier. Leave it out. {_declare(name)}"
            )
    if len(set(folded)) < len(folded):
        seen: dict[str, int] = {}
        second = next(k for k, level in enumerate(folded) if seen.setdefault(level, k) != k)
        pair = [f"{levels[k]!r} in {rows.name(column.first_row(k))}" for k in (seen[folded[second]], second)]
        message = f"{label} has levels that differ only by letter case or spaces: {' and '.join(pair)}."
        if column.kind == "text":
            raise InputError(f"{message} Spell them alike. {_declare(name)}")
        warn(f"{message} They are fitted as different levels; spell them alike if they are one.")


def recode(column: Column, levels: Sequence[Any], rows: Rows, fault: str) -> Column:
    """A factor in terms of other levels, which must include its own."""
    known = {level: k for k, level in enumerate(levels)}
    for k, level in enumerate(column.levels):
        if level not in known:
            alike = [f" Did you mean {other!r}?" for other in levels if fold(other) == fold(level)]
            raise InputError(
                f"{column.label} has the level {level!r} in {rows.name(column.first_row(k))}, which {fault}. "
                f"Recode it as one of {listing(levels)}, or leave the row out.{''.join(alike[:1])}"
            )
    codes = np.array([known[level] for level in column.levels], np.intp)
    return Column(column.label, "factor", codes[column.values], levels)
