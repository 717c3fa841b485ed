"""Rows that move the estimate far, and whose outcomes the other rows make implausible.

Our own rule. Some rows are influential in any small data set, so influence alone would raise false alarms.
The most influential rows are left out one after another, with exact refits, since a wild row pulls the fit
toward itself and so hides its own residual. A set counts if the gain in likelihood survives a Bonferroni
bound over all sets of its size.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from mislogit._core import links, products
from mislogit._core.linalg import inverse_factor
from mislogit._core.replicates import FINITE, SEPARATED
from mislogit._types import Floats, Indices
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model
from mislogit.resampling.draws import make_refitter

MAX_ROWS = 10
LEAST_CANDIDATE = 0.4  # one-step moves, in standard errors
LEAST_MOVE = 1.0


@dataclass(slots=True)
class Outliers:
    rows: Indices  # in the user's data
    move: float  # without them, of the combination of coefficients that moves most, in standard errors
    pvalue: float


def find_outliers(model: Model, estimate: Estimate, level: float) -> Outliers | None:
    """`estimate` is the maximum of the model's objective."""
    problem, weight = model.problem, model.weights
    person = np.minimum(weight, 1 if problem.sampling is None else problem.sampling)
    rows, outcomes = _candidates(model, estimate, person)
    if not len(rows):
        return None
    refitter = make_refitter(model, estimate)
    events, weight = weight * problem.y, weight.copy()
    best: Outliers | None = None
    for count, (row, outcome) in enumerate(zip(rows, outcomes, strict=True), 1):
        weight[row] -= person[row]
        events[row] -= person[row] * outcome
        y = np.clip(events / np.maximum(weight, 1e-300), 0, 1)
        (theta,), (status,) = refitter.run(y[None], weight[None])
        if status not in (FINITE, SEPARATED):
            break
        eta = model.predictor(theta)
        rest = replace(model, problem=replace(problem, y=y, weight=weight), firth=False)
        # The likelihood ratio for giving each of these people a coefficient of their own.
        gain = (rest.likelihood().at(theta)[0] - estimate.loglik) / max(1, person[rows[:count]].max())
        pvalue = _bonferroni(model, eta, estimate.total, count, gain)
        move = float(np.linalg.norm(estimate.factor @ (theta - estimate.theta)))
        if move >= LEAST_MOVE and pvalue < (level if best is None else best.pvalue):
            found = np.unique(rows[:count])
            best = Outliers(found if problem.kept_rows is None else problem.kept_rows[found], move, pvalue)
    return best


def _candidates(model: Model, estimate: Estimate, person: Floats) -> tuple[Indices, Floats]:
    """The rows and outcomes of the people whose removal moves the estimate most, by one Newton step."""
    y = model.problem.y
    variance = products.quadratic(model.sweep(), inverse_factor(estimate.factor))
    score1, score0, observed1, observed0 = links.outcomes(model.link, model.predictor(estimate.theta))
    reach = person * np.sqrt(variance)
    variance *= person
    moves = np.r_[
        (y < 1) * reach * score0 / np.maximum(1 - observed0 * variance, 1e-3),
        (y > 0) * reach * score1 / np.maximum(1 - observed1 * variance, 1e-3),
    ]
    cells = np.flatnonzero(moves > LEAST_CANDIDATE)
    outcomes, rows = np.divmod(cells[np.argsort(-moves[cells], kind="stable")[:MAX_ROWS]], len(y))
    return rows, outcomes.astype(float)


def _bonferroni(model: Model, eta: Floats, people: float, count: int, gain: float) -> float:
    """A bound on the chance that some `count` people have outcomes with a probability below exp(-gain)."""
    if count > 1:
        log_sets = -np.log(people + 1) - scipy.special.betaln(max(people - count, 0) + 1, count + 1)
        return float(np.exp(min(0, log_sets - gain)))
    chance, limit = links.probability(model.link, eta), np.exp(-max(gain, 0))
    rarer = np.minimum(chance, 1 - chance)
    return float(limit + (model.weights * rarer)[rarer <= limit].sum())
