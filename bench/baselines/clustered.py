"""Clustered sandwiches for the logit, from the n x n hat matrix as the papers write them."""

import numpy as np
from scipy.special import expit


def _whiten(X, coef):
    Z = np.c_[np.ones(len(X)), X]
    mu = expit(Z @ coef)
    sd = np.sqrt(mu * (1 - mu))
    effects = np.linalg.pinv(Z * sd[:, None])
    return mu, sd, effects, np.eye(len(X)) - Z * sd[:, None] @ effects


def _corrected_effects(effects, residual_maker, cluster, power):
    for label in np.unique(cluster):
        rows = np.flatnonzero(cluster == label)
        values, vectors = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
        gain = np.where(values > 1e-9, np.maximum(values, 1e-9) ** (-power / 2), 0)
        yield rows, effects[:, rows] @ (vectors * gain) @ vectors.T


def covariance(X, y, coef, cluster, power=1):
    """CR0, CR2 or CR3, for a power of 0, 1 or 2."""
    mu, sd, effects, maker = _whiten(X, coef)
    pieces = _corrected_effects(effects, maker, cluster, power)
    scores = np.array([piece @ ((y - mu) / sd)[rows] for rows, piece in pieces])
    return scores.T @ scores


def bell_mccaffrey_df(X, coef, cluster):
    _, _, effects, maker = _whiten(X, coef)
    loads = np.array([piece @ maker[rows] for rows, piece in _corrected_effects(effects, maker, cluster, 1)])
    products = np.einsum("gjn,hjn->jgh", loads, loads)
    return np.einsum("jgg->j", products) ** 2 / (products**2).sum((1, 2))
