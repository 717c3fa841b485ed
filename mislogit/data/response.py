"""The response: two classes, or events out of trials."""

from typing import Any

import numpy as np

from mislogit._core.inputs import binary_response, describe_counts
from mislogit._types import Floats
from mislogit.data.column import Column, listing
from mislogit.data.rows import Rows
from mislogit.data.text import fold, require_numbers
from mislogit.errors import InputError

# Pairs of labels that need no event=, with the event second.
_KNOWN_PAIRS = (("0", "1"), ("-1", "1"), ("1", "2"), ("false", "true"), ("no", "yes"))


def as_floats(column: Column, rows: Rows) -> Floats:
    return np.ascontiguousarray(require_numbers(column, rows).values, np.float64)


def _plain(level: Any) -> str:
    """One spelling for 1, 1.0 and "1", and for "Yes" and "yes "."""
    return fold(level).removesuffix(".0")


def binary(column: Column, name: str, event: Any, rows: Rows) -> tuple[Floats, str]:
    """The response as zeros and ones, and a statement of the event."""
    if event is None and column.kind == "number" and (y := binary_response(column.values)) is not None:
        return y, f"{name} = {'True' if column.values.dtype.kind == 'b' else 1}"
    factor = column.as_factor()
    levels = factor.levels
    if len(levels) == 1:
        raise InputError(
            f"{column.label} has only one class: every row used is {levels[0]!r}. "
            f"The response needs both events and non-events.{rows.losses()}"
        )
    if len(levels) > 2:
        rarest = int(np.bincount(factor.values).argmin())
        advice = "Recode it to two, or pass trials= if it counts events."
        if column.has_levels:
            advice = "Recode it to two."
        elif levels[0] >= 0 and levels[-1] <= 1:
            advice = "If these are proportions, pass the number of events as y and the totals as trials=."
        raise InputError(
            f"{column.label} must have two classes but has {len(levels):,}: {listing(levels)}. The rarest is "
            f"{levels[rarest]!r}, in {rows.name(factor.first_row(rarest))}. {advice}"
        )
    chosen = _choose_event(factor, event)
    level = levels[chosen]
    shown = int(level) if isinstance(level, float) and level.is_integer() else level
    return (factor.values == chosen).astype(np.float64), f"{name} = {shown}"


def _choose_event(factor: Column, event: Any) -> int:
    levels, plain = factor.levels, [*map(_plain, factor.levels)]
    if event is not None:
        if np.ndim(event) == 0:
            for k in (0, 1):
                if (levels[k] == event) is True or str(levels[k]) == str(event):
                    return k
            if plain.count(_plain(event)) == 1:
                return plain.index(_plain(event))
        raise InputError(f"event={event!r} is not a class of {factor.label}. Choose from {listing(levels)}.")
    for pair in _KNOWN_PAIRS:
        if set(pair) == set(plain):
            return plain.index(pair[1])
    if plain[0] == plain[1]:
        raise InputError(
            f"{factor.label} has only one class, spelt in two ways: {listing(levels)}. "
            "Pass event= if they really differ."
        )
    raise InputError(
        f"{factor.label} has the classes {listing(levels)}. Say which is the event, as in "
        f"event={levels[1]!r}, or pass trials= if it counts events."
    )


def shares(events: Column, trials: Column, rows: Rows) -> tuple[Floats, Floats]:
    """The share of events in each row, and the trials."""
    totals = _whole(trials, rows, "trials must be whole numbers, none negative.")
    counts = _whole(
        events, rows, "with trials= it must count events. Multiply proportions by the trials first."
    )
    above = counts > totals
    if above.any():
        row = above.argmax()
        raise InputError(
            f"{events.label} has more events than trials in {rows.name(row)}: {counts[row]:.0f} of "
            f"{totals[row]:.0f}. The trials count events and non-events together."
        )
    return counts / np.maximum(totals, 1), totals


def _whole(column: Column, rows: Rows, rule: str) -> Floats:
    values = as_floats(column, rows)
    low, _, is_whole = describe_counts(values)
    if is_whole and low >= 0:
        return values
    whole = np.rint(values)
    # Counts that were recovered from proportions carry rounding error.
    rows.refuse_any((whole < 0) | (abs(values - whole) > 1e-9 + 1e-13 * whole), column, rule)
    return whole
