"""How far the two classes are from being separated."""

from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any

import numpy as np

from mislogit._core.thresholds import cheapest_threshold
from mislogit._types import Floats, Indices, Mask
from mislogit.data import Problem, as_problem
from mislogit.depth.conflicts import Bounds, ConflictSearch
from mislogit.depth.cuts import LocalSearch, cheapest_cuts, exact_steps
from mislogit.depth.effort import DEFAULT_BUDGET, SECONDS_PER_STEP, Effort, Report, check_effort
from mislogit.depth.points import (
    Points,
    are_coplanar,
    class_counts,
    coefficient_names,
    design_columns,
    make_points,
    only_predictor,
    require_full_rank,
    user_rows,
)
from mislogit.model.separation.verdict import detect_separation
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_list
from mislogit.runtime.options import Seed, check_positive
from mislogit.runtime.threads import serial_blas

STEPS_WORTH_A_FIT = 1e8  # before a longer sweep, see whether the data are separated already


@dataclass(frozen=True, eq=False, repr=False)
class Overlap:
    """The fewest rows whose removal separates the classes.

    Attributes
    ----------
    n_complete : int
        Rows to remove for complete separation.
    n_overlap : int
        Rows to remove for complete or quasi-complete separation. The MLE exists if this is above 0.
    complete_rows, overlap_rows : array of int
        The positions of such rows, from 0. Other sets of the same size may do as well.
    exact : bool
        If False, the counts are the best found, and so are upper bounds.
    complete_bounds, overlap_bounds : (int, int)
        The least and the most that each count can be.
    n_obs : int
        The number of rows used.
    """

    n_complete: int
    n_overlap: int
    complete_rows: Indices
    overlap_rows: Indices
    exact: bool
    complete_bounds: tuple[int, int]
    overlap_bounds: tuple[int, int]
    n_obs: int

    def __repr__(self) -> str:
        bounds = f", complete_bounds={self.complete_bounds}, overlap_bounds={self.overlap_bounds}"
        return (
            f"Overlap(n_complete={self.n_complete}, n_overlap={self.n_overlap}, exact={self.exact}"
            f"{'' if self.exact else bounds})"
        )

    def summary(self) -> Summary:
        """Each count or its bounds, with the rows to remove."""

        def describe(low: int, high: int, rows: Indices) -> str:
            count = f"{high:,}" if low == high else f"{low:,} to {high:,}"
            return f"{count} (rows {format_list(rows)})" if high else count

        facts = {
            "Rows": f"{self.n_obs:,}",
            "To remove for complete separation": describe(*self.complete_bounds, self.complete_rows),
            "To remove for any separation": describe(*self.overlap_bounds, self.overlap_rows),
        }
        notes = []
        if self.overlap_bounds[0] or not self.n_overlap:
            notes.append(
                f"The maximum likelihood estimate {'exists' if self.n_overlap else 'does not exist'}."
            )
        if not self.exact:
            notes.append("The search stopped short. A larger time_limit= or budget= may narrow the bounds.")
        return Summary("Overlap of the classes", facts, notes=notes)

    def to_frame(self, backend: str = "pandas") -> Any:
        """The bounds on each count."""
        lower, upper = zip(self.complete_bounds, self.overlap_bounds, strict=True)
        return make_frame({"count": ["n_complete", "n_overlap"], "lower": lower, "upper": upper}, backend)


def count_overlap(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    event: Any = None,
    missing: str = "raise",
    exact: bool | None = None,
    budget: float = DEFAULT_BUDGET,
    time_limit: float = 10.0,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
) -> Overlap:
    """Count the rows that stand between the data and separation (Christmann and Rousseeuw, 2001).

    A small `n_overlap` means that the maximum likelihood estimate owes its existence to those few rows.

    Parameters
    ----------
    X, y
        Predictors of full rank and a response of two classes, or a formula and a frame.
    intercept, event, missing, threads
        As in `fit`.
    exact : bool, optional
        By default all cuts are swept if that fits the budget, and otherwise a MILP narrows bounds on the
        counts, which often meet. True refuses to go past the budget, and False always takes the MILP.
    budget, seed, progress
        As in `regression_depth`.
    time_limit : float
        Seconds for the MILP.

    Returns
    -------
    Overlap

    Examples
    --------
    >>> result = count_overlap([1, 2, 3, 4, 5, 6], [0, 1, 0, 0, 1, 1])
    >>> result, result.overlap_rows
    (Overlap(n_complete=1, n_overlap=1, exact=True), array([1]))
    """
    effort = check_effort(exact, budget, seed, threads, progress)
    time_limit = check_positive("time_limit", time_limit)
    problem = as_problem(X, y, intercept=intercept, event=event, missing=missing)
    if (x := only_predictor(problem)) is not None and (x != x[0]).any():
        return _overlap_on_a_line(problem, x)
    names = coefficient_names(problem)
    points = make_points(design_columns(problem), problem.intercept, names)
    require_full_rank(points, names, "count_overlap")
    costs = class_counts(points, problem.y)

    steps = 2 * exact_steps(points.count, points.width)
    sweeps = points.width <= 2 or effort.goes_exact(steps, "bounds from a MILP")

    @cache
    def kind() -> str:
        X = points.columns[int(points.affine) :, points.point_of_row].T
        return detect_separation(X, problem.y, intercept=points.affine, threads=effort.threads).kind

    complete, overlap = None, None
    if (not sweeps or steps > STEPS_WORTH_A_FIT) and kind() == "complete":
        complete = overlap = _nothing(costs)
    elif sweeps:
        complete, overlap = _sweep(points, costs, effort)
    if complete is None or overlap is None:
        with serial_blas:
            complete, overlap = _bound(points, costs, complete, kind(), effort, time_limit)

    def rows(bounds: Bounds) -> Indices:
        return user_rows(
            problem, bounds.removed.reshape(-1, 2)[points.point_of_row, problem.y.astype(np.intp)]
        )

    return Overlap(
        complete.upper,
        overlap.upper,
        rows(complete),
        rows(overlap),
        complete.lower == complete.upper and overlap.lower == overlap.upper,
        (complete.lower, complete.upper),
        (overlap.lower, overlap.upper),
        len(problem.y),
    )


