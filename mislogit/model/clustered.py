"""Sandwiches whose units are clusters. The default is Bell and McCaffrey's (2002) CR2."""

import numpy as np

from mislogit._core import links, products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats
from mislogit.model import degrees
from mislogit.model.clusters import Clusters, Spectra, count_clusters
from mislogit.model.covariance import LEVERAGE_POWERS, Covariance, small_sample_factor
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model


class ClusterScores:
    """The rows' scores and leverages. Leverage uses the expected information, which is never negative."""

    def __init__(self, model: Model, estimate: Estimate) -> None:
        self.model, self.eta = model, model.predictor(estimate.theta)
        _, scores, _, information, skew = links.terms(model.link, self.eta, model.problem.y, model.weights)
        # The estimate's own factor is from before the last step, and would blur a leverage of 1.
        self.factor = cholesky_factor(products.gram(model.sweep(), information))[0]
        root = inverse_factor(self.factor)
        self.leverage = information * products.quadratic(model.sweep(), root)
        if model.firth:
            scores = scores + 0.5 * self.leverage * skew
        self.clusters = Clusters(model, information, scores, root)

    def variability(self) -> degrees.Variability:
        return degrees.cluster_variability(self.model, self.eta, self.clusters, self.leverage, self.factor)


def cluster_covariance(model: Model, estimate: Estimate, kind: str) -> Covariance:
    rows, root, power = ClusterScores(model, estimate), inverse_factor(estimate.factor), LEVERAGE_POWERS[kind]
    clusters, k = rows.clusters, model.design.k
    leverage = clusters.totals(rows.leverage)
    # Uncorrected sandwiches need eigenvalues only to find a leverage of 1.
    heavy = leverage >= (degrees.LIGHT if power else degrees.FULL)
    people = clusters.sizes if model.problem.counts is None else clusters.totals(model.problem.counts)
    average = np.where(heavy, 0, leverage / people.clip(1, k))
    meat = clusters.score_products(np.flatnonzero(~heavy), (1 - average) ** -power)

    effects = root @ estimate.scaling.to_user(root).T
    effects /= np.abs(effects).max(axis=0)  # in the user's units, fourth powers could overflow
    variability = rows.variability() if kind == "robust" else None
    tally = degrees.HeavyVariance(variability, effects) if variability and variability.heavy else None
    scores, alone = [], []
    for spectra in clusters.spectra(np.flatnonzero(heavy)):
        scores.append(_corrected_scores(spectra, power))
        alone.append(spectra.vectors[spectra.values >= degrees.FULL])
        if tally:
            tally.add(spectra)
        if sum(map(len, scores)) >= k:  # adding them one by one would cost k x k each time
            meat += _squares(scores, rows.factor)
            scores = []
    if scores:
        meat += _squares(scores, rows.factor)

    if not power:
        count = count_clusters(model)
        meat *= count / (count - 1)
    if kind == "hc1":
        meat *= small_sample_factor(estimate) * (1 - 1 / estimate.total)
    covariance = Covariance(kind, estimate.scaling, root, meat)
    if any(map(len, alone)):
        covariance.blind = clusters.root @ np.concatenate(alone).T
    if variability:
        variance = degrees.coefficient_variance(variability, effects) + (tally.result(meat) if tally else 0)
        covariance.df = degrees.satterthwaite(variability, effects, variance)
        if covariance.blind is not None:
            covariance.df[np.isnan(covariance.errors())] = np.nan
    return covariance


def _corrected_scores(spectra: Spectra, power: int) -> Floats:
    """(I - B)^(-power/2) times each score, for the cluster's leverage matrix B, where that exists."""
    if not power:
        return spectra.scores
    full = spectra.values >= degrees.FULL
    rest = np.sqrt(np.where(full, 1, 1 - spectra.values))
    # (rest^-power - 1) / value, without the cancellation at small values
    gain = np.where(full, -1, 1 / (rest * (1 + rest)) if power == 1 else 1 / rest**2)
    loads = gain * (spectra.vectors @ spectra.scores[..., None])[..., 0]
    return spectra.scores + (loads[:, None] @ spectra.vectors)[:, 0]


def _squares(whitened: list[Floats], factor: Floats) -> Floats:
    scores = np.concatenate(whitened) @ factor
    return scores.T @ scores
