"""Logistic regression that stays right when the textbook assumptions fail."""

from mislogit.errors import (
    CollinearityError,
    ConvergenceError,
    InputError,
    MislogitError,
    MislogitWarning,
    SeparationError,
    SeparationWarning,
)

__version__ = "0.1.0"

__all__ = [
    "CollinearityError",
    "ConvergenceError",
    "InputError",
    "MislogitError",
    "MislogitWarning",
    "SeparationError",
    "SeparationWarning",
]
