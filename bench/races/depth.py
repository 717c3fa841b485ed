"""Regression depth and the deepest line, against the baselines. R's mrfDepth is not raced."""

from functools import partial

import numpy as np
from baselines import depth as baselines
from harness import Race
from simulate import correlated_columns


def linear_data(n, p):
    rng = np.random.default_rng(0)
    X, coef = correlated_columns(rng, n, p), np.ones(p + 1)
    return {"X": X, "y": 1 + X.sum(axis=1) + rng.standard_normal(n), "coef": coef}


def our_depth(data):
    import mislogit as ml

    return lambda: [ml.regression_depth(**data).depth]


def our_line(data):
    import mislogit as ml

    def call():
        result = ml.deepest_regression(data["X"], data["y"])
        return result.max_depth, result.n_tied, *result.coef

    return call


def depth_by(baseline):
    return lambda data: lambda: [baseline(**data)]


def line_by(baseline):
    return lambda data: partial(baseline, data["X"][:, 0], data["y"])


def race(name, n, p, ours, peers, target):
    return Race(f"{name}, {n:,} x {p}", partial(linear_data, n, p), ours, peers, target, tolerance=1e-9)


RACES = [
    race("regression_depth", 10_000, 2, our_depth, {"NumPy sweep": depth_by(baselines.numpy_depth)}, 10),
    race("regression_depth", 3_000, 2, our_depth, {"Python sweep": depth_by(baselines.python_depth)}, 100),
    race(
        "deepest_regression",
        1_000,
        1,
        our_line,
        {
            "Python sweep": line_by(baselines.python_deepest_line),
            "NumPy, all pairs": line_by(baselines.numpy_deepest_line),
        },
        500,
    ),
]
