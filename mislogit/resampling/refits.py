"""The fits of resamples."""

from dataclasses import replace

import numpy as np

from mislogit._core.linalg import cholesky_factor
from mislogit._core.replicates import FAILED, FINITE, SEPARATED, Refitter
from mislogit._types import Floats
from mislogit.errors import ConvergenceError, InputError
from mislogit.model.estimate import Estimate, estimate_model
from mislogit.model.firth.modes import highest_mode
from mislogit.model.model import Model
from mislogit.model.recalibration import recalibrate
from mislogit.model.solution import Solution
from mislogit.model.solver import converge, run_newton
from mislogit.model.span import find_span, rank_tolerance, user_vectors
from mislogit.resampling.draws import Draw


def make_refitter(model: Model, estimate: Estimate) -> Refitter:
    """For one thread. It ends on a Newton step, so its error is near the square of its tolerance."""
    tol = min(1e-5, 1e-4 / model.design.k)
    likelihood = Model(model.problem, model.design, model.link).likelihood()
    return Refitter(likelihood, tol, estimate.theta, estimate.factor, model.firth)


def refit_batch(
    solution: Solution, model: Model, draw: Draw, rng: "np.random.Generator", count: int
) -> tuple[Floats, np.ndarray]:
    """The user's coefficients and the outcome for `count` resamples, each fitted by the solution's method."""
    responses, weights = draw(rng, count)
    refitter = make_refitter(model, solution.sandwich_estimate)
    thetas, outcomes = refitter.run(responses, weights)
    replicates = np.ascontiguousarray(model.scaling.to_user(np.ascontiguousarray(thetas.T)).T)
    settled = (outcomes == FINITE) | (outcomes == SEPARATED)
    for i in range(count) if solution.firth else np.flatnonzero(~settled | (refitter.unsearched > 0)):
        problem = replace(
            model.problem,
            y=model.problem.y if responses is None else responses[i],
            weight=model.problem.weight if weights is None else weights[i],
        )
        resample = replace(model, problem=problem, threads=1)
        try:
            if settled[i]:
                if refitter.unsearched[i]:
                    run = run_newton(replace(resample, firth=True), start=thetas[i])
                    thetas[i] = highest_mode(converge(run)).newton.theta
                replicates[i] = _reported(solution, resample, thetas[i])
            else:
                replicates[i], outcomes[i] = _fit_with_care(solution, resample)
        except (ConvergenceError, InputError):
            replicates[i], outcomes[i] = np.nan, FAILED
    return replicates, outcomes


def _reported(solution: Solution, resample: Model, theta: Floats) -> Floats:
    """The user's coefficients at a resample's maximum, after FLIC's or FLAC's correction if there is one."""
    if solution.firth:
        likelihood = resample.likelihood()
        factor = cholesky_factor(likelihood.information(theta, expected=True))[0]
        if not 0 < likelihood.events < likelihood.total:
            raise ConvergenceError("With one class there is no finite intercept.")
        firth = replace(solution.firth, scaling=resample.scaling, theta=theta, factor=factor)
        theta = recalibrate(resample, firth, solution.method)[0].theta
    return resample.scaling.to_user(theta)


def _fit_with_care(solution: Solution, resample: Model) -> tuple[Floats, int]:
    """The estimate and the outcome of a resample that may be collinear or ill-conditioned."""
    coef, plain = np.full(resample.scaling.width, np.nan), resample.without_basis()
    span = find_span(plain, (plain.weights > 0).astype(float), rank_tolerance(plain))
    if not len(span.kept) or not plain.weights.any():
        return coef, FAILED
    sound = plain.rescaled(span.scaling(plain.scaling))
    run, separation = estimate_model(replace(sound, firth=False))
    if sound.firth and not run.model.firth:
        run, _ = estimate_model(sound)
    coef[span.kept] = _reported(solution, run.model, run.newton.theta)
    if span.null.size:
        coef[user_vectors(plain.scaling, span.null).any(axis=1)] = np.nan
    return coef, FINITE if separation is None or separation.kind == "none" else SEPARATED
