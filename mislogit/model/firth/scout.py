"""A small stand-in for a tall Firth model, on which to look for further maxima. Our own method.

Only a row that can reach a high leverage can make a maximum, so only those rows are kept. The rest add a
quadratic to the objective, and a few rows with large weights and small entries add the same one. The stand-in
only nominates points: each is then climbed on the model itself.
"""

from dataclasses import replace

import numpy as np

from mislogit._core import links, products
from mislogit._core.dense import DenseDesign
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.data.numbers import as_dense
from mislogit.model.model import CHUNK_ENTRIES, Model, select_rows

REACH = 6  # standard errors of a row's predictor
KEPT_LEVERAGE = 0.07
DOMINANT_IN_BULK = 0.3
MAX_ROUNDS = 4
MAX_PULL = 4  # the score statistic of the other rows, past which they are too far from their quadratic
BULK_WEIGHT = 1e4


def scout_of(model: Model, theta: Floats, factor: Floats) -> Model | None:
    """None unless it has under half of the rows. `factor` is that of the information at `theta`."""
    n, k, y, weights, sweep = model.design.n, model.design.k, model.problem.y, model.weights, model.sweep()
    if n <= 4 * k:
        return None
    eta, variance = model.predictor(theta), products.quadratic(sweep, inverse_factor(factor))
    nearest = np.copysign(np.maximum(np.abs(eta) - REACH * np.sqrt(variance), 0), eta)
    apart = links.terms(model.link, nearest, y, weights)[3] * variance > KEPT_LEVERAGE
    terms = links.terms(model.link, eta, y, weights)
    # Without those rows others may dominate, such as a lesser outlier in the same column.
    for _ in range(MAX_ROUNDS):
        kept = apart.nonzero()[0]
        if not 0 < len(kept) <= min(n // 2 - k, CHUNK_ENTRIES // k):
            return None
        terms[:, kept] = 0
        information = products.gram(sweep, terms[3])
        rest, pivot = cholesky_factor(information + 1e-9 * factor.T @ factor)
        dominant = terms[3] * products.quadratic(sweep, inverse_factor(rest)) > DOMINANT_IN_BULK
        if pivot and not dominant.any():
            break
        apart |= dominant
    else:
        return None
    values, vectors = np.linalg.eigh(information)
    present = values > 1e-12 * values[-1]
    roots, axes = np.sqrt(values[present]), vectors[:, present].T
    pulls = axes @ products.correlate(sweep, terms[1]) / roots
    if pulls @ pulls > MAX_PULL:
        return None
    bulk, shares = _bulk_rows(model.link, roots[:, None] * axes, pulls)
    rows = select_rows(model.design, kept).rows(0, len(kept))
    Z = np.concatenate([as_dense(rows), bulk])
    problem = replace(
        model.problem,
        X=Z,
        y=np.concatenate([y[kept], shares]),
        weight=np.concatenate([weights[kept], np.full(len(bulk), BULK_WEIGHT)]),
        offset=np.concatenate([eta[kept], np.zeros(len(bulk))]) - Z @ theta,
    )
    unscaled = Scaling(False, None, np.zeros(k), np.ones(k))
    return Model(problem, DenseDesign(Z, scaling=unscaled), model.link, firth=True)


def _bulk_rows(link: str, halves: Floats, pulls: Floats) -> tuple[Floats, Floats]:
    """Rows and responses with the information H'H and the score H' pulls, where their predictors are 0."""
    _, (low, high), _, (each, _), _ = links.terms(link, np.zeros(2), np.arange(2.0), np.full(2, BULK_WEIGHT))
    return halves / each**0.5, (pulls * each**0.5 - low) / (high - low)