def _overlap_on_a_line(problem: Problem, x: Floats) -> Overlap:
    is_event = problem.y > 0
    events, others = x.compress(is_event), x.compress(~is_event)
    events.sort()
    others.sort()

    def rows(may_touch: bool) -> Indices:
        _, events_below, last = cheapest_threshold(events, others, may_touch)
        misplaced = (x > last) == (is_event if events_below else ~is_event)
        return user_rows(problem, misplaced & (x != last) if may_touch else misplaced)

    complete, overlap = rows(False), rows(True)
    counts = len(complete), len(overlap)
    return Overlap(*counts, complete, overlap, True, (counts[0],) * 2, (counts[1],) * 2, len(x))


def _bounds_from(sides: Any, costs: Floats, strict: bool, lower: int | None = None) -> Bounds:
    """Remove each point's rows of the class that its side (+1, -1 or 0) does not suit."""
    removed: Mask = np.column_stack([sides >= 0, sides <= 0] if strict else [sides > 0, sides < 0]).ravel()
    upper = int(costs.ravel()[removed].sum())
    return Bounds(upper if lower is None else lower, upper, removed)


def _sweep(points: Points, costs: Floats, effort: Effort) -> tuple[Bounds, Bounds | None]:
    """The second count is None if the rows are too nearly degenerate for the sweep to settle it."""
    least, (tilted,) = cheapest_cuts(points, costs, effort, "first")
    complete = _bounds_from(tilted.sides, costs, strict=True)
    _, touching = cheapest_cuts(points, costs, effort, "first", free_on_cut=True, limit=least - 1)
    if not touching:
        return complete, _bounds_from(tilted.sides, costs, strict=False)
    if not are_coplanar(points, touching[0].on_cut):
        return complete, None
    return complete, _bounds_from(np.where(touching[0].on_cut, 0, touching[0].sides), costs, strict=False)


def _bound(
    points: Points, costs: Floats, complete: Bounds | None, kind: str, effort: Effort, seconds: float
) -> tuple[Bounds, Bounds]:
    """Narrow whichever counts are open. `kind` is the separation of the data as they stand."""
    deadline = monotonic() + seconds
    search = LocalSearch(points, effort)
    if complete is None:
        scores = search.scores(search.cheap_cut(costs)[1])
        # "quasi" can be a complete separation with a thin margin, so only a conflict rules out 0.
        lower = max(int(kind == "none"), int(costs.min(axis=1).sum()))
        complete = _bounds_from(scores, costs, strict=True, lower=lower)
    overlap = Bounds(1, complete.upper, complete.removed) if kind == "none" else _nothing(costs)
    conflicts = ConflictSearch(search.columns, search.noise, costs, effort.generator())

    def work(_: None, report: Report) -> None:
        def report_seconds(spent: float) -> None:
            report(spent / SECONDS_PER_STEP)

        # Most of the time goes to the count that bounds the other, and that often equals it.
        conflicts.narrow(overlap, False, 0.7 * (deadline - monotonic()), overlap.removed, report_seconds)
        complete.lower = max(complete.lower, overlap.lower)
        conflicts.narrow(complete, True, deadline - monotonic(), overlap.removed, report_seconds)

    effort.run(work, [None], min(seconds, 1e9) / SECONDS_PER_STEP, "Narrowing bounds")
    if complete.upper < overlap.upper:
        overlap.upper, overlap.removed = complete.upper, complete.removed
    for bounds in (complete, overlap):
        bounds.lower = min(bounds.lower, bounds.upper)
    return complete, overlap


def _nothing(costs: Floats) -> Bounds:
    return Bounds(0, 0, np.zeros(costs.size, bool))
