"""The cheapest cut of some points: exactly, or an upper bound by local search.

`costs` has a row for each point: the whole numbers that it pays above the cut and below it.
"""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from mislogit._core.cut import CutSearch
from mislogit._core.descent import descend
from mislogit._types import Floats, Mask
from mislogit.depth.effort import Effort, Report
from mislogit.depth.points import Points, unit_rows

LINE_SEARCHES = 250  # in one descent
FEWEST_LINE_SEARCHES = 16
SWEEP_OVERHEAD = 40  # the fixed cost of one sweep, in points


@dataclass(frozen=True, slots=True)
class Cut:
    sides: Any  # +1 or -1 for each point, once the cut is tilted off those on it; 0 for the origin
    on_cut: Mask
    normal: Floats | None


def exact_steps(count: int, width: int) -> float:
    """The work of the exact search: about count^p / (p - 1)! for p predictors."""
    steps, visits = 0.0, 1.0
    for level in range(max(width - 1, 1)):
        steps += visits * (count + SWEEP_OVERHEAD) * (width - level) / 2
        visits *= max(count - level, 0) / (level + 1)
    return min(steps, 1e300)


def searcher(points: Points, report: Report, free_on_cut: bool = False) -> CutSearch:
    # One predictor needs only comparisons, which round nothing.
    noise = np.zeros(points.noise.shape) if points.affine and points.width == 2 else points.noise
    return CutSearch(points.columns, noise, points.affine, free_on_cut, report)


def cheapest_cuts(
    points: Points, costs: Floats, effort: Effort, keep: str, free_on_cut: bool = False, limit: float = inf
) -> tuple[float, list[Cut]]:
    """The least cost up to `limit` (else infinity), and "nothing", the "first" or "all" of its cuts."""
    steps = exact_steps(points.count, points.width)
    team = effort.team_size(steps) if points.width > 2 else 1
    shared = np.array([limit])

    def work(member: int, report: Report) -> tuple[float, list[tuple[int, ...]], CutSearch]:
        search = searcher(points, report, free_on_cut)
        return *search.search(costs, shared, keep, member, team), search

    results = effort.run(work, range(team), steps, "Searching cuts")
    least = min(cost for cost, _, _ in results)
    tied = sorted(pivots for cost, found, _ in results if cost == least for pivots in found)
    cuts: dict[bytes, Cut] = {}
    for pivots in tied[:1] if keep == "first" else tied:
        cut = Cut(*results[0][2].trace(costs, pivots))
        signs = np.where(cut.on_cut, 0, cut.sides)
        cuts.setdefault(signs.tobytes(), cut)
        if keep == "all" and cut.normal is not None and (signs * (costs[:, 0] - costs[:, 1])).sum() == 0:
            reverse = Cut(np.where(cut.on_cut, cut.sides, -signs), cut.on_cut, -cut.normal)
            cuts.setdefault((-signs).tobytes(), reverse)
    return least, list(cuts.values())


class LocalSearch:
    """Line searches among the cuts of points of full rank, in coordinates where all directions are alike."""

    def __init__(self, points: Points, effort: Effort) -> None:
        columns, noise = unit_rows(points)
        self.effort = effort
        self.triangle = np.asarray(np.linalg.qr(columns.T, mode="r"))
        inverse = np.linalg.inv(self.triangle)
        self.columns = inverse.T @ columns
        self.noise = np.linalg.norm(inverse, axis=1) @ (noise + 1e-14 * abs(columns))
        self.noise += 1e-12 * np.linalg.norm(self.columns, axis=0)
        self._inverse = inverse
        self._steps_per_search = points.count * (2 + points.width / 4)
        affordable = effort.budget / 8 / self._steps_per_search
        self.searches = int(min(max(affordable, FEWEST_LINE_SEARCHES), LINE_SEARCHES))
        # Every table of costs meets the same directions, so no fit's depth depends on the other fits.
        self._directions = effort.generator().standard_normal((5, self.searches, points.width))

    def least_squares_normal(self, costs: Floats) -> Floats:
        return self._inverse @ (self.columns @ (costs[:, 1] - costs[:, 0]))

    def scores(self, normal: Floats) -> Floats:
        """The points' scores for a cut; 0 where rounding could decide the side."""
        scores = self._unit_normal(normal) @ self.columns
        return np.where(abs(scores) > self.noise, scores, 0)

    def descend(self, costs: Floats, starts: list[Floats]) -> tuple[Floats, Floats]:
        """The normals met on a descent from each of up to four starts, and their costs."""
        jobs = [(start, path, True) for start, path in zip(starts, self._directions, strict=False)]
        return self._run(costs, jobs)

    def cheap_cut(self, costs: Floats, starts: tuple[Floats, ...] = ()) -> tuple[float, Floats]:
        """The best cut of many projections, polished: its cost and its normal."""
        width = len(self.triangle)
        axes = self.triangle.T[1 : self.searches + 1]
        projections = np.array_split(np.vstack([axes, self._directions[-1]]), 2)
        normals, paid = self._run(costs, [(np.eye(width)[0], part, False) for part in projections])
        best = normals[np.argsort(paid, kind="stable")]
        normals, paid = self.descend(costs, [best[0], *starts, self.least_squares_normal(costs), *best[1:3]])
        return float(paid.min()), normals[paid.argmin()]

    def _run(self, costs: Floats, jobs: list[tuple[Floats, Floats, bool]]) -> tuple[Floats, Floats]:
        def work(job: tuple[Floats, Floats, bool], report: Report) -> tuple[Floats, Floats]:
            start, directions, moving = job
            return descend(self.columns, self.noise, costs, start, directions, moving, report)

        jobs = [
            (self._unit_normal(start), np.ascontiguousarray(path), moving) for start, path, moving in jobs
        ]
        steps = self._steps_per_search * sum(len(path) for _, path, _ in jobs)
        normals, paid = zip(*self.effort.run(work, jobs, steps, "Line searches"), strict=True)
        return np.vstack(normals) @ self._inverse.T, np.concatenate(paid)

    def _unit_normal(self, normal: Floats) -> Floats:
        normal = self.triangle @ normal
        length = np.linalg.norm(normal)
        return normal / length if length else np.eye(len(normal))[0]
