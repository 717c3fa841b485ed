"""Which library an object belongs to, found without importing any."""

import sys
from typing import Any

from mislogit.errors import InputError


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: an object of a library can exist only once that is loaded."""
    library = sys.modules.get(module)
    if library is not None:
        for name in classes:
            if isinstance(value, getattr(library, name, ())):
                return True
    return False


def is_sparse(value: Any) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def refuse_dask(value: Any, label: str) -> None:
    if is_dask(value):
        raise InputError(
            f"{label} is a Dask collection, which is never collected silently. Dask serves fit, predict and "
            "the candidates of scan. Here, call .compute() on it first if it fits in memory."
        )
