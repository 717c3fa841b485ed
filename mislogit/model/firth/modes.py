"""The search among the local maxima of Firth's objective."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mislogit._core import products
from mislogit._core.firth import (
    BRANCHING_LEVERAGE,
    DOMINANT_LEVERAGE,
    HEAVY_LEVERAGE,
    MAX_SEARCHED_COLUMNS,
    Firth,
)
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.profile import Profile
from mislogit._types import Floats
from mislogit.model.firth.scout import scout_of
from mislogit.model.model import Model
from mislogit.model.solver import Run

MAX_RELEASES = 12
MAX_ROUNDS = 18  # releases and scatterings
MAX_RIVALS = 16
MAX_RIVALLED_COLUMNS = 100  # past this, not even a scout is affordable
SEARCH_SPREAD, RIVAL_SPREAD = 12, 4  # standard errors
SEARCH_CYCLES = 1e8  # for one scattering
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
    choice of such rows can make a maximum. Our own search starts again from the fit without each of them,
    and from points scattered round the best maximum so far.
    """
    model = run.model
    if model.design.k > MAX_SEARCHED_COLUMNS:
        return run
    tried: set[Any] = set()
    searched = None
    for _ in range(MAX_ROUNDS):
        # A row with a leverage of 1 is alone in its level.
        outlying = {
            row: leverage
            for row, leverage in dominant_rows(run).items()
            if DOMINANT_LEVERAGE / 4 < leverage < 1 - 1e-12 and row not in tried
        }
        if outlying and len(tried) < MAX_RELEASES:
            tried.add(row := max(outlying, key=outlying.__getitem__))
            run = _higher(run, run.again(model.without_row(row), run.newton.theta).newton.theta)
        elif run is not searched and (tried or _has_heavy_row(run)):
            searched = run
            for start in _scattered_starts(run):
                run = _higher(run, start)
        else:
            break
    return run


def rival_starts(model: Model, theta: Floats, factor: Floats) -> tuple[Floats | None, Model | None]:
    """Further starts for the profiles of a Firth fit that rests on a few rows, and any scout to try them on.

    With a coefficient held, other rows may take their place, and each choice of rows makes a maximum.
    """
    design = model.design
    if not model.firth or not design.n or design.k > MAX_RIVALLED_COLUMNS:
        return None, None
    objective = Firth(model.likelihood())
    objective.at(theta)
    if not objective.dominant_rows(BRANCHING_LEVERAGE):
        return None, None
    scout = scout_of(model, theta, factor)
    count = _affordable_starts(scout or model, RIVAL_CYCLES / (3 * design.k))
    return (_scatter(theta, factor, count, RIVAL_SPREAD), scout) if count else (None, None)


def _has_heavy_row(run: Run) -> bool:
    """Other than one that is alone in its level."""
    objective = run.newton.objective
    if not isinstance(objective, Firth) or not (heavy := objective.dominant_rows(HEAVY_LEVERAGE)):
        return False
    return len(heavy) > len(objective.dominant_rows(1 - 1e-9))


def _scattered_starts(run: Run) -> list[Floats]:
    """Points round a run's maximum, or the other maxima to which they lead on its scout."""
    model, theta, objective = run.model, run.newton.theta, run.newton.objective
    if not model.design.n:  # the rows are on a cluster, where each climb would cost many passes
        return []
    assert isinstance(objective, Firth)
    factor = objective.fisher_factor()
    scout = scout_of(model, theta, factor)
    starts = _scatter(theta, factor, _affordable_starts(scout or model, SEARCH_CYCLES), SEARCH_SPREAD)
    if scout is None:
        return list(starts)
    return list(Profile(scout.objective(), theta, 0.0, factor, starts).other_maxima())


def _higher(run: Run, start: Floats) -> Run:
    rival = run.again(run.model, start)
    return rival if rival.converged and rival.newton.value > run.newton.value + 1e-6 else run


def _affordable_starts(model: Model, cycles: float) -> int:
    design = model.design
    step = design.n * (design.pass_cost + 3 * design.gram_cost) + design.k**3
    return min(MAX_RIVALS, int(cycles / (30 * step)))


def _scatter(theta: Floats, factor: Floats, count: int, spread: float) -> Floats:
    """Seeded, so that a fit repeats exactly. `factor` is that of the information at `theta`."""
    noise = np.random.default_rng(0).standard_normal((count, len(theta))) @ inverse_factor(factor).T
    return np.resize([0, 2, 0.5, 1], count)[:, None] * theta + spread * noise
