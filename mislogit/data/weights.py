"""Frequency and sampling weights."""

import numpy as np

from mislogit._core.inputs import classes_with_weight, describe_counts
from mislogit._types import Floats
from mislogit.data.column import Column
from mislogit.data.problem import Problem
from mislogit.data.response import as_floats
from mislogit.data.rows import Rows
from mislogit.errors import InputError
from mislogit.runtime.caller import warn


def read_weights(column: Column, rows: Rows) -> tuple[Floats, float, bool]:
    """The weights, the largest, and whether all are whole."""
    values = as_floats(column, rows)
    low, high, is_whole = describe_counts(values)
    if low < 0:
        rows.refuse_any(values < 0, column, "weights cannot be negative. Correct it or leave the row out.")
    return values, high, is_whole


def _weights(column: Column, rows: Rows) -> tuple[Floats, float, bool]:
    """The same for all the rows, of which some must count. One partition of them may hold only zeros."""
    values, high, is_whole = read_weights(column, rows)
    if high == 0:
        raise InputError(f"{column.label} is zero in every row. Some weights must be positive.")
    return values, high, is_whole


def _frequencies(column: Column, rows: Rows) -> Floats:
    values, _, is_whole = _weights(column, rows)
    if not is_whole and (fractional := abs(values - np.rint(values)) > 1e-9 * values).any():
        row = fractional.argmax()
        warn(
            f"{column.label} is {values[row]:g} in {rows.name(row)}, but frequency weights count identical "
            "rows. Pass survey or importance weights as sampling_weights, or the standard errors will "
            "depend on their scale."
        )
    return values


def add_weights(problem: Problem, frequency: Column | None, sampling: Column | None, rows: Rows) -> None:
    counts = problem.trials
    with np.errstate(over="ignore"):
        if frequency is not None:
            values = _frequencies(frequency, rows)
            counts = values if counts is None else values * counts
        people = rows.count if counts is None else counts.sum()
    if not np.isfinite(people):
        raise InputError("freq_weights and trials add up to more than float64 can hold. Check their units.")
    problem.weight = problem.counts = counts
    total = people
    if sampling is not None:
        values, largest, _ = _weights(sampling, rows)
        if not values.all():  # rows outside a subpopulation are not observations
            people = np.count_nonzero(values) if counts is None else counts[values > 0].sum()
        values = values / largest  # so that their sum cannot overflow
        total = (values if counts is None else values * counts).sum()
        if total > 0:
            problem.sampling = values = values * (people / total)
            problem.weight = values if counts is None else values * counts
    if total == 0:
        raise InputError("Every row has zero weight or zero trials. Some must be positive.")


def require_both_classes(y: Floats, weight: Floats, label: str) -> None:
    for found, what in zip(classes_with_weight(y, weight), ("events", "non-events"), strict=True):
        if not found:
            raise InputError(
                f"{label} has only one class among the rows with positive weight: there are no {what}. "
                "The response needs both events and non-events."
            )
