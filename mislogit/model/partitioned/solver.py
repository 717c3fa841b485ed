"""What `estimate_model` needs to know of rows that stay on the workers."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from mislogit._core import newton as driver
from mislogit._core.firth import DOMINANT_LEVERAGE
from mislogit._core.linalg import inverse_factor
from mislogit.model.estimate import Estimate, Searches
from mislogit.model.firth.modes import highest_mode
from mislogit.model.model import Model
from mislogit.model.partitioned import tasks
from mislogit.model.partitioned.remote import RemoteModel, Sums
from mislogit.model.partitioned.separation import examine
from mislogit.model.separation.verdict import Separation, no_separation
from mislogit.model.solver import Run, converge, run_newton


def remote(model: Model) -> RemoteModel:
    return cast(RemoteModel, model)


def _sums(run: Run) -> Sums:
    return cast(Sums, cast(Any, run.newton.objective).compute)


def _first_run(model: Model, tol: float, max_iter: int) -> Run:
    """From the partitions' own estimates, unless those lead nowhere."""
    guess = remote(model).survey.guess
    if guess is not None:
        run = run_newton(model, tol, max_iter, model.scaling.to_solver(guess))
        if run.status not in (driver.NOT_FINITE, driver.UNFINISHED) or run.newton.n_iter >= max_iter:
            return run
    return run_newton(model, tol, max_iter)


def _examine(run: Run) -> Separation:
    return (
        no_separation(run.model.names)
        if run.newton.certified
        else examine(remote(run.model), run.newton.theta)
    )


def _dominant_rows(run: Run) -> dict[Any, float]:
    """By partition and place."""
    model, sums = remote(run.model), _sums(run)
    if sums.top_leverage <= DOMINANT_LEVERAGE:
        return {}
    plain_root = inverse_factor(np.ascontiguousarray(model.sum(tasks.triangle, None, None)[0].values))
    found = model.map(tasks.dominant_rows, run.newton.theta, inverse_factor(sums.factor), plain_root)
    return {(index, row): leverage for index, rows in enumerate(found) for row, leverage in rows or ()}


ON_WORKERS = Searches(_first_run, _examine, partial(highest_mode, dominant_rows=_dominant_rows))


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
    return converge(run_newton(model.rescaled(model.scaling.subset([0])), watch=False)).newton.value
