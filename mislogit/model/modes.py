"""The search among the local maxima of Firth's objective."""

from collections.abc import Callable
from typing import Any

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


def dominant_rows(run: Run) -> dict[Any, float]:
    """The rows that dominate a Firth fit, each with its leverage among the predictors alone."""
    assert isinstance(run.newton.objective, Firth)
    model, rows = run.model, run.newton.objective.dominant_rows(DOMINANT_LEVERAGE)
    if not rows:
        return {}
    factor, pivot = cholesky_factor(products.gram(model.sweep(), (model.weights > 0).astype(float)))
    if not pivot:
        return {}
    return dict(zip(rows, products.quadratic(model.sweep(), inverse_factor(factor))[rows], strict=True))


def highest_mode(run: Run, dominant_rows: Callable[[Run], dict[Any, float]] = dominant_rows) -> Run:
    """A converged Firth run, or one that ends higher.

    The penalty rewards keeping an outlying row near even odds, where it has much information, so each
    such row can make a second maximum. Our own search starts again from the fit without it.
    """
    model = run.model
    if model.design.k > MAX_SEARCHED_COLUMNS:
        return run
    tried = set()
    for _ in range(MAX_RELEASES):
        # A row with a leverage of 1 is alone in its level.
        outlying = {
            row: leverage
            for row, leverage in dominant_rows(run).items()
            if DOMINANT_LEVERAGE / 4 < leverage < 1 - 1e-12 and row not in tried
        }
        if not outlying:
            break
        tried.add(row := max(outlying, key=outlying.__getitem__))
        rival = run.again(model, run.again(model.without_row(row), run.newton.theta).newton.theta)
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
