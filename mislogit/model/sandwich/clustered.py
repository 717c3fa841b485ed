"""Sandwiches whose units are clusters. The default is Bell and McCaffrey's (2002) CR2."""

from dataclasses import dataclass

import numpy as np

from mislogit._core import links, products
from mislogit._core.hat_blocks import FULL_LEVERAGE
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model
from mislogit.model.sandwich import degrees
from mislogit.model.sandwich.clusters import Clusters, count_clusters
from mislogit.model.sandwich.covariance import LEVERAGE_POWERS, Covariance, small_sample_factor


class ClusterScores:
    """The rows' scores and leverages. Leverage uses the expected information, which is never negative.

    If `model` has only some of the clusters, `factor` is the Cholesky factor of the information in all.
    """

    def __init__(self, model: Model, estimate: Estimate, factor: Floats | None = None) -> None:
        self.model, self.eta, sweep = model, model.predictor(estimate.theta), model.sweep()
        _, scores, _, information, skew = links.terms(model.link, self.eta, model.problem.y, model.weights)
        # The estimate's own factor is from before the last step, and would blur a leverage of 1.
        self.factor = cholesky_factor(products.gram(sweep, information))[0] if factor is None else factor
        root = inverse_factor(self.factor)
        self.leverage = information * products.quadratic(sweep, root)
        if model.firth:
            scores = scores + 0.5 * self.leverage * skew
        self.clusters = Clusters(model, information, scores, root)

    def variability(self, part: bool = False) -> degrees.Variability:
        return degrees.cluster_variability(
            self.model, self.eta, self.clusters, self.leverage, self.factor, part
        )


@dataclass(slots=True)
class ClusterSums:
    """What adds up over clusters."""

    meat: Floats
    alone: list[Floats]  # whitened directions that one cluster determines
    variance: Floats | float = 0.0
    tally: degrees.HeavyVariance | None = None


def cluster_covariance(model: Model, estimate: Estimate, kind: str) -> Covariance:
    rows = ClusterScores(model, estimate)
    variability = rows.variability() if kind == "robust" else None
    sums = cluster_sums(rows, estimate, kind, variability)
    count = 0 if LEVERAGE_POWERS[kind] else count_clusters(model)
    return covariance_from(sums, estimate, kind, rows.factor, count, variability)


def unit_effects(estimate: Estimate) -> Floats:
    root = inverse_factor(estimate.factor)
    effects = root @ estimate.scaling.to_user(root).T
    return effects / np.abs(effects).max(axis=0)  # in the user's units, fourth powers could overflow


def cluster_sums(
    rows: ClusterScores, estimate: Estimate, kind: str, variability: degrees.Variability | None
) -> ClusterSums:
    model, power = rows.model, LEVERAGE_POWERS[kind]
    clusters, k = rows.clusters, model.design.k
    leverage = clusters.totals(rows.leverage)
    # Uncorrected sandwiches need a cluster's own block only to find a leverage of 1.
    heavy = leverage >= (degrees.LIGHT if power else FULL_LEVERAGE)
    meat = np.zeros((k, k))
    if not heavy.all():
        people = clusters.sizes if model.problem.counts is None else clusters.totals(model.problem.counts)
        average = np.where(heavy, 0, leverage / people.clip(1, k))
        meat = clusters.score_products(np.flatnonzero(~heavy), (1 - average) ** -power)

    effects = unit_effects(estimate)
    tally = degrees.HeavyVariance(variability, effects) if variability and variability.heavy else None
    alone = []
    for blocks in clusters.blocks(heavy.nonzero()[0], power, tally.whitened if tally else effects[:, :0]):
        scores = blocks.scores @ rows.factor
        meat += scores.T @ scores
        alone += blocks.alone
        if tally:
            tally.add(blocks)
    variance = degrees.coefficient_variance(variability, effects) if variability else 0.0
    return ClusterSums(meat, alone, variance, tally)


def covariance_from(
    sums: ClusterSums,
    estimate: Estimate,
    kind: str,
    factor: Floats,
    count: int,
    variability: degrees.Variability | None,
) -> Covariance:
    """`count` is that of the clusters, which only the uncorrected kinds use."""
    meat, tally = sums.meat, sums.tally
    if not LEVERAGE_POWERS[kind]:
        meat *= count / (count - 1)
    if kind == "hc1":
        meat *= small_sample_factor(estimate) * (1 - 1 / estimate.total)
    covariance = Covariance(kind, estimate.scaling, inverse_factor(estimate.factor), meat)
    if sums.alone:
        covariance.blind = inverse_factor(factor) @ np.concatenate(sums.alone).T
    if variability:
        variance = np.asarray(sums.variance + (tally.result(meat) if tally else 0))
        covariance.df = degrees.satterthwaite(variability, unit_effects(estimate), variance)
        if covariance.blind is not None:
            covariance.df[np.isnan(covariance.errors())] = np.nan
    return covariance
