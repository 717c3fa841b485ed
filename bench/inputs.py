"""The kinds of input that functions take, and how a peer's user would get an array from each."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np


@dataclass(frozen=True)
class Input:
    """`make(X, y)` gives our first two arguments. A peer is charged for any `to_array` of them."""

    make: Callable
    to_array: Callable | None = None


def _columns(X):
    return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(X.T)}


def _frame(package, constructor):
    def make(X, y):
        return getattr(import_module(package), constructor)(_columns(X)), y

    return Input(make, lambda X, y: np.asarray(X, float))


def _memmap(X, y):
    with tempfile.TemporaryFile() as file:
        mapped = np.memmap(file, X.dtype, "w+", shape=X.shape)
    mapped[:] = X
    return mapped, y


def _formula(X, y):
    columns = _columns(X)
    return "y ~ " + " + ".join(columns), import_module("pandas").DataFrame(columns | {"y": y})


INPUTS = {
    "array": Input(lambda X, y: (X, y)),
    "Fortran": Input(lambda X, y: (np.asfortranarray(X), y)),
    "float32": Input(lambda X, y: (X.astype(np.float32), y)),
    "memmap": Input(_memmap),
    "list": Input(lambda X, y: (X.tolist(), y.tolist()), lambda X, y: (np.array(X), np.array(y))),
    "pandas": _frame("pandas", "DataFrame"),
    "polars": _frame("polars", "DataFrame"),
    "Arrow": _frame("pyarrow", "table"),
    "formula": Input(
        _formula, lambda formula, frame: import_module("formulaic").model_matrix(formula, frame)
    ),
    "sparse": Input(lambda X, y: (import_module("scipy.sparse").csr_array(X), y), lambda X, y: X.toarray()),
}
