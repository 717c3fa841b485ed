"""The responses of `fit_many`, where a formula or a list names them among the columns of one frame."""

from collections.abc import Collection
from typing import Any

import numpy as np

from mislogit.data.formula import bind, parse
from mislogit.data.frame import Frame, as_frame
from mislogit.errors import InputError

STAND_IN = "_responses"  # the one response that the design is read with


def split_frame(X: Any, Y: Any, reserved: Collection[str]) -> tuple[str | None, Frame, Frame] | None:
    """A formula for the design if there is one, the frame to read it from, and the responses' frame.

    None if the responses were given as values. `reserved` names the columns that have another role.
    """
    if isinstance(X, str):
        if (frame := as_frame(Y)) is None:
            raise InputError(
                f"A formula needs a frame or a dict of columns after it; got {type(Y).__name__}."
            )
        formula, names = _read_formula(X, frame, reserved)
    else:
        formula, names = None, [Y] if isinstance(Y, str) else Y
        if not (isinstance(names, (list, tuple)) and names and all(isinstance(n, str) for n in names)):
            return None
        if (frame := as_frame(X)) is None or not (isinstance(Y, str) or names[0] in frame):
            return None  # labels, such as "yes" and "no"
    responses = dict.fromkeys(names)
    rest = frame.subset(name for name in frame.names if name not in responses)
    rest.adopt(STAND_IN, np.zeros(frame.n_rows))
    return formula, rest, frame.subset(responses)


def _read_formula(text: str, frame: Frame, reserved: Collection[str]) -> tuple[str, list[str]]:
    left, tilde, right = (part.strip() for part in text.partition("~"))
    if not (left and tilde) or left == right == ".":
        raise InputError(
            f"Write 'y1 + y2 ~ predictors', or '. ~ predictors' to fit every other column; got {text!r}."
        )
    formula, names = f"{STAND_IN} ~ {right}", []
    if left != ".":
        for piece, *crossed in parse(f"{STAND_IN} ~ {left}", frame, set(frame.names)).terms:
            if crossed or not piece.is_name:
                raise InputError(f"Each response must be a column. Assign {piece.text!r} to one.")
            names.append(piece.text)
    terms = parse(formula, frame, {*reserved, *names}).terms
    used = {name for term in terms for piece in term for name in bind(piece, frame).inputs}
    if both := used.intersection(names):
        raise InputError(
            f"The response {min(both)!r} is also among the predictors. Remove it from the right."
        )
    if left == ".":
        names = [name for name in frame.names if name not in used and name not in reserved]
    if not names:
        raise InputError(f"The formula {text!r} leaves no column to be a response.")
    return formula, names
