"""All the deepest fits through data points, and their summary."""

from dataclasses import dataclass, replace
from math import comb, inf

import numpy as np

from mislogit._core.line_boxes import BoxSearch
from mislogit._core.line_sweep import LineSweep
from mislogit._core.plane_search import PlaneSearch
from mislogit._types import Floats
from mislogit.depth.cuts import SWEEP_OVERHEAD, searcher
from mislogit.depth.effort import Effort, Report
from mislogit.depth.points import Points, are_coplanar
from mislogit.errors import InputError

MOST_TIED_LINES = 2**24
MOST_TWO_VALUED_POINTS = 600  # past this, pruning beats even a constant time for each line
MOST_REMEMBERED_BYTES = 2**26


@dataclass(frozen=True, slots=True)
class TiedFits:
    depth: int
    coef: Floats  # a row for each distinct fit, in the user's units
    counts: list[int]  # the subsets of rows that generate each

    def summarize(self, ties: str) -> Floats:
        """The coordinatewise mean or median, in which a fit counts once for each subset."""
        weights = np.array(self.counts, float)
        if ties == "mean":
            return weights / weights.sum() @ self.coef
        order = np.argsort(self.coef, axis=0)
        beyond = 2 * np.cumsum(weights[order], axis=0) - weights.sum()
        ranked, each = np.take_along_axis(self.coef, order, axis=0), np.arange(self.coef.shape[1])
        return (ranked[(beyond >= 0).argmax(axis=0), each] + ranked[(beyond > 0).argmax(axis=0), each]) / 2


def deepest_lines(points: Points, x: Floats, y: Floats, allow_flat: bool, effort: Effort) -> TiedFits:
    """`points` are (1, x, y), and `x` and `y` the user's rows."""
    order = np.argsort(points.columns[1])
    (across, up), noise = points.columns[1:].take(order, axis=1), points.noise[1:].take(order, axis=1)
    weight = points.total()[order].astype(np.intc)
    is_high = up == up.max()
    is_two_valued = points.count <= MOST_TWO_VALUED_POINTS and (is_high | (up == up.min())).all()

    def work(_: None, report: Report) -> LineSweep:
        covered = 0.0

        def report_share(_steps: float) -> None:
            nonlocal covered
            report(steps * (search.covered - covered))
            covered = search.covered

        sweep = LineSweep(noise[0], noise[1], len(x), allow_flat, MOST_TIED_LINES, report_share)
        search = BoxSearch(sweep, across, up, weight, 2.0**-46 + 4 * noise.min(axis=1).sum())
        if is_two_valued:
            sweep.sweep_two_values(across, is_high.view(np.uint8), weight)
            return sweep
        search.search()
        if not len(sweep.deepest()) and (allow_flat or not is_high.all()):
            # The boxes miss lines that are within rounding of vertical.
            sweep = LineSweep(noise[0], noise[1], len(x), allow_flat, MOST_TIED_LINES, report_share)
            BoxSearch(sweep, across, up, weight, 0).sweep_all()
        return sweep

    steps = 1000.0 * points.count
    try:
        (sweep,) = effort.run(work, [None], steps, "Searching lines")
    except OverflowError:
        raise InputError(
            f"Over {MOST_TIED_LINES:,} lines tie for the greatest depth: too many to list."
        ) from None
    found = sweep.deepest()
    first, last, counts = found[np.unique(found[:, 0] * points.count + found[:, 1], return_index=True)[1]].T
    slope = (up[last] - up[first]) / (across[last] - across[first]) * (points.unit[2] / points.unit[1])
    rows = points.first_row[order[[first, last]]]
    anchor = np.where(abs(x[rows[0]]) < abs(x[rows[1]]), *rows)
    intercept = y[anchor] - slope * x[anchor]
    intercept[abs(intercept) < 1e-14 * abs(y[anchor])] = 0
    return TiedFits(sweep.best, np.column_stack([intercept, slope]), counts.tolist())


