"""On a worker: one partition's part in each sum, by the same kernels that fit data in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mislogit._core import delegated, products
from mislogit._core.firth import DOMINANT_LEVERAGE
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.data.numbers import as_dense
from mislogit.data.partitions import naming_partition
from mislogit.errors import InputError
from mislogit.model.model import Model, blas_limit, chunks, make_design
from mislogit.model.partitioned.reader import Reader
from mislogit.model.sandwich.covariance import sum_meat


@dataclass(slots=True)
class Job:
    """Calls `function(model, *arguments)` on each partition that has rows."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    reader: Reader
    scaling: Scaling
    link: str
    firth: bool
    sizes: tuple[int, ...]  # of the partitions, when they were first read
    released: tuple[int, int] | None  # the partition and the place of a row to leave out

    def __call__(self, index: int, *blocks: Any) -> Any:
        with naming_partition(index):
            problem, rows = self.reader.read(*blocks)
            if rows.total != self.sizes[index]:
                raise InputError(
                    "Its rows have changed between two passes. Persist the data, or save them first."
                )
        if problem is None:
            return None
        model = Model(problem, make_design(problem.X, scaling=self.scaling), self.link, firth=self.firth)
        if self.released and self.released[0] == index:
            problem.weight = np.where(np.arange(rows.count) == self.released[1], 0, model.weights)
        with blas_limit(self.scaling.width):
            return self.function(model, *self.arguments)


@dataclass(slots=True)
class Peak:
    values: Any

    def __add__(self, other: "Peak") -> "Peak":
        return Peak(np.maximum(self.values, other.values))


@dataclass(slots=True)
class Triangle:
    """R of the rows' QR factorisation, which keeps the digits that their Gram matrix would lose."""

    values: Floats

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle(np.asarray(np.linalg.qr(np.r_[self.values, other.values], mode="r")))


def likelihood_sums(model: Model, theta: Floats, observed: bool) -> tuple[float, Floats, Floats, Peak]:
    value, gradient, curvature, reach = delegated.evaluate(model.likelihood(), theta, observed)
    return value, gradient, curvature, Peak(reach)


def _leverages(model: Model, theta: Floats, root: Floats) -> tuple[Any, Floats, Floats]:
    """The rows' terms, their leverages, and the leverage of one person in each."""
    terms = model.row_terms(theta)
    leverage = terms.expected * products.quadratic(model.sweep(), root)
    return terms, leverage, leverage / np.maximum(model.weights, 1)


def penalty_sums(model: Model, theta: Floats, root: Floats) -> tuple[Floats, Floats, Peak]:
    """What Firth's penalty adds to the gradient and to the steering curvature, and the top leverage."""
    (terms, leverage, each), sweep = _leverages(model, theta, root), model.sweep()
    extra = leverage * terms.expected / np.maximum(model.weights, 1e-300)
    return (
        products.correlate(sweep, 0.5 * leverage * terms.skew),
        products.gram(sweep, extra),
        Peak(each.max()),
    )


def dominant_rows(model: Model, theta: Floats, root: Floats, plain_root: Floats) -> list[tuple[int, float]]:
    """Each one's place, and its leverage among the predictors alone."""
    rows = np.flatnonzero(_leverages(model, theta, root)[2] > DOMINANT_LEVERAGE)
    return list(zip(rows.tolist(), products.quadratic(model.sweep(), plain_root)[rows].tolist(), strict=True))


def triangle(model: Model, fitted_scaling: Scaling | None, theta: Floats | None) -> tuple[Triangle, float]:
    """Of the rows that have weight, or of the rows under their information at `theta`, and their total."""
    weights = (model.weights > 0).astype(float)
    if theta is not None:
        assert fitted_scaling is not None
        weights = model.rescaled(fitted_scaling).row_terms(theta).expected + 1e-200 * model.weights
    total = Triangle(np.zeros((model.design.k, model.design.k)))
    for rows, Z in chunks(model.design):
        total += Triangle(np.sqrt(weights[rows, None]) * as_dense(Z))
    return total, weights.sum()


def sandwich_sums(
    model: Model, theta: Floats, root: Floats, power: int, mixing: Floats | None
) -> tuple[Floats, Any]:
    meat, moments = sum_meat(model, model.likelihood(), theta, root, power, mixing, apart=True)
    return meat, 0 if moments is None else moments
