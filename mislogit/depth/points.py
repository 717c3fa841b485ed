"""The rows of a problem as distinct points, ready for exact geometry."""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._core.points import RELATIVE_NOISE, find_distinct, restore_decimals, standardise
from mislogit._types import Floats, Indices, Mask
from mislogit.data.numbers import as_dense
from mislogit.data.problem import Problem
from mislogit.errors import CollinearityError, InputError
from mislogit.model.model import INTERCEPT
from mislogit.runtime.memory import require_memory

MOST_ROWS = 100_000_000
MOST_COLUMNS = 2_000
MOST_CELLS = 500_000_000


@dataclass(frozen=True, slots=True)
class Points:
    """Distinct rows, stored one coordinate a row. If `affine`, coordinate 0 is all ones."""

    columns: Floats
    noise: Floats  # bounds on the errors of `columns`
    affine: bool
    origin: Floats  # a coordinate stands for origin + unit * value
    unit: Floats
    first_row: Indices
    point_of_row: Indices

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def count(self) -> int:
        return len(self.first_row)

    def total(self, values: Floats | None = None) -> Floats:
        """The sum of `values` over each point's rows; by default, the number of rows."""
        return np.bincount(self.point_of_row, values, self.count).astype(float, copy=False)

    def select(self, coordinates: list[int]) -> "Points":
        return replace(
            self,
            columns=self.columns[coordinates],
            noise=self.noise[coordinates],
            origin=self.origin[coordinates],
            unit=self.unit[coordinates],
        )

    def in_user_units(self, normals: Floats) -> Floats:
        """Coefficients of the coordinates, as coefficients of the user's columns."""
        coef = normals / self.unit
        if self.affine:
            shifts = coef * self.origin
            intercept = coef[..., 0] - shifts.sum(axis=-1)
            size = abs(coef[..., 0]) + abs(shifts).sum(axis=-1)
            coef[..., 0] = np.where(abs(intercept) > 16 * RELATIVE_NOISE * size, intercept, 0)
        return coef + 0.0


def _dense_predictors(problem: Problem, copies: int = 10) -> Floats:
    """The search will take as much memory as so many `copies` of the design."""
    rows, width = problem.X.shape
    if rows > MOST_ROWS or width > MOST_COLUMNS or rows * width > MOST_CELLS:
        raise InputError(
            f"X is {rows:,} by {width:,}. Depth and overlap work on a dense copy, and take at most "
            f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells."
        )
    require_memory(
        rows * copies * (width + 1), "A search of {} rows and {} columns", "Use fewer of either", rows, width
    )
    if not width and not problem.intercept:
        raise InputError("The model has no terms: give it a predictor or an intercept.")
    return as_dense(problem.X)


def only_predictor(problem: Problem) -> Floats | None:
    """A copy with its decimals restored, if the design is an intercept and one column."""
    if not problem.intercept or problem.X.shape[1] != 1:
        return None
    x = _dense_predictors(problem, copies=3)[:, 0].astype(float)
    restore_decimals(x)
    return x


def design_columns(problem: Problem, copies: int = 10) -> Floats:
    """A dense copy of the design, one column a row, with the ones first if there is an intercept."""
    X = _dense_predictors(problem, copies)
    columns = np.empty((X.shape[1] + problem.intercept, len(X)))
    columns[0] = 1
    for start in range(0, len(X), 4096):  # in blocks, because a plain transpose misses the cache
        columns[int(problem.intercept) :, start : start + 4096] = X[start : start + 4096].T
    return columns


def coefficient_names(problem: Problem) -> tuple[str, ...]:
    return (INTERCEPT,) * problem.intercept + problem.encoding.names


def make_points(columns: Floats, affine: bool, names: tuple[str, ...]) -> Points:
    """The distinct rows, centred and scaled without rounding. `columns` gets its decimals restored."""
    scales = [restore_decimals(column) for column in columns[int(affine) :]]
    first_row, point_of_row = find_distinct(columns)
    values = columns.copy() if len(first_row) == len(point_of_row) else columns.take(first_row, axis=1)
    noise, origin, unit = np.zeros(values.shape), np.zeros(len(values)), np.ones(len(values))
    for j, scale in enumerate(scales, start=affine):
        placed = standardise(values[j], noise[j], scale, affine)
        if placed is None:
            raise InputError(
                f"The values of {names[j]!r} are too extreme, or span too many orders of magnitude, for "
                "exact geometry. Rescale the column or take its logarithm."
            )
        origin[j], unit[j] = placed
    return Points(values, noise, affine, origin, unit, first_row, point_of_row)


def unit_rows(points: Points, chosen: Mask | slice = slice(None)) -> tuple[Floats, Floats]:
    """The columns and noise with every point at distance 1. No cut changes, and outliers lose their pull."""
    columns = points.columns[:, chosen]
    length = np.sqrt(np.einsum("ji,ji->i", columns, columns))
    length[length == 0] = 1
    return columns / length, points.noise[:, chosen] / length


def independent_columns(points: Points, chosen: Mask | slice = slice(None)) -> list[int]:
    """The coordinates that are not combinations of earlier ones."""
    columns, noise = unit_rows(points, chosen)
    least = 1e-12 * np.linalg.norm(columns, axis=1) + 4 * np.linalg.norm(noise, axis=1)
    triangle = np.asarray(np.linalg.qr(columns.T, mode="r"))
    basis = np.empty((len(triangle), len(triangle)))
    kept: list[int] = []
    for j, column in enumerate(triangle.T):
        for _ in range(2):  # one pass of Gram-Schmidt leaves its own rounding behind
            column = column - basis[: len(kept)] @ column @ basis[: len(kept)]
        if (length := np.linalg.norm(column)) > least[j]:
            basis[len(kept)] = column / length
            kept.append(j)
            if len(kept) == len(basis):
                break
    return kept


def are_coplanar(points: Points, chosen: Mask) -> bool:
    """Pivots that nearly coincide fix a plane so loosely that rows far from coplanar all seem to be on it."""
    return chosen.sum() < points.width or len(independent_columns(points, chosen)) < points.width


def require_full_rank(points: Points, names: tuple[str, ...], purpose: str) -> None:
    if points.count < points.width:
        constant = np.ptp(points.columns[1:], axis=1) == 0
        if points.affine and constant.any():
            raise CollinearityError(
                f"{purpose} needs predictors that vary, and {names[constant.argmax() + 1]!r} is constant."
            )
        raise CollinearityError(
            f"{purpose} needs at least {points.width} distinct rows of X, one for each coefficient, "
            f"and has {points.count}. Drop some columns."
        )
    if points.width == 2 and points.affine:
        return
    if dependent := sorted(set(range(points.width)) - set(independent_columns(points))):
        raise CollinearityError(
            f"{purpose} needs independent columns, and {names[dependent[0]]!r} is constant or a linear "
            "combination of the columns before it. Drop it."
        )


def class_counts(points: Points, y: Floats) -> Floats:
    """The non-events and events at each point: what it pays above a boundary, and below."""
    return np.column_stack([points.total(1 - y), points.total(y)])


def user_rows(problem: Problem, chosen: Mask) -> Indices:
    """The positions, in the user's data, of the rows that a mask picks."""
    return chosen.nonzero()[0] if problem.kept_rows is None else problem.kept_rows[chosen]
