"""How steeply the probability rises across a boundary. The boundary itself does not say."""

from math import exp, log

import numpy as np
import scipy

from mislogit._core.expected_loss import expected_loss
from mislogit._types import Floats

ON_BOUNDARY = 1e-12
FAR = 6.0  # in log odds
MOST_DISCOUNT = 0.75
OPTIMISM = 1.7  # from simulations of the logistic model with 1 to 10 normal predictors


def logit(share: float) -> float:
    return log(share / (1 - share))


def steepness(scores: Floats, y: Floats, threshold: float, n_predictors: int, n_distinct: int) -> float:
    """The g at which expit(logit(threshold) + g * scores) expects as much misclassification as there is."""
    off = abs(scores) > ON_BOUNDARY
    if not off.all():
        scores, y = scores[off], y[off]
    first = _match_loss(scores, y, threshold, n_predictors, n_distinct, 2)
    # Bad leverage points add to the loss from far away. Choosing rows by score alone biases nothing.
    near = np.minimum(abs(first * scores), abs(logit(threshold) + first * scores)) < FAR
    if near.all():
        return first
    return max(first, _match_loss(scores[near], y[near], threshold, n_predictors, n_distinct, first or 2))


def _match_loss(
    scores: Floats, y: Floats, threshold: float, n_predictors: int, n_distinct: int, guess: float
) -> float:
    below = scores < 0
    missed = np.count_nonzero(below & (y > 0))
    observed = missed / threshold + (len(y) - np.count_nonzero(below) - y.sum() + missed) / (1 - threshold)

    # The boundary was chosen for its low loss, which flatters it by the cube root of the loss. Few distinct
    # rows leave little to choose from.
    expected = observed + n_predictors + 1
    for _ in range(30):
        optimism = min(OPTIMISM * (n_predictors**2 * expected) ** (1 / 3), n_distinct)
        expected, before = observed + max(optimism, n_predictors + 1), expected
        if abs(expected - before) < 1e-13 * expected:
            break
    # At g = 0 the expected loss is the number of rows. Staying below that keeps the boundary in the fit.
    expected = min(expected, observed + MOST_DISCOUNT * (len(scores) - observed))

    if len(scores) <= expected + 1e-9:
        return 0.0
    known: dict[float, float] = {}

    def excess(log_slope: float) -> float:
        """The loss falls about as 1 / g, so this is nearly a straight line."""
        if log_slope not in known:
            known[log_slope] = log((expected_loss(exp(log_slope), scores, threshold) + 1) / (expected + 1))
        return known[log_slope]

    start = log(guess)
    step = 1.5 * excess(start)
    while excess(start) * excess(start + step) > 0:
        start, step = start + step, 2 * step
    return (
        exp(scipy.optimize.brentq(excess, start, start + step, xtol=1e-11, maxiter=2000)) if step else guess
    )
