"""New rows under a fitted model."""

from typing import Any

import numpy as np

from mislogit._core import products
from mislogit._core.design import Design
from mislogit._core.inputs import all_finite
from mislogit._core.links import probability
from mislogit._core.sweep import Sweep
from mislogit._types import Floats
from mislogit.data import as_offset
from mislogit.data.numbers import as_dense
from mislogit.errors import InputError
from mislogit.model.inference.contrast_degrees import Degrees, shared_degrees
from mislogit.model.inference.wald import critical_value
from mislogit.model.model import blas_limit, chunks, make_design
from mislogit.model.solution import Solution
from mislogit.runtime.memory import require_memory
from mislogit.runtime.threads import count_threads


def require_offset(fitted_with_one: bool, offset: Any) -> None:
    if fitted_with_one and offset is None:
        raise InputError(
            "The model was fitted with an offset, so pass offset= for the new rows (0 for none)."
        )


def predict_linear(
    solution: Solution, X: Any, offset: Any, threads: int | None, vectors: int = 2
) -> tuple[Design, Floats]:
    """The new rows' design in the solver's coordinates, and their linear predictor.

    `vectors` is how many the caller will need, for the check of memory.
    """
    require_offset(solution.has_offset, offset)
    # A bad value shows in its row's predictor, which saves a pass, unless its column was dropped.
    scaling = solution.estimate.scaling
    design = make_design(solution.encoding.encode(X, scaling.columns is not None), scaling=scaling)
    if not design.n:
        return design, np.zeros(0)
    require_memory(vectors * design.n, "Predictions for {} rows", "Predict in parts", design.n)
    with blas_limit(1 if scaling.basis is None else design.k):
        eta = products.multiply(Sweep(design, count_threads(threads)), solution.estimate.theta)
    if not all_finite(eta):
        solution.encoding.encode(X)
    return design, eta if offset is None else eta + as_offset(offset, X, design.n)


def predict_interval(solution: Solution, X: Any, offset: Any, level: float, threads: int | None) -> Floats:
    """Wald intervals for the linear predictor, carried through the link."""
    covariance = solution.require_covariance()
    design, eta = predict_linear(solution, X, offset, threads, vectors=8)
    df: Any = None if covariance.df is None else shared_degrees(solution)
    degrees = Degrees(solution) if covariance.df is not None and df is None else None
    ends = np.empty((design.n, 2))
    for rows, Z in chunks(design, design.k):
        contrasts = as_dense(Z)
        width = covariance.errors_of(contrasts)
        width *= critical_value(level, df if degrees is None else degrees.each(contrasts))
        ends[rows, 0], ends[rows, 1] = eta[rows] - width, eta[rows] + width
    # Under a tiny df the width can be infinite.
    result = probability(solution.link, ends.ravel().clip(-1e100, 1e100)).reshape(-1, 2)
    result[np.isnan(ends)] = np.nan
    return result
