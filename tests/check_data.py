"""Data for the tests of resampling and diagnostics."""

import numpy as np
from scipy.special import expit
from simulate import draw


def arithmetic_data():
    """Sixty rows that need no random generator, so that other programs can rebuild them."""
    i = np.arange(1, 61)
    X = np.c_[(37 * i % 61 - 30) / 15, (7 * i**2 % 23 - 11) / 8, i % 3 == 0]
    return X, ((53 * i % 97 + 0.5) / 97 < expit(0.3 + X @ [1, -0.7, 0.5])).astype(float)


def sample(n=300, p=3, seed=0, extra=lambda X: 0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, draw(rng, 0.3 + X[:, 0] - 0.7 * X[:, 1] + extra(X))


def grouped(rows=25, seed=0):
    """Predictors, events and trials, and then the same one person a row."""
    rng = np.random.default_rng(seed)
    X, trials = rng.standard_normal((rows, 2)), rng.integers(0, 25, rows)
    events = rng.binomial(trials, expit(X @ [1, -0.5]))
    y = np.concatenate([np.arange(total) < count for count, total in zip(events, trials, strict=True)])
    return (X, events, trials), (np.repeat(X, trials, axis=0), y)


def with_separating_dummy(X, y, members=4):
    return np.c_[X, np.isin(np.arange(len(y)), np.flatnonzero(y)[:members])]


def with_ones(X):
    return np.c_[np.ones(len(X)), X]
