"""The deepest regression estimator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mislogit._types import Floats
from mislogit.data import as_problem
from mislogit.depth.cuts import exact_steps
from mislogit.depth.effort import DEFAULT_BUDGET, Effort, check_effort
from mislogit.depth.fit_depth import DEFAULT_TOL, measure_depths
from mislogit.depth.linear_fit import LinearFit
from mislogit.depth.medsweep import medsweep
from mislogit.depth.points import Points, coefficient_names, design_columns, make_points, require_full_rank
from mislogit.depth.tied_fits import TiedFits, deepest_lines, deepest_planes, fits_through, plane_steps
from mislogit.errors import InputError
from mislogit.report.summary import Summary
from mislogit.runtime.options import Seed, check_choice, check_flag

QUICK_STEPS = 2e6  # about what a bound on the depth costs


@dataclass(frozen=True, eq=False, repr=False)
class DeepestRegression(LinearFit):
    """The summary of the deepest fits.

    Attributes
    ----------
    coef, names, n_obs
        As in `Fit`.
    exact : bool
        False if the fit is MEDSWEEP's, which need not be deepest. `max_depth` is then that fit's depth.
    max_depth : int
        The greatest depth of any fit through data points.
    n_tied : int
        The subsets of rows (pairs, for a line) whose fits have that depth.
    tied_coef, tied_counts : array
        The distinct deepest fits, and the subsets that generate each.
    depth : int
        The depth of `coef`. A mean or median of deepest fits can be shallower than they are.
    depth_is_exact : bool
        If False, `depth` is an upper bound.
    ties : str
        How the tied fits were combined.
    """

    max_depth: int
    n_tied: int
    tied_coef: Floats
    tied_counts: Any
    depth: int
    depth_is_exact: bool
    ties: str

    def predict(self, X: Any) -> Floats:
        """The fitted values of new rows. Columns are matched by name."""
        return self._linear_predictor(X)

    def __repr__(self) -> str:
        return (
            f"DeepestRegression(coef={self._listed()}, max_depth={self.max_depth}, n_tied={self.n_tied}, "
            f"exact={self.exact})"
        )

    def summary(self) -> Summary:
        """The coefficients, their depth and the number of tied fits."""
        facts = {"Rows": f"{self.n_obs:,}"}
        if self.exact:
            facts["Greatest depth"] = f"{self.max_depth:,}"
            facts["Tied fits"] = (
                f"{self.n_tied:,} ({len(self.tied_coef):,} distinct); shown is their {self.ties}"
            )
        facts["Depth of this fit"] = f"{'' if self.depth_is_exact else 'at most '}{self.depth:,}"
        notes = [] if self.exact else ["This is the MEDSWEEP approximation. A deeper fit may exist."]
        return Summary("Deepest regression", facts, self._table(), notes)


def deepest_regression(
    X: Any,
    y: Any,
    *,
    ties: str = "median",
    allow_flat: bool = True,
    intercept: bool = True,
    missing: str = "raise",
    exact: bool | None = None,
    budget: float = DEFAULT_BUDGET,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
) -> DeepestRegression:
    """The linear fit of greatest regression depth: a median regression that resists bad leverage points.

    The candidates pass through as many rows as there are coefficients. With one predictor the search is
    always exact. With more, it is exact within the budget and is MEDSWEEP beyond it.

    Parameters
    ----------
    X, y
        Predictors and a real response, or a formula and a frame. For two classes, see `deepest_logistic`.
    ties : {"median", "mean"}
        How tied fits are combined, one coefficient at a time. The mean is the original estimator
        (Rousseeuw and Hubert, 1999), and the median is Fujiki's.
    allow_flat : bool
        False leaves out the candidates whose slopes are all zero.
    intercept, missing, threads
        As in `fit`.
    exact, budget, seed, progress
        As in `regression_depth`.

    Returns
    -------
    DeepestRegression

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 5, 6, 40], [3, 5, 7, 8, 11, 13, -50]
    >>> deepest_regression(x, y)
    DeepestRegression(coef=[1., 2.], max_depth=5, n_tied=10, exact=True)
    """
    ties = check_choice("ties", ties, ("median", "mean"))
    allow_flat = check_flag("allow_flat", allow_flat)
    effort = check_effort(exact, budget, seed, threads, progress)
    problem = as_problem(X, y, intercept=intercept, missing=missing, response="real")
    names = coefficient_names(problem)
    table = np.vstack([design_columns(problem, copies=17), problem.y])
    points = make_points(table, problem.intercept, (*names, "y"))
    columns, response = table[:-1], table[-1]
    design = make_points(columns, problem.intercept, names)
    require_full_rank(design, names, "deepest_regression")

    is_exact = True
    if problem.intercept and len(names) == 2:
        tied = deepest_lines(points, columns[1], response, allow_flat, effort)
    elif not problem.intercept or len(names) == 1:
        tied = _without_fallback(points, allow_flat, effort)
    elif is_exact := effort.goes_exact(plane_steps(points.count, len(names)), "the MEDSWEEP approximation"):
        tied = deepest_planes(points, allow_flat, effort)
    else:
        tied = _approximate(points, allow_flat)
    if not tied.counts:
        raise InputError("Every fit through these rows is flat, so allow_flat=False leaves none.")

    coef = tied.summarize(ties)
    if is_exact and len(tied.counts) == 1:
        depth, depth_is_exact = tied.depth, True
    else:
        # Whoever asks for MEDSWEEP should not then wait for a long exact search of its depth.
        hurried = not is_exact and exact_steps(design.count, design.width) > QUICK_STEPS
        check = replace(effort, exact=effort.exact if hurried else None)
        (depth,), depth_is_exact = measure_depths(design, columns, response, coef[None], DEFAULT_TOL, check)
    return DeepestRegression(
        coef,
        names,
        len(response),
        is_exact,
        max_depth=tied.depth if is_exact else int(depth),
        n_tied=sum(tied.counts),
        tied_coef=tied.coef,
        tied_counts=np.array(tied.counts),
        depth=int(depth),
        depth_is_exact=depth_is_exact,
        ties=ties,
        _encoding=problem.encoding,
    )


def _without_fallback(points: Points, allow_flat: bool, effort: Effort) -> TiedFits:
    steps = plane_steps(points.count, points.width - 1)
    if steps > effort.budget:
        raise InputError(
            f"The exact search takes about {steps:.1e} steps, past the budget of {effort.budget:.1e}, and "
            "MEDSWEEP needs both an intercept and a predictor. Add the one that is missing, or raise budget=."
        )
    return deepest_planes(points, allow_flat, effort)


def _approximate(points: Points, allow_flat: bool) -> TiedFits:
    rows = points.columns[:, points.point_of_row]
    coef = fits_through(points, points.point_of_row[medsweep(rows[:-1], rows[-1])][None])
    if not allow_flat and not coef[0, 1:].any():
        raise InputError(
            "MEDSWEEP ended on a flat fit, and only the exact search can rule those out: raise budget=. "
            "For a response of two classes, use deepest_logistic."
        )
    return TiedFits(0, coef, [1])
