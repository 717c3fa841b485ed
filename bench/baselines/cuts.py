"""The cheapest cut in NumPy, with ties, and the estimators that rest on it.

Each row pays `above` if it is above the cut, and `below` otherwise.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

TIE = 1e-11


def residual_costs(X, y, coef):
    residuals = y - coef[0] - X @ coef[1:]
    return residuals >= 0, residuals <= 0


def threshold_costs(x, above, below):
    """The distinct values, and what a cut before each, or after all, costs. Then the same for its reverse."""
    order = np.argsort(x)
    x = x[order]
    last = np.append(x[1:] != x[:-1], True)
    passed = np.append(0, np.cumsum(np.subtract(below, above, dtype=float)[order])[last])
    return x[last], above.sum() + passed, below.sum() - passed


def cheapest_threshold(x, above, below):
    _, rising, falling = threshold_costs(x, above, below)
    return min(rising.min(), falling.min())


def cheapest_line(X, above, below, every=1):
    """Turn a line about one distinct row in `every`. Also returns the least cost with rows on it free."""
    points, point = np.unique(X[:, 0] + 1j * X[:, 1], return_inverse=True)
    above, below = np.bincount(point, above), np.bincount(point, below)
    first, second = points.real / points.real.std(), points.imag / points.imag.std()
    tilted = touching = np.inf
    for pivot in range(0, len(points), every):
        angles = np.arctan2(second - second[pivot], first - first[pivot])
        backward = (angles < 0) | (angles > np.pi - TIE)
        angles = np.where(angles > np.pi - TIE, 0, np.where(backward, angles + np.pi, angles))
        ups, downs = np.where(backward, below, above), np.where(backward, above, below)
        ups[pivot] = downs[pivot] = 0
        order = np.argsort(angles)
        last = np.append(np.diff(angles[order]) > TIE, True)
        ups, downs = np.cumsum(ups[order])[last], np.cumsum(downs[order])[last]
        rising, falling = ups[-1] - ups + downs, downs[-1] - downs + ups
        tilted = min(tilted, min(rising.min(), falling.min()) + min(above[pivot], below[pivot]))
        touching = min(
            touching, (rising - np.diff(downs, prepend=0)).min(), (falling - np.diff(ups, prepend=0)).min()
        )
    return tilted, touching


def cheapest_projection(X, above, below, directions):
    """An upper bound, from random directions in whitened coordinates."""
    Z = X @ np.linalg.inv(np.linalg.qr(X - X.mean(axis=0), "r"))
    normals = np.random.default_rng(0).standard_normal((directions, X.shape[1]))
    return min(cheapest_threshold(Z @ normal, above, below) for normal in normals)


def overlap_on_a_line(x, y):
    """The counts of rows to remove for complete separation and for any, and then those rows."""
    values, rising, falling = threshold_costs(x, 1 - y, y)
    ends = np.append(-np.inf, values)
    reverse, best = np.divmod(np.argmin([rising, falling]), len(ends))
    complete = np.flatnonzero((x > ends[best]) == (y == reverse))
    events = (np.diff(rising) + np.diff(np.searchsorted(np.sort(x), ends, "right"))) / 2
    reverse, best = np.divmod(np.argmin([rising[1:] - events, falling[:-1] - events]), len(values))
    overlap = np.flatnonzero(((x > values[best]) == (y == reverse)) & (x != values[best]))
    return len(complete), len(overlap), complete, overlap


def class_costs(y):
    return (1 - y) * y.mean(), y * (1 - y.mean())


def matched_slope(scores, y):
    """The slope across a boundary at which the model expects the loss that is seen."""
    share, side = y.mean(), np.where(scores < 0, 1, -1)
    cost = np.where(scores < 0, 1 / share, 1 / (1 - share))
    seen = min(cost @ ((scores < 0) == y) + 2, 0.99 * np.count_nonzero(scores))
    return brentq(lambda g: cost @ expit(side * (logit(share) + g * scores)) - seen, 0, 1e4 / scores.std())


def deepest_threshold(x, y):
    """The least loss of a boundary on one predictor, and the logistic curve through it."""
    values, rising, falling = threshold_costs(x, *class_costs(y))
    sign, losses = (1, rising[1:-1]) if rising[1:-1].min() <= falling[1:-1].min() else (-1, falling[1:-1])
    best = np.flatnonzero(losses <= losses.min() + 1e-9)
    boundary = np.median(values[best] + values[best + 1]) / 2
    scores = sign * (x - boundary)
    slope = matched_slope(scores, y)
    if not (near := np.abs(slope * scores) < 6).all():
        slope = max(slope, matched_slope(scores[near], y[near]))
    slope *= sign
    misclassified = np.flatnonzero((scores > 0) != y)
    return losses.min(), logit(y.mean()) - slope * boundary, slope, misclassified


def medsweep(X, y):
    """The sweeps of Van Aelst, Rousseeuw, Hubert and Struyf (2002), without their last move onto rows."""

    def slope(values, column):
        run = column - np.median(column)
        used = np.abs(run) > 1e-9
        return np.median((values - np.median(values))[used] / run[used])

    swept, residual = X.T / X.std(axis=0)[:, None], y / y.std()
    for j, column in enumerate(swept):
        for earlier in swept[:j]:
            column -= slope(column, earlier) * earlier
    for _ in range(100):
        largest = 0
        for column in swept:
            step = slope(residual, column)
            residual, largest = residual - step * column, max(largest, abs(step))
        if largest <= 1e-9:
            break
    fitted = y - y.std() * (residual - np.median(residual))
    return np.linalg.lstsq(np.c_[np.ones(len(y)), X], fitted)[0]
