"""How far many predictors inflate a fit, estimated from its leave-one-out predictors."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from mislogit._core import products
from mislogit._core.leftout import left_out_moments
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats
from mislogit.model.dominant import Dominant, find_dominant
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model
from mislogit.model.sandwich.covariance import Covariance
from mislogit.theory.constants import HighDimConstants
from mislogit.theory.signal import from_covariance, from_spread, scale_error

MANY_SLOPES = 20
LARGE_RATIO = 0.05
HARMLESS_BIAS = 0.4  # in standard errors: a 95% interval still covers 93% of the time


@dataclass(slots=True)
class Rescaling:
    """The map from a fit's coefficients to unbiased ones: `theta / alpha + shift`."""

    constants: HighDimConstants
    shift: Floats  # for the intercept, which is not inflated by quite the same factor, and for an offset
    dominant: Dominant | None = None  # columns that `shift` gives estimates of their own

    def apply(self, theta: Floats) -> Floats:
        return theta / self.constants.alpha + self.shift


def is_many(slopes: int, people: float) -> bool:
    return slopes >= MANY_SLOPES and slopes >= LARGE_RATIO * people * (1 - 1e-12)


def has_many_predictors(estimate: Estimate) -> bool:
    return is_many(estimate.scaling.slopes, estimate.total)


def find_rescaling(
    model: Model,
    estimate: Estimate,
    root: Floats | None = None,
    shrinkage: float = 1.0,
    cautious: bool = False,
) -> Rescaling | None:
    """For the MLE or, with `shrinkage`, mDYPL. None if the equations have no root, or do not apply.

    `root` is the inverse of `estimate.factor`. A row with counts stands for its people. Sampling weights
    and offsets are outside the theory, and enter as they do in the first-order bias. A `cautious` caller also
    gets None where one factor for all slopes would do more harm than good.
    """
    if model.link == "cauchit":  # its likelihood is not concave
        return None
    problem, sweep, weights = model.problem, model.sweep(), model.weights
    root = inverse_factor(estimate.factor) if root is None else root
    eta, variance = model.predictor(estimate.theta), products.quadratic(sweep, root)
    if problem.weight is not None:
        variance *= np.minimum(weights, 1 if problem.sampling is None else problem.sampling)

    constant = _constant_vector(model)
    spread, centre, covariance, leverage = left_out_moments(
        model.link, eta, variance, problem.y, weights, estimate.total, shrinkage, constant is not None
    )
    kappa = (len(root) - (constant is not None)) / estimate.total
    if problem.sampling is not None:
        kappa *= leverage * estimate.total / len(root)
    if not 0 < kappa < 1:
        return None
    if shrinkage == 1:
        constants = from_spread(model.link, kappa, spread, None if constant is None else centre)
    else:
        share = None if constant is None else estimate.events / estimate.total
        constants = from_covariance(model.link, kappa, shrinkage, covariance, share)
    if constants is None:
        return None
    if shrinkage < 1 and (dominant := find_dominant(model, estimate, root, constant, constants)):
        constants = dominant.constants
        return Rescaling(constants, dominant.theta - estimate.theta / constants.alpha, dominant)
    shift = np.zeros(len(root))
    if constant is not None:
        shift += (constants.intercept - constants.fitted_intercept / constants.alpha) * constant
    rescaling = Rescaling(constants, shift)
    if problem.offset is not None:
        rescaling = _beside_offset(model, rescaling, problem.offset)
    if cautious and _is_uneven(model, estimate, root, variance, rescaling.constants.alpha):
        return None
    return rescaling


def _beside_offset(model: Model, rescaling: Rescaling, offset: Floats) -> Rescaling:
    """The columns inflate as much of an offset as they can imitate. The rest of it holds the scale down.

    In simulations it does so by its share of the signal's variance.
    """
    constants, weights = rescaling.constants, model.weights
    imitation = _regress(model, design_root(model), weights, offset)
    rest = offset - products.multiply(model.sweep(), imitation)
    held, signal = float(np.average(rest * rest, weights=weights)), (constants.alpha * constants.gamma) ** 2
    free = max(0.0, 1 - held / max(signal, 1e-6))
    alpha = 1 + free * (constants.alpha - 1)
    return Rescaling(replace(constants, alpha=alpha), free * rescaling.shift + (1 / alpha - 1) * imitation)


