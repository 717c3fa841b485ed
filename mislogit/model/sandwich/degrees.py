"""The degrees of freedom of a sandwich: how steady its estimate of a variance is.

One contrast gets Satterthwaite's count. Several get that of the Wishart matrix with the same total
variance (Tipton and Pustejovsky 2015). Contrasts come in as `effects`: a score times a column of it is
the score's effect on that contrast.
"""

from dataclasses import dataclass

import numpy as np

from mislogit._core import links, products
from mislogit._core.groups import fourth_moments
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats, Indices, Matrix
from mislogit.data.numbers import as_dense
from mislogit.model.model import Model, chunks, select_rows
from mislogit.model.sandwich.clusters import Blocks, Clusters

LIGHT = 0.02  # a cluster with less total leverage than this is corrected by its mean leverage
LEAST_SKETCH_ROWS, SKETCH_ROWS = 64, 1024
SKETCH_PRECISION = 2400  # df times the root of the sample's size: t's 97.5% point is then within about 0.3%


@dataclass(slots=True)
class HeavyClusters:
    """The clusters that are large enough to be treated exactly. The arrays have a value a cluster."""

    clusters: Clusters
    ids: Indices
    factor: Floats  # the inverse of `clusters.root`
    sampling: Floats  # the mean sampling weight
    size: Floats  # the information on a shift of the predictor
    sized_spread: Floats  # `Variability.spread` with each cluster's part times its size


@dataclass(slots=True)
class Variability:
    """The mean and the variance of a sandwich's middle, if the model holds."""

    model: Model
    spread: Floats  # the mean
    fourth: Floats  # each row adds this, times its effect to the fourth power, to the variance
    heavy: HeavyClusters | None = None


def person_moments(model: Model, eta: Floats) -> tuple[Floats, Floats]:
    """The mean of one person's squared score, and its variance over that mean."""
    event, no_event = links.outcomes(model.link, eta)[:2]
    return event * no_event, (event - no_event) ** 2


def row_variability(model: Model, theta: Floats) -> Variability:
    mean, ratio = person_moments(model, model.predictor(theta))
    sampling = 1 if model.problem.sampling is None else model.problem.sampling
    second = model.weights * sampling * mean
    return Variability(model, products.gram(model.sweep(), second), second * sampling**2 * ratio)


def cluster_variability(
    model: Model, eta: Floats, clusters: Clusters, leverage: Floats, factor: Floats, part: bool = False
) -> Variability:
    """A cluster's score is taken as normal, plus the excess kurtosis of its people's.

    A `part` of the clusters always gets `heavy`, since other parts may need its sums.
    """
    information, codes, sampling = clusters.information, clusters.codes, model.problem.sampling
    size, total = clusters.totals(information), clusters.totals(leverage)
    mean, ratio = person_moments(model, eta)
    fourth = information * np.maximum(ratio - 2 * mean, 0)
    if sampling is None:
        scale, second, spread = np.ones(len(size)), information, factor.T @ factor
    else:
        fourth *= sampling**3
        scale = clusters.totals(information * sampling) / np.maximum(size, 1e-300)
        second = information * scale[codes]
        spread = products.gram(model.sweep(), second)
    ids, heavy = (total >= LIGHT).nonzero()[0], None
    if len(ids) < len(total):
        # Cauchy-Schwarz bounds a light cluster's squared variance by a sum over its rows.
        fourth += np.where(total < LIGHT, 2 * total, 0)[codes] * second**2 / np.maximum(leverage, 1e-300)
    if len(ids) or part:
        sized = products.gram(model.sweep(), second * size[codes])
        heavy = HeavyClusters(clusters, ids, factor, scale, size, sized)
    return Variability(model, spread, fourth, heavy)


class HeavyVariance:
    """What heavy clusters add to the variance of each contrast's estimated variance, a batch at a time.

    With `joint`, the contrasts are one block, of which `spread` makes the identity.
    """

    def __init__(self, variability: Variability, effects: Floats, joint: bool = False) -> None:
        assert variability.heavy is not None
        self.heavy, self.joint, self.whitened = variability.heavy, joint, variability.heavy.factor @ effects
        self.effects = effects
        self.total = self._pooled(variability.spread)
        length = np.vecdot(self.whitened.T, self.whitened.T) + 1e-300
        self.length = length.sum(keepdims=True) if joint else length
        self.sums = np.zeros((8, len(self.total)))

    def _pooled(self, matrix: Floats) -> Floats:
        each = quadratic_forms(matrix, self.effects)
        return each.sum(keepdims=True) if self.joint else each

    def add(self, blocks: Blocks) -> None:
        scale, size = self.heavy.sampling[blocks.ids, None], self.heavy.size[blocks.ids]
        own, inflated = blocks.own, blocks.inflated
        if blocks.overlap is None:
            variance = 2 * own * own
        else:
            own, inflated = own.sum(1, keepdims=True), inflated.sum(1, keepdims=True)
            variance = own * own + blocks.overlap[:, None]
        # How far the cluster moves the fit, and so the other residuals: along the contrast, and across.
        # The first is exact if the contrast meets one leverage, and right to first order otherwise.
        along = own * inflated / self.length
        moves = np.array([own, along, np.maximum(inflated - own - along, 0)]) * scale
        self.sums[:3] += size ** np.arange(3)[:, None] @ (variance * scale**2)
        self.sums[3:6] += (moves * moves).sum(1)
        self.sums[6:] += moves[1:].sum(1)

    def result(self, meat: Floats) -> Floats:
        plain, by_size, by_square, squares, along_squares, across_squares, along, across = self.sums
        tiny, others = 1e-300, max(len(self.effects) - 1, 1)
        # Bell and McCaffrey's cross terms, with the moves across the contrast taken as evenly spread.
        ties = 1 + (along**2 - along_squares + (across**2 - across_squares) / others) / (squares + tiny)
        # Variance beyond the model's comes from correlation, and so lies in the large clusters.
        excess = np.maximum(1 - self.total / (self._pooled(meat) + tiny), 0)
        tilt = excess * self.total / (self._pooled(self.heavy.sized_spread) + tiny)
        tilted = (1 - excess) ** 2 * plain + 2 * (1 - excess) * tilt * by_size + tilt**2 * by_square
        # All of that tilt is timid, since the data give `excess`; half of it holds the level in simulations.
        return ties * np.sqrt(plain * np.maximum(plain, tilted))


