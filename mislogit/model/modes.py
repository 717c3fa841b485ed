"""The search among the local maxima of Firth's objective."""

from dataclasses import replace

import numpy as np

from mislogit._core import products
from mislogit._core.firth import BRANCHING_LEVERAGE, DOMINANT_LEVERAGE, MAX_SEARCHED_COLUMNS, Firth
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats
from mislogit.model.model import Model
from mislogit.model.solver import Run

MAX_RELEASES = 12
MAX_RIVALS = 16
RIVAL_SPREAD = 4  # standard errors
RIVAL_CYCLES = 4e9  # for all the coefficients' tests and intervals


def highest_mode(run: Run) -> Run:
    """A converged Firth run, or one that ends higher.

    The penalty rewards keeping an outlying row near even odds, where it has much information, so each
    such row can make a second maximum. Our own search starts again from the fit without it.
    """
    model = run.model
    if model.design.k > MAX_SEARCHED_COLUMNS or not _dominant_rows(run):
        return run
    outlying = _outlying_rows(model)
    for _ in range(MAX_RELEASES):
        row = max(_dominant_rows(run), key=outlying.__getitem__, default=None)
        if row is None or not outlying[row]:
            break
        outlying[row] = 0
        weight = model.weights.copy()
        weight[row] = 0
        released = run.again(replace(model, problem=replace(model.problem, weight=weight)), run.newton.theta)
        rival = run.again(model, released.newton.theta)
        if rival.converged and rival.newton.value > run.newton.value + 1e-6:
            run = rival
    return run


def rival_starts(model: Model, theta: Floats, factor: Floats) -> Floats | None:
    """Further starts for the profiles of a Firth fit whose information rests on a few rows.

    With a coefficient held, other rows may take their place, and each choice of rows makes a maximum.
    """
    design = model.design
    if not design.n:  # the rows are on a cluster, where each climb would cost many passes
        return None
    climb_cycles = 30 * design.n * (design.pass_cost + 3 * design.gram_cost)
    count = min(MAX_RIVALS, int(RIVAL_CYCLES / (3 * design.k * climb_cycles)))
    if not model.firth or not count:
        return None
    objective = Firth(model.likelihood())
    objective.at(theta)
    if not objective.dominant_rows(BRANCHING_LEVERAGE):
        return None
    noise = np.random.default_rng(0).standard_normal((count, design.k)) @ inverse_factor(factor).T
    return np.resize([0, 2, 0.5, 1], count)[:, None] * theta + RIVAL_SPREAD * noise


def _dominant_rows(run: Run) -> list[int]:
    assert isinstance(run.newton.objective, Firth)
    return run.newton.objective.dominant_rows(DOMINANT_LEVERAGE)


def _outlying_rows(model: Model) -> Floats:
    """Each row's leverage among the predictors alone; 0 if it is ordinary, or alone in its level."""
    used = (model.weights > 0).astype(float)
    factor, pivot = cholesky_factor(products.gram(model.sweep(), used))
    if not pivot:
        return np.zeros(len(used))
    leverage = products.quadratic(model.sweep(), inverse_factor(factor))
    return np.where((leverage > DOMINANT_LEVERAGE / 4) & (leverage < 1 - 1e-12), leverage, 0)
