"""The user's own frame on the stack: where a warning points, and where a formula looks for names."""

import sys
import warnings
from types import FrameType

from mislogit.errors import MislogitWarning


def caller() -> tuple[FrameType, int]:
    """The nearest frame outside this package, and its stack level as seen from the function that asks."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "mislogit":
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[MislogitWarning] = MislogitWarning) -> None:
    warnings.warn(message, category, stacklevel=caller()[1])
