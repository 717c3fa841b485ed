"""Local likelihood and the density ratio, one point at a time in NumPy."""

from itertools import combinations_with_replacement

import numpy as np
from baselines import logistic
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
