"""The boundary between two classes that misclassifies least."""

from dataclasses import dataclass

import numpy as np

from mislogit._types import Floats, Mask
from mislogit.depth.cuts import LocalSearch, cheapest_cuts
from mislogit.depth.effort import Effort
from mislogit.depth.medians import median_in_place
from mislogit.depth.points import Points

CENTRAL_SHARE = 0.75
OUTLYING = 3.7  # median absolute deviations, or 2.5 normal standard deviations


@dataclass(frozen=True, slots=True)
class Boundaries:
    loss: float
    normals: Floats  # a row for each tied boundary, in the user's units; none if a flat rule is as good
    exact: bool


class Standardized:
    """Predictors less their medians, over their median absolute deviations. One column a row."""

    def __init__(self, columns: Floats) -> None:
        self.centre = np.array([median_in_place(column.copy()) for column in columns])
        self.columns = columns - self.centre[:, None]
        distances = abs(self.columns)
        spread = np.array([median_in_place(column) for column in distances])
        self.continuous = spread > 0
        self.spread = (
            spread if self.continuous.all() else np.where(spread > 0, spread, distances.mean(axis=1))
        )
        self.columns /= self.spread[:, None]

    def unit_normals(self, normals: Floats) -> Floats:
        """The user's boundaries in these coordinates, with slopes of length 1."""
        normals = np.column_stack(
            [normals[:, 0] + normals[:, 1:] @ self.centre, normals[:, 1:] * self.spread]
        )
        return normals / np.linalg.norm(normals[:, 1:], axis=1, keepdims=True)

    def combine(self, normals: Floats, ties: str) -> Floats:
        """One boundary for many, in these coordinates."""
        normals = self.unit_normals(normals)
        # Tied boundaries can face opposite ways, and those would cancel.
        slopes = normals[:, 1:]
        typical = normals[(slopes @ slopes.sum(axis=0)).round(9).argmax()]
        alike = normals[slopes @ typical[1:] > 1e-9]
        middle = np.array([median_in_place(c) for c in alike.T]) if ties == "median" else alike.mean(axis=0)
        return middle if np.linalg.norm(middle[1:]) > 1e-9 else typical

    def scores(self, normal: Floats) -> Floats:
        return normal[0] + np.dot(normal[1:], self.columns)

    def in_user_units(self, normal: Floats) -> Floats:
        slopes = normal[1:] / self.spread
        return np.concatenate([[normal[0] - slopes @ self.centre], slopes]) + 0.0

    def central_rows(self) -> Mask:
        """The rows nearest the centre. Dummies do not count, or a rare level would be left out whole."""
        distance = np.square(self.columns[self.continuous]).sum(axis=0)
        return distance <= np.quantile(distance, CENTRAL_SHARE)

    def ordinary_rows(self) -> Mask:
        """The rows that do not stand out by their Mahalanobis distance from the central ones."""
        columns = self.columns[self.continuous]
        central = columns[:, self.central_rows()]
        centre = central.mean(axis=1, keepdims=True)
        central -= centre
        variances, axes = np.linalg.eigh(central @ central.T)
        varying = variances > 1e-10 * variances.max(initial=0)
        distance = np.linalg.norm(
            (axes[:, varying] / np.sqrt(variances[varying])).T @ (columns - centre), axis=0
        )
        middle = np.median(distance)
        return distance <= middle * (1 + 1e-9) + OUTLYING * np.median(abs(distance - middle))


def _flat_cost(costs: Floats) -> float:
    """Of putting every point on one side."""
    return min(costs[:, 0].sum(), costs[:, 1].sum())


def all_best_boundaries(points: Points, costs: Floats, effort: Effort) -> Boundaries:
    """Every cheapest hyperplane through as many points as there are predictors."""
    flat = _flat_cost(costs)
    loss, cuts = cheapest_cuts(points, costs, effort, "all", limit=flat - 1)
    normals = np.array([cut.normal for cut in cuts]).reshape(-1, points.width)
    return Boundaries(min(loss, flat), points.in_user_units(normals), True)


def searched_boundaries(points: Points, costs: Floats, starts: list[Floats], effort: Effort) -> Boundaries:
    """The cheapest boundaries met on two descents from each start, given in the user's units."""
    flat = _flat_cost(costs)
    starts = [np.r_[start @ np.r_[1, points.origin[1:]], (start * points.unit)[1:]] for start in starts]
    normals, paid = LocalSearch(points, effort).descend(costs, starts * 2)
    best = normals[(paid == paid.min()) & (paid < flat)]
    return Boundaries(min(paid.min(), flat), points.in_user_units(best), False)
