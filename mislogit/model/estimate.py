"""From a model to its estimate: maximum likelihood where that exists, and Firth's otherwise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mislogit._core.firth import Firth
from mislogit._core.likelihood import Likelihood
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.errors import InputError, SeparationError
from mislogit.model.firth.modes import highest_mode
from mislogit.model.model import Model, make_design
from mislogit.model.separation.verdict import Separation, examine
from mislogit.model.solver import DEFAULTS, Run, Settings, converge, run_newton, with_sound_columns


@dataclass(slots=True)
class Estimate:
    """A maximum, in the solver's coordinates. It refers to no data."""

    scaling: Scaling
    theta: Floats
    value: float  # of the objective
    loglik: float
    factor: Floats  # the Cholesky factor of the information: observed for the MLE, Fisher's for Firth
    n_iter: int
    total: float  # the weight of all rows, and of their events
    events: float
    witness: tuple[
        Floats, float, Floats
    ]  # a point with its log-likelihood and score, to recognise the data by


class Searches(NamedTuple):
    """The steps of `estimate_model` that look for particular rows, and so differ if those are elsewhere."""

    first_run: Callable[[Model, float, int], Run]
    examine: Callable[[Run], Separation]
    highest_mode: Callable[[Run], Run]


IN_MEMORY = Searches(run_newton, examine, highest_mode)


def estimate_model(
    model: Model,
    settings: Settings = DEFAULTS,
    stop_if_complete: bool = False,
    searches: Searches = IN_MEMORY,
) -> tuple[Run, Separation | None]:
    """The converged run, and the verdict on separation if that took more than the driver's certificate.

    With `stop_if_complete`, completely separated data return the diverging run, and are not fitted.
    """
    fall_back, drop, tol, max_iter = settings
    run = searches.first_run(model, tol, max_iter)
    if model.firth:
        return searches.highest_mode(run if run.converged else converge(with_sound_columns(run, drop))), None
    if run.newton.certified:
        return run, None
    run = with_sound_columns(run, drop)
    separation = searches.examine(run)
    if stop_if_complete and separation.kind == "complete":
        return run, separation
    if separation.kind == "none":
        return converge(run), separation
    if not fall_back:
        raise SeparationError(f'{separation.describe()} method="firth" gives finite estimates.')
    return searches.highest_mode(converge(run.again(replace(run.model, firth=True)))), separation


def read_estimate(run: Run) -> Estimate:
    newton, objective = run.newton, run.newton.objective
    theta = newton.theta
    if isinstance(objective, Firth):
        likelihood = objective.likelihood
        point, loglik, score = witness = likelihood.last_evaluation()
        loglik, factor = loglik + float(score @ (theta - point)), objective.fisher_factor()
    else:
        assert isinstance(objective, Likelihood)
        likelihood, witness = objective, objective.last_evaluation()
        loglik, factor = newton.value, newton.factor()
    return Estimate(
        likelihood.design.scaling,
        theta,
        newton.value,
        loglik,
        factor,
        newton.n_iter,
        likelihood.total,
        likelihood.events,
        witness,
    )


def require_same_data(model: Model, estimate: Estimate) -> None:
    """One pass, with no hash to compute when fitting: other data would give another score."""
    point, loglik, score = estimate.witness
    unchanged = model.problem.X.shape[0] == model.design.n
    if unchanged:
        new_loglik, new_score = model.likelihood().at(point)
        # A basis multiplies rounding errors, which differ between instruction sets.
        slack = 1e-11 * (
            1 if model.scaling.basis is None else max(1, 1e-3 * np.abs(model.scaling.basis).max())
        )
        slack *= estimate.total
        unchanged = abs(new_loglik - loglik) <= slack and bool(abs(new_score - score).max() <= slack)
    if not unchanged:
        raise InputError(
            "The data have changed since this model was fitted, and a fit does not copy them. "
            "Fit again, or pass a copy if you reuse the arrays."
        )


def null_loglik(model: Model) -> float:
    """With only the offset, and the intercept if the model has one."""
    problem = replace(model.problem, X=np.zeros((model.design.n, 1)))
    if not problem.intercept:
        return float(
            Model(problem, make_design(problem.X, False), model.link).row_terms(np.zeros(1)).loglik.sum()
        )
    design = make_design(problem.X[:, :0])
    return converge(run_newton(Model(problem, design, model.link, model.threads), watch=False)).newton.value
