"""Running the Newton driver, and repairing the design when it stops for want of precision."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mislogit._core import newton as driver
from mislogit._core import products
from mislogit._core.newton import Newton
from mislogit._types import Floats, Indices
from mislogit.data import Problem, require_finite
from mislogit.errors import CollinearityError, ConvergenceError, InputError
from mislogit.model.model import Model, make_design, require_room
from mislogit.model.span import Span, find_span, rank_tolerance, user_vectors
from mislogit.report.summary import format_list

TOL = 1e-8
MAX_ITER = 500
MAX_COLUMNS = 10_000
MAX_REPAIRS = 4


class Settings(NamedTuple):
    """What the user may choose about the search for an estimate."""

    fall_back: bool = True  # to Firth's estimate, under separation
    drop: bool = False  # collinear columns, which are otherwise refused
    tol: float = TOL
    max_iter: int = MAX_ITER


DEFAULTS = Settings()


@dataclass(slots=True)
class Run:
    """One run of the driver on `model`."""

    model: Model
    newton: Newton
    status: int

    @property
    def converged(self) -> bool:
        return self.status == driver.CONVERGED

    def again(self, model: Model, start: Floats | None = None, watch: bool = True) -> "Run":
        return run_newton(model, self.newton.tol, self.newton.max_iter, start, watch)


def make_model(
    problem: Problem,
    link: str = "logit",
    threads: int = 1,
    firth: bool = False,
    columns: Indices | None = None,
) -> Model:
    """A model of all columns, or of those given, once their number is known to be workable."""
    rows, slopes = problem.X.shape
    k = (slopes if columns is None else len(columns)) + problem.intercept
    if problem.weight is not None:
        rows = int(np.count_nonzero(problem.weight))
    if k > rows:
        raise InputError(
            f"There are more columns than rows: {k:,} coefficients and {rows:,} usable rows. "
            "Use mislogit.select to choose among the columns."
        )
    if k > MAX_COLUMNS:
        raise InputError(
            f"There are {k:,} coefficients, and one model may have {MAX_COLUMNS:,}. "
            "Use mislogit.select to choose among the columns."
        )
    n, clustered = len(problem.y), "cluster" in problem.labels
    grams = min(threads, 2 + 2**26 // (k * k + 1))  # one for each thread of a Sweep
    require_room(n, k, 2 * firth + 14 * clustered, grams + 7 + 2 * firth + 8 * clustered)
    return Model(problem, make_design(problem.X, problem.intercept, columns), link, threads, firth)


def run_newton(
    model: Model, tol: float = TOL, max_iter: int = MAX_ITER, start: Floats | None = None, watch: bool = True
) -> Run:
    """With `watch`, the run stops early if a likelihood seems to have no maximum."""
    newton = Newton(model.objective(), tol, max_iter)
    if not watch:
        newton.watch = False
    return Run(model, newton, newton.run(start))


def with_sound_columns(run: Run, drop: bool) -> Run:
    """After a doubtful run: refuse bad values, refuse or drop collinear columns, and rerun if that helps."""
    model = run.model
    require_finite(model.problem)
    span = find_span(*model.rows_to_span(), rank_tolerance(model))
    if span.null.size and not (drop and len(span.kept)):
        raise CollinearityError(describe_collinearity(model, span))
    if not span.null.size and span.basis is None:
        return run
    sound = model.rescaled(span.scaling(model.scaling))
    if span.basis is not None and not span.null.size and run.newton.n_iter > 1:
        # A pass in a basis costs several plain ones, so it pays to go on from where the run stopped.
        start: Any = np.linalg.solve(span.basis, run.newton.theta)
        if (resumed := run.again(sound, start)).converged:
            return resumed
    return run.again(sound)


def converge(run: Run) -> Run:
    """Carry a run on to a maximum that is known to exist."""
    offset = run.model.problem.offset
    for repair in range(MAX_REPAIRS):
        if run.converged or run.newton.n_iter >= run.newton.max_iter:
            break
        if run.status == driver.DIVERGING:
            run = run.again(run.model, run.newton.theta, watch=False)
        elif offset is not None and not repair:
            run = _from_absorbed_offset(run, offset)
        else:
            run = in_better_basis(run)
    if not run.converged:
        limited = run.newton.n_iter >= run.newton.max_iter
        raise ConvergenceError(
            f"The fit did not converge in {run.newton.n_iter} iterations. "
            + ("Raise max_iter or tol." if limited else "Look for extreme values, offsets or weights.")
        )
    return run


def _from_absorbed_offset(run: Run, offset: Floats) -> Run:
    """Start where the columns cancel most of the offset, which may have left some rows no information."""
    model, weights = run.model, run.model.weights
    gram, cross = products.gram(model.sweep(), weights), products.correlate(model.sweep(), weights * offset)
    start: Any = -np.linalg.solve(gram, cross)
    return run.again(model, start, watch=False)


def in_better_basis(run: Run, watch: bool = False) -> Run:
    """Continue in columns that are orthonormal under the present information."""
    theta, old_basis, plain = run.newton.theta, run.model.scaling.basis, run.model.without_basis()
    span = find_span(*run.model.rows_to_span(theta), tolerance=0, pivot_floor=1)
    if span.null.size or span.basis is None:
        return run.again(run.model, theta, watch)
    start: Any = np.linalg.solve(span.basis, theta if old_basis is None else old_basis @ theta)
    return run.again(plain.rescaled(span.scaling(plain.scaling)), start, watch)


def describe_collinearity(model: Model, span: Span) -> str:
    scaling, names = model.scaling, model.names
    redundant = np.setdiff1d(np.arange(len(names)), span.kept)
    faults, constant = [], False
    for column, vector in zip(
        redundant, user_vectors(scaling, span.null, rank_tolerance(model)).T, strict=True
    ):
        others = [other for other in np.flatnonzero(vector) if other != column]
        if scaling.intercept and (others == [0] or (not vector.any() and scaling.centre[column - 1])):
            faults.append(f"{names[column]!r} is constant")
            constant = True
        elif others:
            faults.append(f"{names[column]!r} depends on {format_list(repr(names[j]) for j in others)}")
        else:
            faults.append(f"{names[column]!r} is zero in every row used")
    more = f"; and {len(faults) - 5:,} more" if len(faults) > 5 else ""
    advice = " If a constant column is your own intercept, pass intercept=False." if constant else ""
    return (
        f"The columns are collinear: {'; '.join(faults[:5])}{more}. "
        f'Remove the redundant ones, or pass collinear="drop".{advice}'
    )
