"""The fitting kernels beside their NumPy baselines: uv run pytest bench/test_fit.py"""

import numpy as np
import pytest
from baselines import logistic
from simulate import logistic_data, with_separating_dummy

import mislogit as ml
from mislogit._core import links

SHAPES = pytest.mark.parametrize("shape", [(200, 5), (10_000, 20), (100_000, 50), (1_000, 200)], ids=str)
SIDES = pytest.mark.parametrize("side", ["mislogit", "numpy"])


def with_ones(data):
    return data["X"], np.c_[np.ones(len(data["y"])), data["X"]], data["y"]


def compare(benchmark, side, group, ours, baseline, **tolerance):
    benchmark.group = group
    timed, other = (ours, baseline) if side == "mislogit" else (baseline, ours)
    np.testing.assert_allclose(benchmark(timed), other(), **({"rtol": 1e-6} | tolerance))


@SIDES
@pytest.mark.parametrize("link", links.LINKS)
def test_row_kernels(benchmark, side, link):
    rng = np.random.default_rng(0)
    eta, y, ones = rng.standard_normal(4096), rng.integers(0, 2, 4096).astype(float), np.ones(4096)
    ours, baseline = lambda: links.terms(link, eta, y, ones)[:4], lambda: logistic.row_terms(eta, y, link)
    compare(benchmark, side, f"rows, {link}", ours, baseline)


@SIDES
@SHAPES
@pytest.mark.parametrize("method", ["mle", "firth"])
def test_estimate(benchmark, side, shape, method):
    X, Z, y = with_ones(logistic_data(*shape))
    compare(
        benchmark,
        side,
        f"{method}, {shape}",
        lambda: ml.fit(X, y, method=method, cov=None).coef,
        lambda: logistic.maximise(Z, y, firth=method == "firth")[0],
        atol=1e-8,
    )


@SIDES
@SHAPES
def test_sandwich(benchmark, side, shape):
    X, Z, y = with_ones(logistic_data(*shape))
    compare(
        benchmark,
        side,
        f"hc2, {shape}",
        lambda: ml.fit(X, y, cov="hc2").se,
        lambda: np.sqrt(np.diag(logistic.covariance(Z, y, logistic.maximise(Z, y)[0], "hc2"))),
    )


@SIDES
def test_firth_intervals(benchmark, side):
    X, Z, y = with_ones(logistic_data(200, 5))
    compare(
        benchmark,
        side,
        "Firth intervals",
        lambda: ml.fit(X, y, method="firth").conf_int(),
        lambda: [logistic.profile_interval(Z, y, j, firth=True) for j in range(6)],
        atol=1e-6,
    )


@SIDES
def test_separation(benchmark, side):
    X, Z, y = with_ones(with_separating_dummy(logistic_data(100, 5), members=3))
    ours, baseline = lambda: ml.detect_separation(X, y).direction, lambda: logistic.separation(Z, y)[1]
    compare(benchmark, side, "separation", ours, baseline)
