"""The quadrature and smoothing kernels beside their baselines: uv run pytest bench/test_projection.py"""

import numpy as np
from baselines import projection, smoothing
from scipy.special import expit, ndtr
from simulate import logistic_data
from test_fit import SIDES, compare

import mislogit as ml

POINTS = np.linspace(-2, 2, 20)[:, None]


@SIDES
def test_gaussian_projection(benchmark, side):
    law = ml.Gaussian(1.0)
    ours, baseline = lambda: ml.project(ndtr, [0.3, 1.2], law).eta, lambda: projection.ruud(ndtr, 0.3, 1.2)[1]
    compare(benchmark, side, "Gaussian projection", ours, baseline)


@SIDES
def test_local_fit(benchmark, side):
    X, y = logistic_data(10_000, 1).values()
    compare(
        benchmark,
        side,
        "local fit",
        lambda: ml.local_fit(X, y, POINTS, 0.3).prob,
        lambda: [expit(smoothing.local_fit(X, y, point, 0.3)[0][0]) for point in POINTS],
    )


@SIDES
def test_density_ratio(benchmark, side):
    X, y = logistic_data(10_000, 1).values()
    compare(
        benchmark,
        side,
        "density ratio",
        lambda: ml.density_ratio_fit(X, y, POINTS, (0.3, 0.4)).prob,
        lambda: [smoothing.density_ratio(X, y, point, (0.3, 0.4)) for point in POINTS],
    )
