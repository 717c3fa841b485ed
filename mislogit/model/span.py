"""The span of a design's columns: which are redundant, and a well-conditioned basis of the rest.

A Gram matrix squares the condition number, so it cannot tell a year's cube from an exact dependence.
It only nominates the weak columns; their residuals on the strong ones are then measured on the data.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from mislogit._core import products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.scaling import Scaling
from mislogit._types import Floats, Indices
from mislogit.errors import InputError
from mislogit.model.model import Model, chunks

WEAK_PIVOT = 1e-6
DOUBLE_TOLERANCE = 1e-9
EPSILON = float(np.finfo(float).eps)


@dataclass(slots=True)
class Span:
    """All in the centred and scaled columns, the intercept first."""

    kept: Indices  # the earliest columns that span the rest
    null: Floats  # for each other column, a combination that vanishes and has 1 in its place
    basis: Floats | None  # orthonormal combinations of the kept columns, unless they are sound as they are

    def scaling(self, plain: Scaling) -> Scaling:
        return plain.subset(self.kept, self.basis) if self.null.size else plain.with_basis(self.basis)


def rank_tolerance(model: Model) -> float:
    """The relative residual below which a column is a combination of others."""
    return 1e-6 if model.design.X.dtype == np.float32 else DOUBLE_TOLERANCE


def rounding_errors(scaling: Scaling) -> Floats:
    """Of one entry of each centred and scaled column. Values far from zero have lost digits."""
    return 4 * EPSILON * np.r_[[0] * scaling.intercept, np.abs(scaling.centre * scaling.scale)]


def _column_tolerances(model: Model, tolerance: float) -> Floats | float:
    """A float32 column of whole numbers, such as yyyymmdd, was not rounded, so small residuals are real."""
    if tolerance <= DOUBLE_TOLERANCE:
        return tolerance
    sample, columns = model.design.X[:: max(1, model.design.n // 4096)], model.scaling.columns
    whole = np.all((sample == np.round(sample)) & (np.abs(sample) < 2**25), axis=0)
    whole = np.r_[[True] * model.scaling.intercept, whole if columns is None else whole[columns]]
    return np.where(whole, DOUBLE_TOLERANCE, tolerance)


def find_span(model: Model, weights: Floats, tolerance: float, pivot_floor: float | None = None) -> Span:
    """The span of the weighted rows of a model that has no basis."""
    k = model.design.k
    gram = products.gram(model.sweep(), weights)
    if not np.isfinite(gram).all():
        name = model.names[int(np.argmin(np.isfinite(np.diag(gram))))]
        raise InputError(f"Column {name!r} spans too many orders of magnitude to be squared. Transform it.")
    if pivot_floor is None:
        pivot_floor = model.design.pivot_floor
    norms, floor = np.sqrt(np.diag(gram)), max(pivot_floor, WEAK_PIVOT)
    factor, pivot = cholesky_factor(gram)
    if pivot > floor and _least_pivot(inverse_factor(factor), norms) > floor:
        return Span(np.arange(k), np.zeros((k, 0)), None)

    strong, factor = _strong_columns(gram)
    inverse = inverse_factor(factor)
    weak = np.setdiff1d(np.flatnonzero(norms), strong)
    combinations, triangle = _residuals(model, weights, gram, strong, factor, weak)
    noise = _column_tolerances(model, tolerance) * norms
    if tolerance:
        noise += rounding_errors(model.scaling) * np.sqrt(weights.sum())

    least_pivot = _least_pivot(inverse, norms[strong])
    null = {column: np.eye(1, k, int(column))[0] for column in np.flatnonzero(norms == 0)}
    units, basis = np.zeros((len(triangle), 0)), np.zeros((k, 0))
    for column, residual, combination in zip(weak, triangle.T, combinations.T, strict=True):
        for _ in range(2):
            shares = units.T @ residual
            residual, combination = residual - units @ shares, combination - basis @ shares
        length = np.linalg.norm(residual)
        if length <= np.abs(combination) @ noise:
            parts = np.abs(combination) * norms
            null[column] = np.where(parts > max(1e-11 * parts.max(), 10 * length), combination, 0)
            null[column][column] = 1
        else:
            least_pivot = min(least_pivot, (length / norms[column]) ** 2)
            units, basis = np.c_[units, residual / length], np.c_[basis, combination / length]

    kept = np.setdiff1d(np.arange(k), list(null))
    null_vectors = np.array([null[column] for column in sorted(null)]).reshape(-1, k).T
    if least_pivot > pivot_floor:
        return Span(kept, null_vectors, None)
    whitened = np.zeros((k, len(strong)))
    whitened[strong] = inverse
    return Span(
        kept, null_vectors, np.ascontiguousarray(np.c_[whitened, basis][kept] * np.sqrt(weights.sum()))
    )


def user_vectors(scaling: Scaling, vectors: Floats, tolerance: float = 1e-10) -> Floats:
    """Combinations of the centred and scaled columns as ones of the user's, with exact zeros kept."""
    result = scaling.to_user(np.ascontiguousarray(vectors))
    if scaling.intercept:
        cancelled = np.abs(vectors[0]) + np.abs(scaling.centre) @ np.abs(result[1:])
        result[0, np.abs(result[0]) <= tolerance * cancelled] = 0
    return result


def _least_pivot(inverse: Floats, norms: Floats) -> float:
    """From the inverse of a Cholesky factor.

    Sound pivots can hide a dependence that runs through several columns, such as a birth date beside its
    year, month and day. It shows in the size of the multipliers, which lie above the diagonal.
    """
    sizes = np.abs(inverse) * norms[:, None]
    return float(max(sizes.diagonal().max(initial=1), sizes.max(initial=1) / 10) ** -2)


def _strong_columns(gram: Floats) -> tuple[Indices, Floats]:
    """Cholesky's method in the columns' own order, passing over those with a weak pivot."""
    strong: list[int] = []
    rows = np.zeros_like(gram)
    for column in range(len(gram)):
        done = rows[: len(strong), column:]
        rest = gram[column, column:] - done[:, 0] @ done
        if rest[0] > WEAK_PIVOT * gram[column, column]:
            rows[len(strong), column:] = rest / np.sqrt(rest[0])
            strong.append(column)
    return np.array(strong, dtype=np.intp), np.ascontiguousarray(rows[: len(strong), strong])


def _residuals(
    model: Model, weights: Floats, gram: Floats, strong: Indices, factor: Floats, weak: Indices
) -> tuple[Floats, Floats]:
    """Combinations that give the weak columns' residuals on the strong, and those residuals' QR triangle."""
    combinations, triangle = np.zeros((len(gram), len(weak))), np.zeros((0, len(weak)))
    if not len(weak):
        return combinations, triangle
    combinations[weak, np.arange(len(weak))] = 1
    combinations[strong] = -scipy.linalg.cho_solve((factor, False), gram[np.ix_(strong, weak)])
    # One round of refinement on the data wins back the digits that the Gram matrix lost.
    excess = np.zeros_like(combinations)
    for rows, Z in chunks(model.design, len(weak)):
        excess += Z.T @ (weights[rows, None] * (Z @ combinations))
    combinations[strong] -= scipy.linalg.cho_solve((factor, False), excess[strong])
    for rows, Z in chunks(model.design, len(weak)):
        stacked = np.r_[triangle, np.sqrt(weights[rows, None]) * (Z @ combinations)]
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    return combinations, triangle
