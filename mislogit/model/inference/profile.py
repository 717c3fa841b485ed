"""Likelihood-ratio statistics and profile intervals. A Firth fit keeps the full model's penalty."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mislogit._core.linalg import cholesky_factor
from mislogit._core.objective import Objective
from mislogit._core.profile import Profile
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.errors import ConvergenceError
from mislogit.model.estimate import Estimate
from mislogit.model.firth.graded import graded_objective
from mislogit.model.firth.modes import rival_starts
from mislogit.model.inference.wald import critical_value
from mislogit.model.model import Model, blas_limit
from mislogit.runtime.threads import parallel_map

Task = TypeVar("Task")

CYCLES_A_THREAD = 1e6


def coefficient_contrasts(scaling: Scaling) -> Floats:
    """Row j, times the solver's coefficients, is the user's coefficient j."""
    return scaling.to_user(np.eye(scaling.k))


def lr_statistics(model: Model, estimate: Estimate, hypotheses: Sequence[Sequence[int]]) -> Floats:
    """For each set of coefficients, twice the drop in the objective when they are held at zero."""
    contrasts = _unit_contrasts(estimate)[0]
    statistics = _profiles(
        model, estimate, lambda profile, held: profile.statistic(contrasts[list(held)]), hypotheses, "Tests"
    )
    _require_converged(model, statistics, [held[0] for held in hypotheses], "test")
    return statistics


def joint_statistic(model: Model, estimate: Estimate, contrasts: Floats) -> float:
    """Twice the drop in the objective when each row of `contrasts` is held at zero; NaN on failure."""
    return float(_profiles(model, estimate, Profile.statistic, [contrasts], "Test")[0])


def profile_intervals(
    model: Model, estimate: Estimate, level: float, rows: list[int] | None = None
) -> Floats:
    z = float(critical_value(level))
    return profile_points(model, estimate, [-z, z], rows)


def profile_points(model: Model, estimate: Estimate, roots: list[float], rows: list[int] | None) -> Floats:
    """For each coefficient, the values at which the signed root of the likelihood ratio equals `roots`."""
    contrasts, units = _unit_contrasts(estimate)
    rows = list(range(len(contrasts))) if rows is None else rows
    ends = [(j, root) for j in rows for root in roots]
    distances = _profiles(
        model, estimate, lambda profile, end: profile.distance(contrasts[end[0]], end[1]), ends, "Intervals"
    )
    _require_converged(model, distances, [j for j, _ in ends], "interval")
    steps = units[rows, None] * distances.reshape(-1, len(roots))
    return estimate.scaling.to_user(estimate.theta)[rows, None] + steps


def curvature_factor(model: Model, estimate: Estimate) -> Floats:
    """What a `Profile` steers by."""
    if model.firth:
        return cholesky_factor(model.objective().information(estimate.theta))[0]
    return estimate.factor


def _unit_contrasts(estimate: Estimate) -> tuple[Floats, Floats]:
    contrasts = coefficient_contrasts(estimate.scaling)
    units = np.abs(contrasts).max(axis=1)
    return contrasts / units[:, None], units


def _profiles(
    model: Model,
    estimate: Estimate,
    compute: Callable[[Profile, Task], float],
    tasks: Sequence[Task],
    label: str,
) -> Floats:
    """Threads take whole tasks, since that scales better than splitting each pass."""
    design = model.design
    with blas_limit(design.k):
        rivals, scout = rival_starts(model, estimate.theta, estimate.factor)
        summit = estimate.theta, estimate.value, curvature_factor(model, estimate), rivals
        steps = 4 if rivals is None or scout else 4 + 12 * len(rivals)
        cycles = steps * len(tasks) * design.n * (design.pass_cost + design.gram_cost)
        threads = max(1, min(model.threads, len(tasks), int(cycles / CYCLES_A_THREAD)))
        model = replace(model, threads=model.threads // threads)

        def make_profile(objective: Objective) -> Profile:
            return Profile(objective, *summit, Profile(scout.objective(), *summit) if scout else None)

        idle = [make_profile(model.objective()) for _ in range(threads)]

        def run(task: Task) -> float:
            profile = idle.pop()
            result = compute(profile, task)
            idle.append(profile)
            return result

        results = np.array(parallel_map(run, tasks, threads, label if cycles > 1e8 else None))
        failed = np.flatnonzero(np.isnan(results)).tolist()
        if failed and (objective := graded_objective(model)):
            graded = make_profile(objective)
            results[failed] = [compute(graded, tasks[task]) for task in failed]
        return results


def _require_converged(model: Model, results: Floats, coefficients: Sequence[int], what: str) -> None:
    failed = np.flatnonzero(np.isnan(results))
    if len(failed):
        raise ConvergenceError(
            f"The profile likelihood {what} of {model.names[coefficients[failed[0]]]!r} did not converge."
        )
