"""The regression depth of given fits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mislogit._core.points import restore_decimals
from mislogit._core.residuals import depths_in_order, residual_costs, split_by_residual
from mislogit._core.thresholds import cheapest_threshold
from mislogit._types import Floats
from mislogit.data import as_problem
from mislogit.data.labels import order_by_label
from mislogit.data.numbers import as_numbers
from mislogit.depth.cuts import LocalSearch, cheapest_cuts, exact_steps, searcher
from mislogit.depth.effort import DEFAULT_BUDGET, Effort, Report, check_effort
from mislogit.depth.points import (
    Points,
    coefficient_names,
    design_columns,
    independent_columns,
    make_points,
    only_predictor,
)
from mislogit.errors import InputError
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_list
from mislogit.runtime.options import Seed, check_between

DEFAULT_TOL = 1e-13
RESIDUALS_PER_BLOCK = 500_000
COSTS_PER_BLOCK = 50_000  # points times fits, so that a block's costs stay in cache


@dataclass(frozen=True, eq=False, repr=False)
class RegressionDepth:
    """The depth of one fit or of many.

    Attributes
    ----------
    depth : int or array of int
        The fewest rows whose removal leaves the fit a nonfit.
    exact : bool
        If False, `depth` is an upper bound.
    n_obs : int
        The number of rows used.
    """

    depth: Any
    exact: bool
    n_obs: int

    def __repr__(self) -> str:
        depth = self.depth if np.ndim(self.depth) == 0 else f"[{format_list(self.depth)}]"
        return f"RegressionDepth(depth={depth}, exact={self.exact}, n_obs={self.n_obs})"

    def summary(self) -> Summary:
        """The depths, with a note if they are only bounds."""
        facts = {"Rows": f"{self.n_obs:,}", "Depth": format_list(np.atleast_1d(self.depth))}
        notes = [] if self.exact else ["These are upper bounds, from a search of some cuts and not all."]
        return Summary("Regression depth", facts, notes=notes)

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each fit."""
        depth = np.atleast_1d(self.depth)
        return make_frame({"fit": np.arange(len(depth)), "depth": depth}, backend)


def regression_depth(
    X: Any,
    y: Any,
    coef: Any,
    *,
    intercept: bool = True,
    missing: str = "raise",
    tol: float = DEFAULT_TOL,
    exact: bool | None = None,
    budget: float = DEFAULT_BUDGET,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
) -> RegressionDepth:
    """The regression depth (Rousseeuw and Hubert, 1999) of linear fits to a real response.

    A fit is a nonfit if some hyperplane in the space of the predictors has all positive residuals on one side
    and all negative ones on the other. Its depth is the fewest rows to remove to make it one.

    Parameters
    ----------
    X, y
        Predictors and a real response, or a formula and a frame.
    coef : array
        One fit with the intercept first, or one fit in each row. Labels that name the columns are matched.
    intercept, missing, threads
        As in `fit`.
    tol : float
        A residual is zero if it is within this share of the terms that were summed to get it.
    exact : bool, optional
        By default the search is exact if it fits the budget, and otherwise gives an upper bound.
        True refuses to go past the budget, and False always takes the bound.
    budget : float
        The most steps for an exact search of one fit. A step takes a few nanoseconds.
    seed : int or Generator
        For the directions of an inexact search.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    RegressionDepth

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 5, 6], [2, 1, 4, 3, 6, 5]
    >>> regression_depth(x, y, [0, 1])
    RegressionDepth(depth=2, exact=True, n_obs=6)
    >>> regression_depth(x, y, [[0, 1], [1, 1], [9, 0]]).depth
    array([2, 3, 0])
    """
    effort = check_effort(exact, budget, seed, threads, progress)
    tol = 0.0 if isinstance(tol, (int, float)) and tol == 0 else check_between("tol", tol, 0, 1)
    problem = as_problem(X, y, intercept=intercept, missing=missing, response="real")
    names = coefficient_names(problem)
    fits = _check_fits(coef, names, problem.intercept)
    response, table = np.array(problem.y, float), fits.reshape(-1, len(names))
    restore_decimals(response)
    try:
        if (x := only_predictor(problem)) is not None:
            depths, is_exact = line_depths(x, response, table, tol, effort), True
        else:
            columns = design_columns(problem)
            points = make_points(columns, problem.intercept, names)
            depths, is_exact = measure_depths(points, columns, response, table, tol, effort)
    except OverflowError:
        raise InputError("The fitted values overflow: coef is too large for these data.") from None
    return RegressionDepth(int(depths[0]) if fits.ndim == 1 else depths, is_exact, len(response))