def quadratic_forms(matrix: Floats, columns: Floats) -> Floats:
    return np.vecdot(matrix.dot(columns).T, columns.T)


def satterthwaite(variability: Variability, effects: Floats, variance: Floats) -> Floats:
    mean = quadratic_forms(variability.spread, effects)
    df, varies = np.full(len(mean), np.inf), variance > 0
    with np.errstate(over="ignore"):
        df[varies] = 2 * mean[varies] * (mean[varies] / variance[varies])
    # A sum of squares of normal scores has at least one, whatever the approximations say.
    return np.maximum(df, 1) if "cluster" in variability.model.problem.labels else df


def coefficient_variance(variability: Variability, effects: Floats) -> Floats:
    """The rows' part of the variance, for exactly k contrasts."""
    return fourth_moments(variability.model.sweep(), variability.fourth, effects)


def each_degrees(variability: Variability, effects: Floats, meat: Floats, fewest: float = 1) -> Floats:
    """For each contrast alone. Past k of them, a weighted sample of the rows stands for all.

    The sample is smaller where the `fewest` that any contrast should have leave t close to the normal.
    """
    k, width = effects.shape
    if width <= k:
        variance = coefficient_variance(variability, np.pad(effects, ((0, 0), (0, k - width))))[:width]
    else:
        size = int(max(LEAST_SKETCH_ROWS, min(SKETCH_ROWS, (SKETCH_PRECISION / fewest) ** 2)))
        variance = _sum_fourth_powers(*_sketch(variability, size), effects)
    return satterthwaite(variability, effects, variance + _heavy_variance(variability, effects, meat, False))


def joint_degrees(variability: Variability, effects: Floats, meat: Floats) -> float:
    count = effects.shape[1]
    if count == 1:
        return float(each_degrees(variability, effects, meat)[0])
    effects = effects @ inverse_factor(cholesky_factor(effects.T @ variability.spread @ effects)[0])
    variance = float(np.sum(_heavy_variance(variability, effects, meat, True)))
    for rows, Z in chunks(variability.model.design, count):
        loads = Z @ effects
        variance += variability.fourth[rows] @ np.einsum("nq,nq->n", loads, loads) ** 2
    return count * (count + 1) / variance if variance > 0 else np.inf


def _heavy_variance(variability: Variability, effects: Floats, meat: Floats, joint: bool) -> Floats | float:
    if variability.heavy is None:
        return 0.0
    variance = HeavyVariance(variability, effects, joint)
    for blocks in variability.heavy.clusters.blocks(variability.heavy.ids, 0, variance.whitened, joint):
        variance.add(blocks)
    return variance.result(meat)


def _sketch(variability: Variability, size: int) -> tuple[Matrix, Floats]:
    """Rows drawn at even steps through their importance, so that the important ones are all kept."""
    model, weights = variability.model, variability.fourth
    if model.design.n <= size:
        return model.design.rows(0, model.design.n), weights
    root = inverse_factor(cholesky_factor(variability.spread)[0])
    importance = weights * products.quadratic(model.sweep(), root) ** 2 + 1e-300
    order = np.argsort(importance)
    chance = importance[order] * (size / importance.sum())
    drawn = (np.diff(np.floor(chance.cumsum() + 0.5), prepend=0) > 0) | (chance >= 1)
    rows = order[drawn]
    return select_rows(model.design, rows).rows(0, len(rows)), weights[rows] / np.minimum(chance[drawn], 1)


def _sum_fourth_powers(Z: Matrix, weights: Floats, effects: Floats) -> Floats:
    """weights @ (Z @ effects)^4, in single precision and in pieces that stay in the cache."""
    rows = as_dense(Z) * weights[:, None] ** 0.25
    row_unit, units = np.abs(rows).max() + 1e-300, np.abs(effects).max(axis=0) + 1e-300
    left, right = (effects / units).T.astype(np.float32), (rows / row_unit).T.astype(np.float32)
    sums, step = np.empty(len(left)), 2**16 // len(rows)
    for start in range(0, len(left), step):
        squares = left[start : start + step] @ right
        sums[start : start + step] = np.vecdot(np.square(squares, out=squares), squares)
    return sums * np.square(np.square(row_unit * units))
