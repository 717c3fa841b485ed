"""Vectors that come with labels, such as a Series of coefficients."""

from typing import Any


def order_by_label(values: Any, names: tuple[str, ...], intercept: bool = False) -> list[int] | slice:
    """The index that puts the last axis of a Series or frame in the order of `names`.

    With `intercept`, the one other label comes first, whatever it is. Without such labels nothing moves.
    """
    if not hasattr(values, "iloc"):
        return slice(None)
    places = {label: place for place, label in enumerate(values.axes[-1])}
    order = [places.pop(name) for name in names if name in places]
    if len(order) == len(names) and len(places) == intercept and values.shape[-1] == len(names) + intercept:
        return [*places.values(), *order]
    return slice(None)
