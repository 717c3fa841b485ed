"""mDYPL's rescaling when a few skewed or binary columns carry much of the signal. Our own method.

The theory takes the linear predictor as Gaussian, and it then is not. What is left of it beside those columns
still is: left out, a row's fitted rest is alpha times its true rest, plus noise. So a small fit of the
response on the dominant columns and that rest shows their slopes, and the true curve that alpha depends on.
"""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from mislogit._core import links, products
from mislogit._core.linalg import inverse_factor
from mislogit._types import Floats, Indices
from mislogit.errors import MislogitError
from mislogit.model.estimate import Estimate, estimate_model, read_estimate
from mislogit.model.model import Model, make_design
from mislogit.theory.constants import HighDimConstants
from mislogit.theory.signal import MAX_SCALE_ERROR

CLEAR_Z = 3.0  # for a column to count as evidence that the predictor is out of shape
LEAST_Z = 2.0  # for it to be taken out with those. mDYPL flattens a column with wild values, and so its z
LEAST_SHARE = 0.03  # of the fitted predictor's variance
MOST_COLUMNS = 12
NOT_NORMAL = 30  # Jarque and Bera's statistic, which has a mean of 2 for a normal column
HARMLESS_SHAPE = 0.25  # the skewness and excess kurtosis that the columns may give the predictor
# Normal noise of variance v in the predictor divides the slopes by about sqrt(1 + FLATTENING v).
FLATTENING = {"logit": 0.346, "probit": 1.0, "cloglog": 0.7}
MOST_FLATTENING = 2.0


@dataclass(slots=True)
class Dominant:
    """The rescaled fit. Its small part is the intercept, if any, and the dominant columns."""

    columns: list[int]  # their positions among the coefficients
    theta: Floats
    constants: HighDimConstants  # for the other slopes
    directions: Floats  # columns: the coefficients that give each column of the small part
    imitation: Floats  # from coefficients to the regression of their predictor on the small part
    small_root: Floats  # of the covariance of that regression
    along: Floats  # columns: the errors in the scale of all coefficients, and of the rest

    def root(self, even: Floats) -> Floats:
        """A root of the covariance of `theta`: the theory's `even` one, with the small part's replaced."""
        small = self.imitation @ even
        return even + self.directions @ (self.small_root @ np.linalg.qr(small.T)[0].T - small)


def find_dominant(
    model: Model, estimate: Estimate, root: Floats, constant: Floats | None, constants: HighDimConstants
) -> Dominant | None:
    """None if no column is dominant. `root` is the inverse of `estimate.factor`."""
    basis = model.scaling.basis
    slopes, half = (estimate.theta, root) if basis is None else (basis @ estimate.theta, basis @ root)
    z = np.abs(slopes) / np.sqrt(constants.lrt_scale * np.vecdot(half, half))
    z[: model.scaling.intercept] = 0
    if not (columns := _misshapen(model, estimate, slopes, z)):
        return None
    directions = np.equal.outer(np.arange(len(root)), columns).astype(float)
    if basis is not None:
        directions = np.linalg.solve(basis, directions)
    if constant is not None:
        directions = np.column_stack([constant, directions])
    try:
        with np.errstate(divide="raise", invalid="raise"):
            return _refit(model, estimate, root, constants, columns, directions)
    except (MislogitError, np.linalg.LinAlgError, FloatingPointError):
        # The columns add up to the constant, or are all there is, or decide the response by themselves.
        return None


def _misshapen(model: Model, estimate: Estimate, slopes: Floats, z: Floats) -> list[int]:
    """The columns that are strong and not normal, if they put the predictor out of shape."""
    if z.max() < CLEAR_Z:
        return []
    mass, sweep = model.weights / estimate.total, model.without_basis().sweep()
    eta = model.predictor(estimate.theta)
    whole, shape = mass @ (eta - mass @ eta) ** 2, 0.0
    found: list[int] = []
    for column in np.argsort(-z)[: min(2 * MOST_COLUMNS, np.count_nonzero(z > LEAST_Z))].tolist():
        part = products.multiply(sweep, slopes * (np.arange(len(slopes)) == column))
        part -= mass @ part
        square = part * part
        variance = mass @ square
        if variance > LEAST_SHARE * whole and len(found) < MOST_COLUMNS:
            skew, excess = mass @ (square * part) / variance**1.5, mass @ (square * square) / variance**2 - 3
            if estimate.total * (skew**2 / 6 + excess**2 / 24) > NOT_NORMAL or excess < -1.5:
                found.append(column)
                share = variance / whole * (z[column] >= CLEAR_Z)
                shape += abs(skew) * share**1.5 + abs(excess) * share**2
    return sorted(found) if shape > HARMLESS_SHAPE else []