def _is_uneven(model: Model, estimate: Estimate, root: Floats, variance: Floats, alpha: float) -> bool:
    """Whether the worst slope would be more biased after rescaling than before, by first-order theory.

    That happens if the many columns lie in some rows, and a strong effect is estimated from the others.
    """
    terms, to_user = model.row_terms(estimate.theta), model.scaling.to_user
    typical = terms.expected.dot(variance) / terms.expected.sum()
    bias, even_bias = (_regress(model, root, terms.expected, -terms.skew * v) for v in (variance, typical))
    # In units that make the even bias the one that rescaling takes off.
    whitened = estimate.factor.dot(estimate.theta)
    unit = (1 - 1 / alpha) * whitened.dot(whitened) / (whitened.dot(estimate.factor.dot(even_bias)) + 1e-300)
    errors, first = np.linalg.norm(to_user(root), axis=1) + 1e-300, model.scaling.intercept
    before, after = (np.abs(unit * to_user(b) / errors)[first:].max() for b in (bias, bias - even_bias))
    return bool(after > max(before, HARMLESS_BIAS))


def _regress(model: Model, root: Floats, curvature: Floats, values: Floats | float) -> Floats:
    return root.dot(products.correlate(model.sweep(), curvature * values).dot(root))


def _constant_vector(model: Model) -> Floats | None:
    """The coefficients that add 1 to every predictor. The user's own columns may hold the intercept."""
    if model.scaling.intercept:
        vector = np.zeros(model.design.k)
        vector[0] = 1 if model.scaling.basis is None else 1 / model.scaling.basis[0, 0]
        return vector
    vector = _regress(model, design_root(model), model.weights, 1.0)
    gaps = (products.multiply(model.sweep(), vector) - 1)[model.weights > 0]
    return vector if np.abs(gaps).max() < 1e-4 else None


def resized(model: Model, estimate: Estimate, rescaling: Rescaling) -> Floats:
    """Coefficients to simulate from. Even unbiased ones make too strong a signal, by their own noise."""
    theta, constants, weights = rescaling.apply(estimate.theta), rescaling.constants, model.weights
    constant = _constant_vector(model)
    eta = products.multiply(model.sweep(), theta)
    centre = 0.0 if constant is None else np.average(eta, weights=weights)
    noise = constants.kappa * (1 - constants.kappa) * (constants.sigma / constants.alpha) ** 2
    share = sqrt(1 - noise / max(np.average((eta - centre) ** 2, weights=weights), noise))
    return share * theta + (0.0 if constant is None else (1 - share) * centre * constant)


def design_root(model: Model) -> Floats:
    """The inverse of the Cholesky factor of Z'Z, with each person counted once."""
    return inverse_factor(cholesky_factor(products.gram(model.sweep(), model.weights))[0])


def limit_covariance(model: Model, estimate: Estimate, rescaling: Rescaling, unit: float = 1.0) -> Covariance:
    """The covariance of `estimate.theta / unit` that the theory implies (Zhao, Sur and Candès 2022).

    For Gaussian predictors, theirs is the limit of `lrt_scale` times the inverse information. That form
    also follows other predictors, and has the variance along the signal that the theory leaves out. mDYPL's
    information is nearly the same in every row, and has not, so our own term for that is added.
    """
    constants, n = rescaling.constants, estimate.total
    if constants.shrinkage == 1:
        root = inverse_factor(estimate.factor, model.threads)
        return Covariance("highdim", estimate.scaling, root * (sqrt(constants.lrt_scale) / unit))
    root = design_root(model) * (constants.sigma * sqrt(1 - constants.kappa) / unit)
    if dominant := rescaling.dominant:
        scale = constants.alpha / unit
        root = scale * dominant.root(root / scale)
        return Covariance("highdim", estimate.scaling, root, along=scale * dominant.along)
    error = constants.alpha / unit * scale_error(constants, estimate.events / n, n)
    return Covariance("highdim", estimate.scaling, root, along=rescaling.apply(estimate.theta) * error)