def plane_steps(count: int, width: int) -> float:
    """The work of trying every fit of `width` coefficients through `count` distinct points."""
    subsets = sum(comb(count - width + level, level) for level in range(1, width + 1))
    return float(min(subsets * (count + SWEEP_OVERHEAD), 10**300))


def deepest_planes(points: Points, allow_flat: bool, effort: Effort) -> TiedFits:
    """`points` have the response as their last coordinate."""
    design, response = points.select(list(range(points.width - 1))), points.columns[-1]
    weight = points.total().astype(np.intc)
    at_origin = ~design.columns.any(axis=0)
    steps = plane_steps(points.count, design.width)
    team = effort.team_size(steps)
    best = np.zeros(1)

    def work(member: int, report: Report) -> tuple[float, dict[bytes, tuple[list[int], int]]]:
        cuts = searcher(design, lambda _: report(0))
        deepest = 0.0
        tied: dict[bytes, tuple[list[int], int]] = {}  # by the points on the fit
        known: dict[bytes, float] = {}  # the depth for each pattern of signs

        def judge(pattern: bytes, pivots: list[int], subsets: int) -> np.ndarray | None:
            nonlocal deepest
            if not allow_flat and _is_flat(response[pivots], points.affine):
                return None
            signs, sides = np.frombuffer(pattern, np.intc), None
            if pattern not in known:
                if len(known) * len(pattern) > MOST_REMEMBERED_BYTES:
                    known.clear()
                costs = np.column_stack([signs >= 0, signs <= 0]) * weight[:, None].astype(float)
                depth, (found,) = cuts.search(costs, np.array([inf]), "first", 0, 1)
                known[pattern] = depth + costs[at_origin].min(axis=1).sum()
                sides = cuts.trace(costs, found)[0]
                if known[pattern] >= deepest and not are_coplanar(points, signs == 0):
                    known[pattern] = -1
            if known[pattern] > deepest:
                deepest = known[pattern]
                best[0] = max(best[0], deepest)
                tied.clear()
            if known[pattern] == deepest:
                first, count = tied.get(on_fit := (signs == 0).tobytes(), (pivots, 0))
                tied[on_fit] = first, count + subsets
            return sides

        PlaneSearch(points.columns, points.noise, points.affine, weight, best, judge, report).search(
            member, team
        )
        return deepest, tied

    results = effort.run(work, range(team), steps, "Searching fits")
    depth = max(deepest for deepest, _ in results)
    merged: dict[bytes, tuple[list[int], int]] = {}
    for on_fit, (pivots, count) in (
        item for deepest, tied in results if deepest == depth for item in tied.items()
    ):
        first, before = merged.get(on_fit, (pivots, 0))
        merged[on_fit] = min(first, pivots), before + count
    fits = sorted(merged.values())
    through = np.array([pivots for pivots, _ in fits], np.intp).reshape(-1, design.width)
    return TiedFits(int(depth), fits_through(points, through), [count for _, count in fits])


def fits_through(points: Points, subsets: np.ndarray) -> Floats:
    """The fit through each row of point numbers, in the user's units. The response is the last coordinate."""
    rows = points.columns.T[subsets]
    fits = np.linalg.solve(rows[..., :-1], rows[..., -1:])[..., 0]
    # A coefficient that is zero on paper must be zero here, or rows on the fit would seem to be off it.
    terms = abs(fits) * abs(rows[..., :-1]).max(axis=1, initial=0)
    fits[terms < 1e-14 * terms.max(axis=1, keepdims=True, initial=0)] = 0
    if points.affine:
        fits[:, 0] += points.origin[-1] / points.unit[-1]
    return (
        replace(points, origin=points.origin[:-1], unit=points.unit[:-1]).in_user_units(fits)
        * points.unit[-1]
    )


def _is_flat(heights: Floats, affine: bool) -> bool:
    return bool((heights == (heights[0] if affine else 0)).all())