def _refit(
    model: Model,
    estimate: Estimate,
    root: Floats,
    constants: HighDimConstants,
    columns: list[int],
    directions: Floats,
) -> Dominant:
    sweep, link, weights, y = model.sweep(), model.link, model.weights, model.problem.y
    shrinkage = constants.shrinkage
    # A pass in a basis costs as much as a Gram matrix, and these need few digits.
    plain, basis = model.without_basis().sweep(), model.scaling.basis
    basis = np.eye(len(root)) if basis is None else basis

    def predictors(coefficients: Floats) -> Floats:
        return np.column_stack([products.multiply(plain, basis @ column) for column in coefficients.T])

    small = predictors(directions)
    cross = np.array([products.correlate(plain, weights * column) for column in small.T]) @ basis
    imitation: Floats = np.asarray(np.linalg.solve(cross @ directions, cross), np.float64)
    rest = estimate.theta - directions @ (imitation @ estimate.theta)
    variance = products.quadratic(sweep, root)
    rest_variance = variance - np.vecdot(small, predictors(root @ (imitation @ root).T))

    # A row with counts stands for its events and its non-events.
    counts = np.array([weights * (1 - y), weights * y])
    event, rows = np.nonzero(counts > 0)
    counts, eta, variance = counts[event, rows], model.predictor(estimate.theta)[rows], variance[rows]
    mass = counts / estimate.total
    score, curvature = _derivatives(link, eta, event, shrinkage)
    kept = np.maximum(1 - variance * curvature, 1e-8)
    left_out = products.multiply(plain, basis @ rest)[rows] - score * rest_variance[rows] / kept
    reach = 4.5 * sqrt(mass @ left_out**2)
    X = np.column_stack([small[rows], left_out.clip(-reach, reach)])
    fitted, fitted_root = _small_fit(model, X, event.astype(float), counts)

    # By Stein's lemma, alpha is the mean of this times the slope of the true curve.
    other = _score_if(link, eta - score * variance / kept, variance / kept, 1 - event, shrinkage)
    stiffness = float(mass @ (curvature * kept))
    pull, spread = mass * np.abs(score - other) / stiffness, mass @ X[:, -1] ** 2

    def measure(point: Floats) -> Floats:
        """1 - 1 / flattening^2, log(alpha flattening), and the log of the dominant part's spread."""
        curve, part = X @ point, X[:, :-1] @ point[:-1]
        seen = pull @ (links.probability(link, curve + 1e-4) - links.probability(link, curve - 1e-4)) / 2e-4
        unexplained = FLATTENING[link] * spread * point[-1] * (1 / seen - point[-1])
        return np.array([unexplained, np.log(seen), np.log(mass @ (part - mass @ part) ** 2) / 2])

    unexplained, log_seen, _ = measure(fitted)
    flattening, seen = min(max(1 - unexplained, MOST_FLATTENING**-2), 1) ** -0.5, np.exp(log_seen)
    theta = flattening * (directions @ fitted[:-1] + rest / seen)
    # The delta method. The rest's slope is a quadratic form in the responses, which doubles its variance.
    changes = [(measure(fitted + step) - measure(fitted - step)) / 2 for step in sqrt(2) * fitted_root.T]
    in_flattening, in_seen, in_part = (np.array(changes) * [flattening**2 / 2, 1, 1]).T
    common = min(in_flattening @ in_flattening + 2 * max(in_flattening @ in_part, 0), MAX_SCALE_ERROR**2)
    errors = np.sqrt([common, min(in_seen @ in_seen, MAX_SCALE_ERROR**2 - common)])
    along = np.column_stack([theta, flattening * rest / seen]) * errors
    curve = X @ fitted
    gamma = sqrt(
        flattening**2 * (mass @ (curve - mass @ curve) ** 2) + (flattening**2 - 1) / FLATTENING[link]
    )
    small_root = flattening * np.linalg.cholesky(fitted_root[:-1] @ fitted_root[:-1].T)
    constants = replace(
        constants,
        alpha=float(seen / flattening),
        sigma=sqrt(mass @ score**2) / stiffness,
        lam=constants.kappa / stiffness,
        gamma=gamma,
    )
    return Dominant(columns, theta, constants, directions, imitation, small_root, along)


def _small_fit(model: Model, X: Floats, y: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Firth's coefficients, since strong columns may separate the data alone, and their covariance's root."""
    problem = replace(model.problem, X=X, y=y, weight=counts, intercept=False)
    small = Model(problem, make_design(X, False), model.link, firth=True)
    estimate = read_estimate(estimate_model(small)[0])
    return estimate.scaling.to_user(estimate.theta), estimate.scaling.to_user(inverse_factor(estimate.factor))


def _derivatives(link: str, eta: Floats, event: Indices, shrinkage: float) -> tuple[Floats, Floats]:
    """One person's score and curvature in mDYPL's objective."""
    _, score, curvature, *_ = links.terms(link, eta, 0.5 + shrinkage * (event - 0.5), np.ones(len(eta)))
    return score, curvature


def _score_if(link: str, left_out: Floats, noise: Floats, event: Indices, shrinkage: float) -> Floats:
    """The score that each person would have after a refit with the outcome `event`."""
    eta = np.zeros(len(left_out))  # Newton's steps do not overshoot from the middle of the curve
    for _ in range(6):
        score, curvature = _derivatives(link, eta, event, shrinkage)
        eta += (left_out + noise * score - eta) / (1 + noise * curvature)
    return score
