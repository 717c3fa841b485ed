"""Gaussian mixtures. Within a component every expectation is an integral in one dimension."""

from functools import partial
from math import inf

import numpy as np
import scipy

from mislogit._core import links
from mislogit._core.callback import Callback
from mislogit._core.linalg import inverse_factor
from mislogit._core.newton import CONVERGED
from mislogit._core.ruud import make_driver
from mislogit._types import Floats, Indices
from mislogit.projection.answer import (
    ROUNDING,
    Answer,
    not_converged,
    proportion,
    require_both_outcomes,
    require_overlap,
    ruud_direction,
)
from mislogit.projection.laws import GaussianMixture
from mislogit.projection.moments import Component, logistic_rule, sandwich
from mislogit.projection.truth import Truth


def project_mixture(truth: Truth, beta: Floats, law: GaussianMixture, keep: Indices) -> Answer:
    used, slopes, mean, cov = law.probs > 0, beta[1:], law.mean, law.cov
    probs, means, roots = law.probs[used], law.means[used], law.roots[used]
    axes = roots @ slopes
    spreads = np.linalg.norm(axes, axis=1)
    axes /= np.where(spreads > 0, spreads, 1)[:, None]
    indices = beta[0] + means @ slopes
    rules = [truth.rule(*pair, inf) for pair in zip(indices, spreads, strict=True)]
    events, moments, entropy = np.array([[part.events, part.moment, part.entropy] for part in rules]).T
    rate = probs @ events
    require_both_outcomes(rate)
    direction, _, unexplained = ruud_direction(cov, slopes, keep)
    if direction.any() and not unexplained:
        ends = np.array([part.extents() for part in rules]).T
        require_overlap((ends[0].min(), ends[1].max()), (ends[2].min(), ends[3].max()))

    # The solver's coordinates have mean 0 and covariance I over the whole mixture.
    to_user = np.eye(len(keep) + 1)
    whiten = to_user[1:, 1:] = np.linalg.inv(np.linalg.cholesky(cov[np.ix_(keep, keep)])).T
    to_user[0, 1:] = -mean[keep] @ whiten
    centres, loadings = np.ones((len(probs), len(to_user))), np.zeros((len(probs), len(to_user), len(mean)))
    centres[:, 1:], loadings[:, 1:] = (means - mean)[:, keep] @ whiten, (roots[:, :, keep] @ whiten).mT
    pulls = np.vecdot(loadings, axes[:, None])
    target = (probs * events) @ centres + (probs * moments) @ pulls

    objective = Callback(partial(_expected_loglik, probs, centres, loadings, target), len(target))
    # One step from the flat curve, held back where that would overshoot.
    start = target / max(rate * (1 - rate), np.linalg.norm(target[1:]) / 2)
    start[0] = scipy.special.logit(rate)
    newton = make_driver(objective, rate)
    if newton.run(start) != CONVERGED:
        raise not_converged()
    theta = newton.theta

    root = inverse_factor(newton.factor())
    effects = root @ (root.T @ to_user.T)
    error, parts = ROUNDING * np.abs(to_user) @ np.abs(theta), []
    for prob, part, centre, loading, axis, pull in zip(
        probs, rules, centres, loadings, axes, pulls, strict=True
    ):
        part.resolve(theta @ centre, theta @ pull)
        error += prob * np.array(part.errors((np.array([centre, pull]) @ effects).T))
        parts.append(Component(prob, inf, centre, loading, axis, part.arrays()))
    sizes = (probs * events) @ (np.abs(centres) + np.abs(loadings).sum(axis=2))
    error += 8 * ROUNDING * sizes @ np.abs(effects)
    coef, divergence = to_user @ theta, -newton.value - probs @ entropy
    eta = proportion(coef[1:], error[1:], direction)
    return Answer(
        "quadrature", coef, error, eta, divergence, to_user @ target, partial(sandwich, parts, theta, to_user)
    )


def _expected_loglik(
    probs: Floats, centres: Floats, loadings: Floats, target: Floats, theta: Floats
) -> tuple[float, Floats, Floats]:
    """With its gradient, and its curvature by Stein's lemma. `target` is E[x Y]."""
    intercepts, slopes = centres @ theta, theta @ loadings
    spreads = np.linalg.norm(slopes, axis=1)
    pulls = np.vecdot(loadings, slopes[:, None]) / np.where(spreads > 0, spreads, 1)[:, None]
    z, weights = logistic_rule(intercepts, spreads)
    eta, weights = intercepts[:, None] + spreads[:, None] * z, probs[:, None] * weights
    # The terms of a response of 0: minus the softplus, minus the fitted probability, and its variance.
    loglik, score, variance = links.terms("logit", eta.ravel(), np.zeros(eta.size), weights.ravel())[:3]
    fitted, variance = -score.reshape(eta.shape), variance.reshape(eta.shape)
    flat, first, second = variance.sum(axis=1), np.vecdot(variance, z), np.vecdot(variance, z * z)
    cross = (centres.T * first) @ pulls
    curvature = (centres.T * flat) @ centres + cross + cross.T + (pulls.T * (second - flat)) @ pulls
    curvature += (loadings * flat[:, None, None] @ loadings.mT).sum(axis=0)
    gradient = target - fitted.sum(axis=1) @ centres - np.vecdot(fitted, z) @ pulls
    return theta @ target + loglik.sum(), gradient, np.ascontiguousarray(curvature)
