"""Projections the plain way: Newton's method on adaptive integrals, or on a grid of weighted rows."""

import math

import numpy as np
from scipy.integrate import quad
from scipy.special import expit, rel_entr


def ruud(response, intercept, spread, breaks=(), tol=1e-10, df=math.inf, correlation=1):
    """The intercept and eta for a normal or Student index. The truth's two moments are integrated only once.

    `correlation` is that of the true index with its regression on the kept predictors.
    """

    def normal(function, points=None):
        total = quad(lambda z: function(z) * math.exp(-0.5 * z * z), -10, 10, points=points, limit=200)[0]
        return total / math.sqrt(2 * math.pi)

    def student(function, points=None):
        total = quad(lambda z: function(z) * (1 + z * z / df) ** (-0.5 * (df + 1)), -math.inf, math.inf)[0]
        return total * math.gamma((df + 1) / 2) / math.gamma(df / 2) / math.sqrt(math.pi * df)

    expect = normal if df == math.inf else student
    points = [z for s in breaks if abs(z := (s - intercept) / spread) < 10] or None
    events = expect(lambda z: response(intercept + spread * z), points)
    moment = correlation * expect(lambda z: z * response(intercept + spread * z), points)
    theta = np.array([math.log(events / (1 - events)), moment / (events * (1 - events))])
    while True:
        a, b = theta.tolist()

        def curve(z, a=a, b=b):
            return 0.5 + 0.5 * math.tanh(0.5 * (a + b * z))

        def slope(z, a=a, b=b):
            return 0.25 - 0.25 * math.tanh(0.5 * (a + b * z)) ** 2

        gap = [expect(curve) - events, expect(lambda z: z * curve(z)) - moment]
        cross = expect(lambda z: z * slope(z))
        step = np.linalg.solve([[expect(slope), cross], [cross, expect(lambda z: z * z * slope(z))]], gap)
        theta -= step
        if np.abs(step).max() < tol:
            return theta[0], theta[1] / (spread * correlation)


def on_rows(X, probs, q):
    """The coefficients, the sandwich, the divergence and the linear projection of a discrete law."""
    Z = np.c_[np.ones(len(X)), X]
    coef = np.zeros(Z.shape[1])
    for _ in range(100):
        p = expit(Z @ coef)
        bread = np.linalg.inv((Z.T * probs * p * (1 - p)) @ Z)
        step = bread @ (Z.T @ (probs * (q - p)))
        coef += step
        if np.abs(step).max() < 1e-12:
            break
    cov = bread @ (Z.T * probs * (q * (1 - q) + (q - p) ** 2)) @ Z @ bread
    divergence = probs @ (rel_entr(q, p) + rel_entr(1 - q, expit(-Z @ coef)))
    return coef, cov, divergence, np.linalg.solve((Z.T * probs) @ Z, Z.T @ (probs * q))


def normal_grid(mean, cov, nodes=40):
    """Rows and probabilities of a Gauss-Hermite product rule."""
    z, w = np.polynomial.hermite_e.hermegauss(nodes)
    index = np.indices([nodes] * len(mean)).reshape(len(mean), -1).T
    return mean + z[index] @ np.linalg.cholesky(cov).T, (w / w.sum())[index].prod(axis=1)


def linear_direction(X, y):
    """The least-squares slopes at unit length, their intercept, and each column's own slope."""
    cov = np.cov(X, y, rowvar=False)
    slopes = np.linalg.solve(cov[:-1, :-1], cov[-1, :-1])
    marginal = cov[-1, :-1] / cov.diagonal()[:-1]
    return slopes / np.linalg.norm(slopes), y.mean() - X.mean(axis=0) @ slopes, marginal
