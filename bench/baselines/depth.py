"""The pivot sweeps in plain Python and in NumPy. They take rows in general position."""

from math import atan2, pi
from statistics import median

import numpy as np


def python_depth(X, y, coef):
    """Two predictors: turn a line about each row."""
    rows = [
        (x1, x2, 1 if value > coef[0] + coef[1] * x1 + coef[2] * x2 else -1)
        for (x1, x2), value in zip(X.tolist(), y.tolist(), strict=True)
    ]
    best, others = len(rows), len(rows) - 1
    for p1, p2, _ in rows:
        turns = []
        for x1, x2, sign in rows:
            if x1 != p1:
                angle = atan2(x2 - p2, x1 - p1)
                turns.append((angle, sign) if angle > 0 else (angle + pi, -sign))
        turns.sort()
        cost = low = high = sum(sign > 0 for _, sign in turns)
        for _, sign in turns:
            cost -= sign
            if cost < low:
                low = cost
            elif cost > high:
                high = cost
        best = min(best, low, others - high)
    return best


def numpy_depth(X, y, coef):
    signs = np.sign(y - coef[0] - X @ coef[1:]).astype(int)
    first, second = X.T.copy()
    best = len(y)
    for pivot in range(len(y)):
        across, up = np.delete(first, pivot) - first[pivot], np.delete(second, pivot) - second[pivot]
        turns = (np.delete(signs, pivot) * np.where(up > 0, 1, -1))[np.argsort(across / up)]
        costs = np.count_nonzero(turns > 0) - np.cumsum(turns)
        best = min(best, costs.min(), len(turns) - costs.max())
    return best


def summarize(x, y, depths):
    """The greatest depth, the number of pairs that have it, and their median line."""
    most = max(depths)
    slopes = [(y[j] - y[i]) / (x[j] - x[i]) for i, j in depths[most]]
    intercepts = [y[i] - slope * x[i] for (i, _), slope in zip(depths[most], slopes, strict=True)]
    return most, len(slopes), median(intercepts), median(slopes)


def python_deepest_line(x, y):
    """Turn a line about each row, with a segment tree of the running sums of the residuals' signs."""
    x, y = zip(*sorted(zip(x.tolist(), y.tolist(), strict=True)), strict=True)
    n = len(x)
    leaves = 1 << (n - 1).bit_length()
    tree = [(0, 0, 0)] * (2 * leaves)  # the sum, its least prefix and its greatest

    def set_sign(row, sign):
        node = leaves + row
        tree[node] = sign, min(sign, 0), max(sign, 0)
        while node := node // 2:
            (total, low, high), right = tree[2 * node], tree[2 * node + 1]
            tree[node] = total + right[0], min(low, total + right[1]), max(high, total + right[2])

    best, pairs = 0, []
    for i in range(n):
        for j in range(n):
            set_sign(j, (j > i) - (j < i))
        for _, j in sorted(((y[j] - y[i]) / (x[j] - x[i]), j) for j in range(n) if j != i):
            if j > i:
                set_sign(j, 0)
                total, low, high = tree[1]
                positive = (n - 2 + total) // 2
                depth = 2 + min(positive - total + low, positive - high)
                if depth > best:
                    best, pairs = depth, []
                if depth == best:
                    pairs.append((i, j))
            set_sign(j, 1 if j < i else -1)
    return summarize(x, y, {best: pairs})


def numpy_deepest_line(x, y):
    """Score every pair. Whole numbers may have ties, duplicates and collinear rows."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    may_cut = np.r_[x[1:] != x[:-1], True]
    depths = {}
    for i in range(len(x)):
        partners = np.flatnonzero(x > x[i])
        residuals = np.outer(x[partners] - x[i], y - y[i]) - np.outer(y[partners] - y[i], x - x[i])
        signs = np.sign(residuals).astype(np.int8)
        sums = np.cumsum(signs, axis=1, dtype=np.int32)[:, may_cut]
        low = sums.min(axis=1, initial=0) - (signs > 0).sum(axis=1)
        high = sums.max(axis=1, initial=0) + (signs < 0).sum(axis=1)
        for j, depth in zip(partners.tolist(), (len(x) + np.minimum(low, -high)).tolist(), strict=True):
            depths.setdefault(depth, []).append((i, j))
    return summarize(x, y, depths)
