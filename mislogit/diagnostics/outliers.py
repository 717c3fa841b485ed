"""Rows that move the estimate far, and whose outcomes the other rows make implausible.

Our own rule. Some rows are influential in any small data set, so influence alone would raise false alarms.
The most influential rows are left out one after another, with exact refits, since a wild row pulls the fit
toward itself and so hides its own residual. A set counts if the gain in likelihood survives a Bonferroni
bound over all sets of its size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from mislogit._core.links import probability
from mislogit._core.replicates import FINITE, SEPARATED
from mislogit._types import Floats, Indices
from mislogit.effects.influence import Influence
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model
from mislogit.resampling.refits import make_refitter

MAX_ROWS = 10
LEAST_CANDIDATE = 0.4  # one-step moves, in standard errors
LEAST_MOVE = 1.0


@dataclass(slots=True)
class Outliers:
    rows: Indices
    move: float  # without them, of the combination of coefficients that moves most, in standard errors
    pvalue: float


def find_outliers(model: Model, estimate: Estimate, influence: Influence, level: float) -> Outliers | None:
    """`estimate` is the maximum of the model's objective. The rows found are positions in the user's data."""
    problem, n = model.problem, model.design.n
    # Frequency weights count copies of a row, and one copy is left out.
    copies = 1.0 if problem.counts is None else problem.counts
    if problem.trials is not None:
        copies = copies / np.maximum(problem.trials, 1)
    share = np.broadcast_to(1 / np.maximum(copies, 1), n)
    total = float(np.sum(copies)) if np.ndim(copies) else n
    sets = [
        found
        for rows, pool in _candidates(influence, share, model.design.k, total)
        for found in _leave_out(model, estimate, rows, share, pool)
        if found.pvalue < level
    ]
    best = min(sets, key=lambda found: found.pvalue, default=None)
    return best and replace(best, rows=np.sort(influence.rows[best.rows]))


def _leave_out(
    model: Model, estimate: Estimate, rows: Indices, share: Floats, pool: float
) -> Iterator[Outliers]:
    """The first of these rows, then the first two, and so on, where leaving them out moves the estimate."""
    problem, weight, saturated = model.problem, model.weights.copy(), 0.0
    refitter = make_refitter(model, estimate)
    rest = replace(model, problem=replace(problem, weight=weight)).likelihood()  # reads `weight` in place
    for count, row in enumerate(rows, 1):
        removed, y = weight[row] * share[row], problem.y[row]
        weight[row] -= removed
        saturated -= removed * (scipy.special.entr(y) + scipy.special.entr(1 - y))
        (theta,), (status,) = refitter.run(weights=weight[None])
        if status not in (FINITE, SEPARATED):
            break
        if (move := float(np.linalg.norm(estimate.factor @ (theta - estimate.theta)))) < LEAST_MOVE:
            continue
        # The likelihood ratio for giving each of these rows a coefficient of its own.
        gain = max(0.0, rest.at(theta)[0] + saturated - estimate.loglik)
        if problem.sampling is not None:
            gain /= max(1, problem.sampling[rows[:count]].mean())
        yield Outliers(rows[:count], move, _bonferroni(model, theta, pool, count, gain))


def _candidates(influence: Influence, share: Floats, k: int, total: float) -> Iterator[tuple[Indices, float]]:
    """Lists of rows to leave out in turn, each with the number of rows that could have come in it."""
    leverage = influence.leverage
    moves = np.sqrt(k * influence.cooks_distance) * share * (1 - leverage)
    moves /= np.maximum(1 - share * leverage, 1e-9)
    # Wild rows that agree hide each other's moves, but not their leverage, which few rows can have.
    for values, least, pool in (
        (moves, LEAST_CANDIDATE, total),
        (share * leverage, max(0.5 / MAX_ROWS, 5 * k / total), min(total, 3 * MAX_ROWS)),
    ):
        rows = np.flatnonzero((values > least) & ~np.isnan(moves))
        if len(rows):
            yield (
                rows[np.argsort(-values[rows], kind="stable")[: int(np.clip(total / 10, 1, MAX_ROWS))]],
                pool,
            )


def _bonferroni(model: Model, theta: Floats, pool: float, count: int, gain: float) -> float:
    """About the most that the chance can be that some `count` of `pool` rows gain this much."""
    sets = scipy.special.binom(pool, count)
    if model.problem.trials is not None and model.problem.trials.max() > 1:
        return float(sets * max(np.exp(-gain), scipy.special.chdtrc(count, 2 * gain)))
    limit = np.exp(-gain)
    if count > 1:
        return float(sets * limit)
    # One outcome can be this improbable only in a row whose probability is as extreme.
    chance = probability(model.link, model.predictor(theta))
    rarer = np.minimum(chance, 1 - chance)
    return float(limit + (model.weights * rarer)[rarer <= limit].sum())