def line_depths(x: Floats, y: Floats, fits: Floats, tol: float, effort: Effort) -> Any:
    """The depth of each line. Sorting values is several times faster than finding their order."""
    if len(fits) == 1:
        over, under = split_by_residual(x, y, fits[0], tol)
        over.sort()
        under.sort()
        return np.array([cheapest_threshold(over, under, False)[0]], np.int64)
    order = x.argsort()
    x, y, size = x[order], y[order], max(1, RESIDUALS_PER_BLOCK // len(x))

    def scan(block: Floats, report: Report) -> Floats:
        report(len(block) * len(x))
        return depths_in_order(x, y, block, tol)

    blocks = [fits[start : start + size] for start in range(0, max(len(fits), 1), size)]
    return np.concatenate(effort.run(scan, blocks, max(len(fits), 1) * len(x), "Depths")).astype(np.int64)


def measure_depths(
    points: Points, columns: Floats, y: Floats, fits: Floats, tol: float, effort: Effort
) -> tuple[Any, bool]:
    """The depth of each fit, and whether all are exact."""
    # The exact search copes with dependent columns, but they make it longer. The local search does not.
    trivial = 0 if effort.exact is False else min(1e6, effort.budget)
    if points.width > 2 and exact_steps(points.count, points.width) > trivial:
        points = points.select(independent_columns(points) or [0])
    steps = exact_steps(points.count, points.width)
    # The origin is on every cut, so a zero residual there always counts and no other does.
    at_origin = np.empty(0, int) if points.affine else np.flatnonzero(~points.columns.any(axis=0))
    rows_at_origin = points.total()[at_origin].sum() if len(at_origin) else 0

    def costs_of(block: Floats) -> tuple[Floats, Floats]:
        costs = residual_costs(columns, y, block, tol, points.point_of_row, points.count)
        fixed = costs[:, at_origin].sum(axis=(1, 2)) - rows_at_origin
        costs[:, at_origin] = 0
        return costs, fixed

    def sweep(block: Floats, report: Report) -> Floats:
        costs, fixed = costs_of(block)
        least = searcher(points, report).search_each(costs) + fixed
        if points.width <= 2:
            report(steps * len(block))
        return least

    def bound(fit: Floats, report: Report) -> tuple[float, bool]:
        (costs,), (fixed,) = costs_of(fit[None])
        cost = search.cheap_cut(costs)[0]
        report(search_steps)
        return cost + fixed, cost == costs.min(axis=1).sum()

    if not len(fits):
        return np.empty(0, np.int64), True
    if points.width > 2 and not effort.goes_exact(steps, "an upper bound"):
        alone = len(fits) == 1
        search = LocalSearch(points, effort if alone else replace(effort, progress=False))
        search_steps = 5.0 * search.searches * points.columns.size
        outer = replace(effort, threads=1, progress=effort.progress and not alone)
        depths, proven = zip(*outer.run(bound, list(fits), search_steps * len(fits), "Depths"), strict=True)
        return np.array(depths, np.int64), all(proven)
    if len(fits) == 1:
        (costs,), fixed = costs_of(fits)
        return (cheapest_cuts(points, costs, effort, "nothing")[0] + fixed).astype(np.int64), True
    size = int(max(1, min(COSTS_PER_BLOCK // points.count, 1e7 // steps, -(-len(fits) // effort.threads))))
    blocks = [fits[start : start + size] for start in range(0, len(fits), size)]
    return np.concatenate(effort.run(sweep, blocks, steps * len(fits), "Depths")).astype(np.int64), True


def _check_fits(coef: Any, names: tuple[str, ...], intercept: bool) -> Floats:
    fits = as_numbers("coef", coef, 0, 1, 2)
    fits = fits if fits.ndim else fits.reshape(1)
    if fits.shape[-1] != len(names):
        raise InputError(
            f"coef must hold {len(names)} numbers ({format_list(names)}), or one such row for each fit; "
            f"its shape is {fits.shape}."
        )
    fits = np.ascontiguousarray(fits[..., order_by_label(coef, names[intercept:], intercept)])
    if getattr(coef, "dtype", None) == np.float32 and fits.size:
        restore_decimals(fits.reshape(-1))
    return fits
