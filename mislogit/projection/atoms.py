"""Laws with finitely many rows: discrete ones exactly, and any other by quasi-Monte Carlo."""

from dataclasses import dataclass
from math import nan

import numpy as np
import scipy

from mislogit._core import products
from mislogit._core.integrands import misfit_terms
from mislogit._types import Floats, Indices, Matrix
from mislogit.data import Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.errors import CollinearityError, InputError, SeparationError
from mislogit.model.estimate import estimate_model
from mislogit.model.least_squares import solve_gram
from mislogit.model.model import Model, blas_limit
from mislogit.model.solver import Settings, make_model
from mislogit.projection.answer import (
    ROUNDING,
    Answer,
    no_finite_projection,
    proportion,
    require_both_outcomes,
)
from mislogit.projection.laws import Discrete, Law
from mislogit.projection.truth import Truth, index_of
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import Seed, check_count, make_generator

SCRAMBLES = 16
STANDARD_ERRORS = 5  # on 15 degrees of freedom, passed by chance once in 6,000
DEFAULT_DRAWS = 2**18
DEFAULT_ENTRIES, MAX_ENTRIES = 2**25, 2**29
BITS = 40


@dataclass(slots=True)
class _Named(ArrayEncoding):
    labels: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.labels


def project_discrete(truth: Truth, law: Discrete, keep: Indices, threads: int) -> Answer:
    points, probs = law.points, law.probs
    if not probs.all():
        points, probs = points[np.flatnonzero(probs)], probs[probs > 0]
    weight = None if probs.min() == probs.max() else probs * len(probs)
    return _project_rows(truth, points, weight, law.names, keep, threads, sampled=False)


def project_sampled(
    truth: Truth, law: Law, keep: Indices, draws: int | None, seed: Seed, threads: int
) -> Answer:
    """On independent scrambles of a Sobol' sequence, whose disagreement measures the error."""
    width = max(len(law.names), law.uniforms)
    if draws is None:
        size = 2 ** int(np.log2(min(DEFAULT_DRAWS, max(DEFAULT_ENTRIES // width, 32 * width)) / SCRAMBLES))
    else:
        size = 2 ** int(np.ceil(np.log2(check_count("draws", draws, 1024, MAX_ENTRIES // width) / SCRAMBLES)))
    require_memory(
        size * (SCRAMBLES * (len(law.names) + 12) + 5 * width), "{} draws", "Lower draws", SCRAMBLES * size
    )
    generator, points = make_generator(seed), np.empty((SCRAMBLES * size, len(law.names)))
    for start in range(0, len(points), size):
        uniforms = scipy.stats.qmc.Sobol(law.uniforms, bits=BITS, rng=generator).random(size)
        points[start : start + size] = law.transform(uniforms + 2.0 ** -(BITS + 1))
    return _project_rows(truth, points, None, law.names, keep, threads, sampled=True)


def _project_rows(
    truth: Truth,
    points: Matrix,
    weight: Floats | None,
    names: tuple[str, ...],
    keep: Indices,
    threads: int,
    sampled: bool,
) -> Answer:
    q = truth.of_rows(points)
    require_both_outcomes(float(q.sum() if weight is None else (q * weight).sum()) / len(q))
    if len(q) <= len(keep):
        raise InputError(
            f"There is no unique projection: the law has {len(q):,} points with positive probability, "
            f"for {len(keep) + 1:,} coefficients."
        )
    problem = Problem(points, q, _Named(len(names), names), True, "", weight)
    columns = None if keep.tolist() == list(range(len(names))) else keep
    with blas_limit(len(keep) + 1):
        try:
            run, _ = estimate_model(
                make_model(problem, "logit", threads, False, columns), Settings(fall_back=False, tol=1e-9)
            )
        except CollinearityError as error:
            cause = str(error).partition(". Remove the redundant")[0]
            raise CollinearityError(
                f"There is no unique projection. {cause}. Leave some out of keep."
            ) from None
        except SeparationError:
            raise no_finite_projection("a plane separates points where the response is 0 or 1") from None
        answer = _describe(run.model, run.newton.theta, truth, sampled)
    if truth.beta is None:
        answer.true_active = truth.columns_used(points)
    return answer


def _describe(model: Model, theta: Floats, truth: Truth, sampled: bool) -> Answer:
    sweep, scaling, q, count = model.sweep(), model.scaling, model.problem.y, model.design.n
    probs, to_user = model.weights / count, scaling.to_user(np.eye(len(theta)))
    divergence, (information, squared_scores, residuals, magnitudes) = misfit_terms(
        products.multiply(sweep, theta), q, probs, np.abs(theta).sum()
    )
    effects = solve_gram(products.gram(sweep, information), to_user.T)
    cov = effects.T @ products.gram(sweep, squared_scores) @ effects

    # The next Newton step, and a bound on what rounding in each row's q and p could do (Cauchy-Schwarz).
    noise = products.gram(sweep, magnitudes)
    rounding = np.sqrt(np.abs(np.vecdot(effects.T, effects.T @ noise)) * magnitudes.sum())
    error = 2 * np.abs(products.correlate(sweep, residuals) @ effects)
    error += ROUNDING * (rounding + np.abs(to_user) @ np.abs(theta))
    if sampled:
        scramble = np.arange(count) // (count // SCRAMBLES)
        shifts = [products.correlate(sweep, residuals * (scramble == s)) @ effects for s in range(SCRAMBLES)]
        error += STANDARD_ERRORS * np.sqrt(SCRAMBLES) * np.std(shifts, axis=0, ddof=1)

    coef, gram, ratio = to_user @ theta, products.gram(sweep, probs), nan
    if truth.beta is not None:
        ratio = _ruud_constant(model, gram, truth.beta[1:], coef[1:], error[1:], sampled)
    linear = to_user @ solve_gram(gram, products.correlate(sweep, probs * q))
    return Answer(
        "quasi-Monte Carlo" if sampled else "exact sums",
        coef,
        error,
        ratio,
        divergence,
        linear,
        (cov + cov.T) / 2,
    )


def _ruud_constant(
    model: Model, gram: Floats, true: Floats, fitted: Floats, error: Floats, sampled: bool
) -> float:
    """Against the regression of the true index on the kept columns, as in Proposition 3.9."""
    keep = model.scaling.columns
    if keep is None:
        return proportion(fitted, error, true)
    omitted = true.copy()
    omitted[keep] = 0
    direction = true[keep]
    if omitted.any():
        index = index_of(model.problem.X, omitted)
        centred = model.weights / model.design.n * (index - np.average(index, weights=model.weights))
        shift = solve_gram(gram, products.correlate(model.sweep(), centred))
        direction = direction + model.scaling.to_user(shift)[1:]
        noise = (1e-3 if sampled else 1e-12) * index.std() * model.scaling.scale
        if (np.abs(direction) <= noise).all():
            return nan
    return proportion(fitted, error, direction)
