"""The observed rate of events as a smooth function of the predicted probability."""

from typing import NamedTuple

import numpy as np
import scipy

from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.errors import InputError
from mislogit.runtime.threads import count_threads
from mislogit.smoothing.bandwidth import local_bandwidth
from mislogit.smoothing.local import LocalFit, polynomial_terms
from mislogit.smoothing.sample import merge

POINTS = 60
CELLS = 1000
NARROWEST = 0.15  # of the spread of the log odds
SCARCE = 10  # events
CERTAIN = 1e-6  # a prediction of 0 or 1 has no log odds


class Calibration(NamedTuple):
    predicted: Floats
    observed: Floats
    band: Floats | None  # None under clusters or sampling weights, which the local fit's errors ignore


def calibration_curve(problem: Problem, predicted: Floats, level: float) -> Calibration:
    """A local linear fit of the problem's response on the log odds of `predicted`."""
    log_odds = scipy.special.logit(predicted.clip(CERTAIN, 1 - CERTAIN))
    weight = np.ones(len(log_odds)) if problem.weight is None else problem.weight
    if np.ptp(log_odds[weight > 0]) < 1e-9:
        raise InputError("Every row has the same predicted probability, so there is no calibration curve.")
    # Pooling near neighbours changes nothing that can be seen, and makes a million rows cheap.
    cell = ((log_odds - log_odds.min()) * (CELLS / np.ptp(log_odds))).astype(np.intp)
    counts, sums, events = (np.bincount(cell, weight * values) for values in (1, log_odds, problem.y))
    used = counts > 0
    sizes = counts[used].astype(float)
    centres = (sums[used] / sizes)[None]
    sample = merge(centres, sizes, np.minimum(events[used] / sizes, 1), np.ptp(centres, axis=1))
    # The points are predictions that occur, short of the last few people, who could show only noise.
    people = sample.counts.cumsum()
    tail = min(max(10, 0.005 * people[-1]), 0.05 * people[-1])
    seen = sample.columns[0][(people > tail) & (people - sample.counts < people[-1] - tail)]
    low, high = scipy.special.expit(seen[[0, -1]])
    even = scipy.special.logit(np.linspace(low, high, POINTS))
    places = np.r_[np.searchsorted(seen, even), np.linspace(0, len(seen) - 1, POINTS).astype(np.intp)]
    at = seen[np.unique(places.clip(max=len(seen) - 1))]
    widths = local_bandwidth(sample, "gaussian", polynomial_terms(1, 1), count_threads(None), None)
    # A very wide local fit is the logistic fit itself, which lies on the diagonal whatever the data are.
    # A very narrow one, which a model of factors invites, zigzags from one group's rate to the next.
    widths = widths.clip(NARROWEST * sample.spread(), sample.spread())
    local = LocalFit(at[:, None], widths, "gaussian", sample, ArrayEncoding(1), problem.event, None, False, 1)
    if problem.sampling is not None or "cluster" in problem.labels:
        return Calibration(scipy.special.expit(at), local.prob, None)
    distance, events = (centres - at[:, None]) / widths, np.minimum(events[used], sizes)
    lower, upper = local.conf_int(level).T
    lower = np.maximum(lower, 1 - _highest_rate(-distance, sizes - events, sizes, level))
    upper = np.minimum(upper, _highest_rate(distance, events, sizes, level))
    band = np.column_stack([np.minimum(lower, local.prob), np.maximum(upper, local.prob)])
    return Calibration(scipy.special.expit(at), local.prob, band)


def _highest_rate(distance: Floats, events: Floats, sizes: Floats, level: float) -> Floats:
    """Clopper and Pearson's bound from the next bandwidth of people, where events are scarce; otherwise 1.

    With no events nearby, a Wald band reaches 1 however many people there are. This bound holds unless the
    rate falls as the prediction rises.
    """
    ahead = (distance >= 0) & (distance <= 1)
    seen, people = ahead @ events, ahead @ sizes
    bounds = np.ones(len(distance))
    scarce = (seen < SCARCE) & (2 * seen < people)
    bounds[scarce] = scipy.special.betaincinv(seen[scarce] + 1, (people - seen)[scarce], (1 + level) / 2)
    return bounds
