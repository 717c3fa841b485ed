"""Checks of scalar options, worded the same everywhere."""

from collections.abc import Collection
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from mislogit.errors import InputError

Seed: TypeAlias = "int | np.random.Generator | None"


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> Any:
    """The choice that `value` names, in any letter case."""
    if value is None or isinstance(value, str):
        choice = value and value.lower()
        if choice in choices:
            return choice
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    raise InputError(f"{name} must be True or False; got {value!r}.")


def check_count(name: str, value: Any, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, (int, np.integer)) and not isinstance(value, bool) and least <= value <= most:
        return int(value)
    raise InputError(f"{name} must be a whole number from {least:,} to {most:,}; got {value!r}.")


def check_between(name: str, value: Any, low: float, high: float) -> float:
    """A number strictly between the two bounds."""
    if isinstance(value, (float, Real)) and low < float(value) < high:
        return float(value)
    raise InputError(f"{name} must be a number above {low:g} and below {high:g}; got {value!r}.")


def check_positive(name: str, value: Any) -> float:
    """A number above zero. Infinity means no limit."""
    if isinstance(value, (float, Real)) and not isinstance(value, bool) and float(value) > 0:
        return float(value)
    raise InputError(f"{name} must be a number above 0; got {value!r}.")


def make_generator(seed: Seed) -> "np.random.Generator":
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(f"seed must be a non-negative integer or a Generator; got {seed!r}.") from error
