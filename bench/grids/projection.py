"""The two functions of projections that take a table."""

import numpy as np
from baselines import projection as baselines
from harness import Grid
from inputs import INPUTS
from scipy.special import ndtr

SIZES = (300, 6), (5_000, 20), (50_000, 20)


def with_truth(data):
    X = data["X"]
    slopes = np.random.default_rng(0).normal(0, 0.5 / X.shape[1] ** 0.5, X.shape[1]) / X.std(axis=0)
    return data | {"beta": np.r_[-0.5 - X.mean(axis=0) @ slopes, slopes]}


def our_projection(data):
    import mislogit as ml

    return lambda: ml.project(ml.responses.probit, data["beta"], data["X"]).coef


def numpy_projection(data):
    X, beta = data["X"], data["beta"]
    return lambda: baselines.on_rows(X, np.full(len(X), 1 / len(X)), ndtr(beta[0] + X @ beta[1:]))[0]


def our_direction(data):
    import mislogit as ml

    return lambda: ml.linear_direction(data["X"], data["y"]).direction


def numpy_direction(data):
    return lambda: baselines.linear_direction(data["X"], data["y"])[0]


RACES = [
    Grid(
        "project on a design matrix",
        SIZES,
        our_projection,
        {"NumPy": numpy_projection},
        with_truth,
        inputs=tuple(name for name in INPUTS if name != "formula"),
    ),
    Grid("linear_direction", SIZES, our_direction, {"NumPy": numpy_direction}),
]
