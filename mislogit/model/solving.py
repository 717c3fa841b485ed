"""From a validated model to its `Solution`."""

from contextlib import suppress
from dataclasses import replace

from mislogit._core.firth import Firth
from mislogit._core.likelihood import Likelihood
from mislogit.errors import ConvergenceError
from mislogit.model.estimate import Estimate, estimate_model, read_estimate
from mislogit.model.model import Model, blas_limit
from mislogit.model.recalibration import recalibrate, require_recalibration
from mislogit.model.sandwich.clustered import cluster_covariance
from mislogit.model.sandwich.clusters import count_clusters
from mislogit.model.sandwich.covariance import (
    Covariance,
    model_covariance,
    needs_sandwich,
    refuse_separated_sandwich,
    sandwich_covariance,
)
from mislogit.model.separation.verdict import Separation, separation_of
from mislogit.model.solution import Solution, make_solution
from mislogit.model.solver import DEFAULTS, Run, Settings
from mislogit.model.wide import mdypl_may_stand_in, solve_mdypl, with_rescaling


def solve(
    model: Model,
    cov: str | None = "robust",
    settings: Settings = DEFAULTS,
    method: str | None = None,
    found: tuple[Run, Separation | None] | None = None,
) -> Solution:
    """`fit` for a model that is already validated. It gives no warning.

    `method` matters only if it is "flic" or "flac", and `model.firth` must then be set. `found` is
    what `estimate_model` gave, if the caller has run it.
    """
    corrected = method if method == "flic" or method == "flac" else None
    if corrected:
        require_recalibration(model, corrected)
    n_clusters = count_clusters(model) if "cluster" in model.problem.labels else None
    recalibration = firth = None
    with blas_limit(model.design.k):
        run, separation = found or estimate_model(model, settings)
        model, problem, estimate = run.model, model.problem, read_estimate(run)
        sampled = problem.sampling is not None
        pseudo = sampled or n_clusters is not None
        sandwich = needs_sandwich(cov, model.firth, pseudo)
        if sandwich and model.firth:
            separation = separation or separation_of(model)
            refuse_separated_sandwich(separation, pseudo)
        covariance = None if cov is None else _covariance(run, estimate, cov if sandwich else "model")
        if corrected:
            firth = estimate
            estimate, recalibration = recalibrate(model, firth, corrected, settings)
            if corrected == "flac" and cov is not None and not sandwich:
                covariance = model_covariance(model, model.likelihood(), estimate)
    method = corrected or ("firth" if model.firth else "mle")
    solution = make_solution(model, estimate, covariance, method, separation)
    solution.n_clusters, solution.recalibration, solution.firth = n_clusters, recalibration, firth
    return solution


def solve_rescaled(model: Model, cov: str | None, settings: Settings, demanded: bool) -> Solution:
    """Unless the rescaling is `demanded`, this gives what `solve` does where it is not needed or found."""
    shrinkable = settings.fall_back and mdypl_may_stand_in(model, demanded)
    with blas_limit(model.design.k):
        run, separation = estimate_model(model, settings, shrinkable)
        if shrinkable and separation is not None and separation.kind == "complete":
            with suppress(ConvergenceError):
                return replace(solve_mdypl(run.model, cov, settings, True), separation=separation)
            run, _ = estimate_model(replace(run.model, firth=True), settings)
        return with_rescaling(solve(model, cov, found=(run, separation)), demanded)


def _covariance(run: Run, estimate: Estimate, kind: str) -> Covariance:
    # The run's own workspace is reused, which a small fit notices.
    objective = run.newton.objective
    likelihood = objective.likelihood if isinstance(objective, Firth) else objective
    assert isinstance(likelihood, Likelihood)
    if kind == "model":
        return model_covariance(run.model, likelihood, estimate)
    if "cluster" in run.model.problem.labels:
        return cluster_covariance(run.model, estimate, kind)
    return sandwich_covariance(run.model, likelihood, estimate, kind)
