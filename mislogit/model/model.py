"""A problem bound to a link and to the solver's coordinates."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mislogit._core import links, products
from mislogit._core.dense import DenseDesign
from mislogit._core.design import Design
from mislogit._core.firth import Firth
from mislogit._core.gathered import GatheredDesign
from mislogit._core.likelihood import Likelihood
from mislogit._core.linalg import MAX_NARROW
from mislogit._core.objective import Objective
from mislogit._core.scaling import Scaling
from mislogit._core.sparse import sparse_design
from mislogit._core.sweep import Sweep
from mislogit._types import Floats, Indices, Matrix
from mislogit.data import Encoding, Problem
from mislogit.runtime.memory import require_memory
from mislogit.runtime.threads import serial_blas

INTERCEPT = "Intercept"
CHUNK_ENTRIES = 2**20

_NO_LIMIT = nullcontext()


def make_design(
    X: Matrix, intercept: bool = True, columns: Indices | None = None, scaling: Scaling | None = None
) -> Design:
    """The design of some columns of X. A `scaling` brings its own intercept and columns."""
    return (DenseDesign if isinstance(X, np.ndarray) else sparse_design)(X, intercept, columns, scaling)


def select_rows(design: Design, rows: Indices) -> Design:
    """Some rows, in any order. Dense ones are not copied."""
    X: Any = design.X
    return make_design(X[rows], scaling=design.scaling) if design.is_sparse else GatheredDesign(design, rows)


def blas_limit(width: int) -> AbstractContextManager[None]:
    """Kernels wider than MAX_NARROW call BLAS from our threads, where its own would be far slower."""
    return serial_blas if width > MAX_NARROW else _NO_LIMIT


def require_room(n: int, k: int, vectors: float, matrices: float, what: str = "A fit") -> None:
    """Refuse work on so many vectors of n and matrices of k x k, if they would not fit in memory."""
    tall, wide = vectors * n, matrices * k * k
    advice = "Use fewer columns" if wide > tall else "Use fewer rows"
    require_memory(tall + wide, what + " on {} rows and {} coefficients", advice, n, k)


def chunks(design: Design, width: int = 1) -> Iterator[tuple[slice, Matrix]]:
    """The design's rows, few enough at a time that they, and `width` columns beside them, stay small."""
    size = max(256, CHUNK_ENTRIES // max(width, 16 if design.is_sparse else design.k))
    for start in range(0, design.n, size):
        yield slice(start, start + size), design.rows(start, start + size)


def coefficient_names(encoding: Encoding, scaling: Scaling) -> tuple[str, ...]:
    names = encoding.names
    if scaling.columns is not None:
        names = tuple(names[column] for column in scaling.columns)
    return (INTERCEPT, *names) if scaling.intercept else names


class RowTerms(NamedTuple):
    """Each row's weighted part in the log-likelihood, and in its derivatives along the linear predictor."""

    loglik: Floats
    score: Floats
    observed: Floats
    expected: Floats
    skew: Floats  # the derivative of log(expected)


@dataclass(slots=True)
class Model:
    """`firth` adds Jeffreys's penalty to the objective."""

    problem: Problem
    design: Design
    link: str = "logit"
    threads: int = 1
    firth: bool = False

    @property
    def scaling(self) -> Scaling:
        return self.design.scaling

    @property
    def names(self) -> tuple[str, ...]:
        return coefficient_names(self.problem.encoding, self.scaling)

    @property
    def weights(self) -> Floats:
        return np.ones(self.design.n) if self.problem.weight is None else self.problem.weight

    def rescaled(self, scaling: Scaling) -> "Model":
        return replace(self, design=make_design(self.design.X, scaling=scaling))

    def without_basis(self) -> "Model":
        return self if self.scaling.basis is None else self.rescaled(self.scaling.with_basis(None))

    def sweep(self) -> Sweep:
        return Sweep(self.design, self.threads)

    def likelihood(self) -> Likelihood:
        problem = self.problem
        return Likelihood(self.design, problem.y, problem.weight, problem.offset, self.link, self.threads)

    def objective(self) -> Objective:
        return Firth(self.likelihood()) if self.firth else self.likelihood()

    def predictor(self, theta: Floats) -> Floats:
        eta = products.multiply(self.sweep(), theta)
        return eta if self.problem.offset is None else eta + self.problem.offset

    def row_terms(self, theta: Floats) -> RowTerms:
        return RowTerms(*links.terms(self.link, self.predictor(theta), self.problem.y, self.weights))

    def rows_to_span(self, theta: Floats | None = None) -> tuple["Model", Floats]:
        """Rows in memory with the Gram matrix of the rows used, or with their information at `theta`."""
        if theta is None:
            return self, (self.weights > 0).astype(float)
        return self.without_basis(), self.row_terms(theta).expected + 1e-200 * self.weights

    def without_row(self, row: Any) -> "Model":
        weight = self.weights.copy()
        weight[row] = 0
        return replace(self, problem=replace(self.problem, weight=weight))

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuild, (self.problem, self.scaling, self.link, self.threads, self.firth)


def _rebuild(problem: Problem, scaling: Scaling, link: str, threads: int, firth: bool) -> Model:
    return Model(problem, make_design(problem.X, scaling=scaling), link, threads, firth)
