"""Local likelihood and the density ratio, one point at a time in NumPy."""

from itertools import combinations_with_replacement

import numpy as np
from baselines import logistic
from scipy.spatial.distance import cdist
from scipy.special import expit

KERNELS = {
    "gaussian": lambda r: np.exp(-0.5 * r**2),
    "tricube": lambda r: np.clip(1 - r**3, 0, None) ** 3,
    "box": lambda r: (r <= 1).astype(float),
}


def weights(X, point, bandwidth, kernel="gaussian"):
    return KERNELS[kernel](np.linalg.norm((X - point) / bandwidth, axis=1))


def local_fit(X, y, point, bandwidth, kernel="gaussian", degree=1):
    """The coefficients, and the sandwich standard error of the first."""
    w, U = weights(X, point, bandwidth, kernel), X - point
    products = [a * b for a, b in combinations_with_replacement(U.T, 2)]
    Z = np.column_stack([np.ones(len(X)), *(U.T if degree else []), *(products if degree == 2 else [])])
    coef = logistic.maximise(Z, y, weight=w)[0]
    p = expit(Z @ coef)
    effects = Z @ np.linalg.inv((Z.T * w * p * (1 - p)) @ Z)[0]
    return coef, np.linalg.norm(effects * w * (y - p))


def density_ratio(X, y, point, bandwidths, kernel="gaussian"):
    others, events = (
        weights(X[y == label], point, h, kernel).sum() / np.prod(h * np.ones(X.shape[1]))
        for label, h in enumerate(bandwidths)
    )
    return events / (others + events)


def _class_densities(X, y, points, bandwidths):
    """Gaussian kernel sums of the non-events and the events, for a few points at a time."""
    sums = np.empty((2, len(points)))
    for label, h in enumerate(bandwidths):
        rows, step = X[y == label] / h, max(1, 50_000 // len(X))
        for start in range(0, len(points), step):
            squares = cdist(points[start : start + step] / h, rows, "sqeuclidean")
            sums[label, start : start + step] = np.exp(-0.5 * squares).sum(axis=1) / np.prod(h)
    return sums


def density_ratios(X, y, points, bandwidths):
    others, events = _class_densities(X, y, points, bandwidths)
    return events / (others + events)


def class_bandwidths(X, y, candidates, rows):
    """The pair of candidates with the best leave-one-out likelihood on the first rows."""
    own = np.array([1 - y[:rows], y[:rows]])
    sums = np.array([_class_densities(X, y, X[:rows], (h, h)) - own / np.prod(h) for h in candidates])
    logs = np.log(np.maximum(sums, 1e-300))
    losses = np.logaddexp(0, (1 - 2 * own[1]) * (logs[None, :, 1] - logs[:, None, 0])).sum(axis=2)
    return candidates[list(np.unravel_index(losses.argmin(), losses.shape))]
