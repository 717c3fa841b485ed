"""Arrays that are not the data: coefficients, bandwidths and the parameters of a law."""

from math import prod
from typing import Any

import numpy as np

from mislogit._core.inputs import all_finite
from mislogit._types import Floats, Matrix
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory


def as_numbers(name: str, values: Any, *dimensions: int, finite: bool = True) -> Floats:
    """A float64 copy, with one of these numbers of dimensions."""
    try:
        array = np.array(values, order="C")
        if array.dtype.kind == "c":
            raise TypeError("some are complex")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a regular array of real numbers: {error}.") from error
    if array.ndim not in dimensions:
        kinds = " or ".join(("a number", "a vector", "a matrix", "a list of matrices")[d] for d in dimensions)
        raise InputError(f"{name} must be {kinds}; got shape {array.shape}.")
    if finite and not all_finite(array):
        raise InputError(f"{name} has a missing (NaN) or infinite value.")
    return array


def as_dense(X: Matrix) -> Any:
    """An array as it is, or a sparse matrix as an array."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def dense_rows(X: Matrix) -> Floats:
    """A copy, which a user's function is free to change."""
    require_memory(prod(X.shape), "A dense copy of {} values", "Use fewer rows or columns", prod(X.shape))
    return np.array(X, dtype=float) if isinstance(X, np.ndarray) else X.toarray().astype(float, copy=False)
