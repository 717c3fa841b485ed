"""Parsing a formula into terms. Sums of columns are read here; formulaic parses the rest."""

import re
from collections import ChainMap
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from mislogit.data.expression import Expression, is_vector
from mislogit.data.frame import Frame
from mislogit.data.variable import Variable
from mislogit.errors import InputError
from mislogit.runtime.caller import caller
from mislogit.runtime.extras import require

_NAME = r"[^\W\d][\w.]*"
_TERM = rf"(?:{_NAME}|C\({_NAME}\))"
_SUM = re.compile(rf"\s*({_NAME})\s*~\s*(0\s*\+\s*)?({_TERM}(?:\s*\+\s*{_TERM})*)(\s*-\s*1)?\s*")
_DECLARED = re.compile(rf"C\((?:({_NAME})|`([^`]+)`)\)")
_DOT = re.compile(r"(?<![\w.)\]])\.(?![\w.])")


class Piece(NamedTuple):
    text: str
    is_name: bool  # a column's name rather than Python


class Formula(NamedTuple):
    response: Piece
    terms: tuple[tuple[Piece, ...], ...]
    intercept: bool


def parse(text: str, frame: Frame, reserved: set[str]) -> Formula:
    """Parse a formula, in which "." stands for the columns that have no other role."""
    return _parse(
        text, tuple(name for name in frame.names if name not in reserved) if _DOT.search(text) else ()
    )


@lru_cache(256)
def _parse(text: str, available: tuple[str, ...]) -> Formula:
    if match := _SUM.fullmatch(text):
        names = dict.fromkeys(term.strip() for term in match[3].split("+"))
        terms = tuple((Piece(name, "(" not in name),) for name in names)
        return Formula(Piece(match[1], True), terms, not (match[2] or match[4]))
    return _parse_with_formulaic(text, available)


def _parse_with_formulaic(text: str, available: tuple[str, ...]) -> Formula:
    formulaic = require("formulaic", "A formula with interactions or expressions")
    try:
        parsed = formulaic.Formula.from_spec(text, context={"__formulaic_variables_available__": available})
    except Exception as error:  # its parser lets SyntaxError and others through
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"The formula {text!r} cannot be parsed: {reason} Put backticks round unusual column names."
        ) from error
    _refuse_lost_powers(text)
    sides: list[Any] = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
    if not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
        raise InputError(f"A formula must have the form 'response ~ predictors', with no '|'; got {text!r}.")
    left, right = ([term for term in side if str(term) != "1"] for side in sides)
    if len(left) != 1 or len(left[0].factors) != 1:
        raise InputError(f"The formula {text!r} must have one response on its left. Pass totals as trials=.")
    pieces = []
    for term in (*left, *right):
        methods = [factor.eval_method.value for factor in term.factors]
        if "literal" in methods:
            raise InputError(
                f"The formula term {str(term)!r} holds a constant. Write arithmetic inside I(...)."
            )
        pieces.append(tuple(Piece(f.expr, m == "lookup") for f, m in zip(term.factors, methods, strict=True)))
    return Formula(pieces[0][0], tuple(pieces[1:]), len(right) < len(parsed.rhs))


def _refuse_lost_powers(text: str) -> None:
    """A formula's power crosses terms, so that of one variable would silently be the variable itself."""
    from formulaic.parser.algos.tokenize import tokenize

    tokens = [*tokenize(text)]
    for base, operator, power in zip(tokens, tokens[1:], tokens[2:], strict=False):
        kind = base.kind and base.kind.value
        if operator.token in ("^", "**") and kind in ("name", "python") and base.token != ".":
            name = f"`{base.token}`" if kind == "name" and not base.token.isidentifier() else base.token
            raise InputError(
                f"In a formula, {name}{operator.token}{power.token} crosses {name} with itself, which adds "
                f"nothing. For a power, write I({name}**{power.token})."
            )


def _scope() -> Mapping[str, Any]:
    frame = caller()[0]
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def bind(piece: Piece, frame: Frame) -> Variable:
    """Tie a piece of a formula to the frame's columns and the caller's variables."""
    is_attribute = piece.text not in frame and piece.text.partition(".")[0] in frame  # such as when.dt.year
    if piece.is_name and not is_attribute:
        if piece.text not in frame and is_vector(values := _scope().get(piece.text), frame):
            frame.adopt(piece.text, values)
        return Variable(piece.text, piece.text)
    match = _DECLARED.fullmatch(piece.text)
    if match and (match[1] or match[2]) in frame:
        return Variable(piece.text, match[1] or match[2], "factor")
    return Variable(piece.text, Expression.bind(piece.text, frame, _scope()))
