"""Attributes of frozen results."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

Value = TypeVar("Value")


def read_only(value: Value) -> Value:
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    return value


class lazy(Generic[Value]):
    """A property computed on first use. An array becomes read-only, since other figures come from it.

    Python 3.11's `cached_property` holds one lock for all instances, which would serialise threads.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = read_only(self._compute(instance))
        return value
