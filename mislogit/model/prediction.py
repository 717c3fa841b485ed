"""New rows under a fitted model."""

from typing import Any

import numpy as np

from mislogit._core import products
from mislogit._core.design import Design
from mislogit._core.sweep import Sweep
from mislogit._types import Floats
from mislogit.data import as_offset
from mislogit.errors import InputError
from mislogit.model.model import blas_limit, make_design
from mislogit.model.solution import Solution
from mislogit.runtime.threads import count_threads


def predict_linear(solution: Solution, X: Any, offset: Any, threads: int | None) -> tuple[Design, Floats]:
    """The new rows' design in the solver's coordinates, and their linear predictor."""
    if solution.has_offset and offset is None:
        raise InputError(
            "The model was fitted with an offset, so pass offset= for the new rows (0 for none)."
        )
    design = make_design(solution.encoding.encode(X), scaling=solution.estimate.scaling)
    if not design.n:
        return design, np.zeros(0)
    with blas_limit(1 if design.scaling.basis is None else design.k):
        eta = products.multiply(Sweep(design, count_threads(threads)), solution.estimate.theta)
    return design, eta if offset is None else eta + as_offset(offset, X, design.n)
