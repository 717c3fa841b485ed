"""The steps of `mislogit.model.estimate`, for rows that stay on the workers."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from mislogit._core import newton as driver
from mislogit._core.firth import DOMINANT_LEVERAGE, MAX_SEARCHED_COLUMNS
from mislogit._core.linalg import inverse_factor
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.errors import CollinearityError, ConvergenceError, SeparationError
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model, make_design
from mislogit.model.modes import MAX_RELEASES
from mislogit.model.separation import Separation
from mislogit.model.solver import MAX_REPAIRS, Run, describe_collinearity, run_newton
from mislogit.model.span import Span, find_span, rank_tolerance
from mislogit.partitioned import tasks
from mislogit.partitioned.remote import RemoteModel, Sums
from mislogit.partitioned.separation import examine


def remote(model: Model) -> RemoteModel:
    return cast(RemoteModel, model)


def _sums(run: Run) -> Sums:
    return cast(Sums, cast(Any, run.newton.objective).compute)


def null_start(model: RemoteModel) -> Floats:
    """The intercept that gives the share of events."""
    found, start = model.survey, np.zeros(model.design.k)
    if model.scaling.intercept:
        one_row = replace(model.problem, X=np.zeros((1, 0)), y=np.array([found.events / found.total]))
        start[0] = run_newton(Model(one_row, make_design(one_row.X), model.link), watch=False).newton.theta[0]
        start[0] -= found.offsets / found.total
        start[0] /= 1 if model.scaling.basis is None else model.scaling.basis[0, 0]
    return start


def estimate_remote(
    model: RemoteModel, fall_back: bool, drop: bool, tol: float, max_iter: int
) -> tuple[Run, Separation | None]:
    guess = model.survey.guess
    run = run_newton(
        model, tol, max_iter, null_start(model) if guess is None else model.scaling.to_solver(guess)
    )
    if (
        guess is not None
        and run.status in (driver.NOT_FINITE, driver.UNFINISHED)
        and run.newton.n_iter < max_iter
    ):
        run = run.again(model, null_start(model))
    if model.firth:
        return _highest_mode(run if run.converged else converge(_with_sound_columns(run, drop))), None
    if run.newton.certified:
        return run, None
    run = _with_sound_columns(run, drop)
    if run.newton.certified:
        return run, None
    separation = examine(remote(run.model), run.newton.theta)
    if separation.kind == "none":
        return converge(run), separation
    if not fall_back:
        raise SeparationError(f'{separation.describe()} method="firth" gives finite estimates.')
    firth = replace(remote(run.model), firth=True)
    return _highest_mode(converge(run.again(firth, null_start(firth)))), separation


def _find_span(model: RemoteModel, theta: Floats | None) -> Span:
    """The rows' QR triangle has their Gram matrix and their residuals' lengths, so it can stand for them."""
    plain, k = remote(model.without_basis()), model.scaling.width
    triangle, total = plain.sum(tasks.triangle, model.scaling, theta)
    rows = triangle.values * np.sqrt(k / total)
    design = make_design(rows, scaling=Scaling(False, None, np.zeros(k), np.ones(k)))
    stand_in, weights = Model(replace(model.problem, X=rows), design), np.full(k, total / k)
    if theta is None:
        return find_span(stand_in, weights, rank_tolerance(model))
    return find_span(stand_in, weights, tolerance=0, pivot_floor=1)


def _with_sound_columns(run: Run, drop: bool) -> Run:
    model = remote(run.model)
    span = _find_span(model, None)
    if span.null.size and not (drop and len(span.kept)):
        raise CollinearityError(describe_collinearity(model, span))
    if not span.null.size and span.basis is None:
        return run
    model = remote(model.rescaled(span.scaling(model.scaling)))
    return run.again(model, null_start(model))


def converge(run: Run) -> Run:
    """Carry a run on to a maximum that is known to exist."""
    for _ in range(MAX_REPAIRS):
        if run.converged or run.newton.n_iter >= run.newton.max_iter:
            break
        model, theta = run.model, run.newton.theta
        if run.status != driver.DIVERGING:
            span, old = _find_span(remote(model), theta), model.scaling.basis
            if span.basis is not None and not span.null.size:
                model = model.rescaled(model.scaling.with_basis(span.basis))
                theta = np.asarray(np.linalg.solve(span.basis, theta if old is None else old @ theta), float)
        run = run.again(model, theta, watch=False)
    if not run.converged:
        raise ConvergenceError(
            f"The fit did not converge in {run.newton.n_iter} iterations. "
            "Look for extreme values, offsets or weights, or raise max_iter or tol."
        )
    return run


def _highest_mode(run: Run) -> Run:
    """The search of `mislogit.model.modes`: start again from the fit without each row that dominates it."""
    model = remote(run.model)
    if model.design.k > MAX_SEARCHED_COLUMNS or _sums(run).top_leverage <= DOMINANT_LEVERAGE:
        return run
    triangle = model.sum(tasks.triangle, None, None)[0].values
    plain_root, tried = inverse_factor(np.ascontiguousarray(triangle)), set()
    for _ in range(MAX_RELEASES):
        found = model.map(
            tasks.dominant_rows, run.newton.theta, inverse_factor(_sums(run).factor), plain_root
        )
        outlying = {
            (index, row): leverage
            for index, rows in enumerate(found)
            for row, leverage in rows or ()
            if DOMINANT_LEVERAGE / 4 < leverage < 1 - 1e-12 and (index, row) not in tried
        }
        if not outlying:
            break
        tried.add(worst := max(outlying, key=outlying.__getitem__))
        rival = run.again(model, run.again(replace(model, released=worst), run.newton.theta).newton.theta)
        if rival.converged and rival.newton.value > run.newton.value + 1e-6:
            run = rival
    return run


def read_estimate(run: Run) -> Estimate:
    model, newton, sums = remote(run.model), run.newton, _sums(run)
    loglik, factor = newton.value, newton.factor()
    if model.firth:
        point, loglik, score = sums.witness
        loglik, factor = loglik + float(score @ (newton.theta - point)), sums.factor
    found = model.survey
    return Estimate(
        model.scaling,
        newton.theta,
        newton.value,
        loglik,
        factor,
        newton.n_iter,
        found.total,
        found.events,
        sums.witness,
    )


def null_loglik(model: RemoteModel) -> float:
    """With only the offset, and the intercept if the model has one."""
    model = replace(model, firth=False)
    if not model.scaling.intercept:
        return float(model.objective().at(np.zeros(model.design.k))[0])
    model = remote(model.rescaled(model.scaling.subset([0])))
    return converge(run_newton(model, start=null_start(model), watch=False)).newton.value
