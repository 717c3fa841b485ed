import numpy as np
import pandas as pd
import pytest
from baselines.depth import numpy_depth, python_depth
from depth import brute_force
from depth.grids import DISGUISES, QUICK, grids
from hypothesis import given
from hypothesis import strategies as st

import mislogit as ml
from mislogit._core import simd


def noise(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, p)), rng.standard_normal(n), np.zeros(p + 1)


@QUICK
@given(grids(), st.booleans())
def test_agrees_with_brute_force(grid, intercept):
    X, rng = grid
    y, coef = rng.integers(-2, 3, len(X)), rng.integers(-1, 2, X.shape[1] + intercept)
    depth = brute_force.depth(brute_force.exact_rows(X, intercept), y, coef.tolist())
    result = ml.regression_depth(X, y, coef, intercept=intercept)
    assert (result.depth, result.exact) == (depth, True)
    bound = ml.regression_depth(X, y, coef, intercept=intercept, exact=False)
    assert bound.depth == depth if bound.exact else bound.depth >= depth


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(("n", "p", "reach"), [(40, 1, 5), (900, 2, 20), (80, 3, 3), (40, 4, 1)])
def test_rows_that_are_collinear_on_paper_are_collinear(disguise, n, p, reach):
    rng = np.random.default_rng(n)
    X = rng.integers(-reach, reach + 1, (n, p))
    # Every sign alternates along the lines of the grid, so that splitting one would pay.
    y, coef = X.sum(axis=1) % 2 - 0.5, np.zeros(p + 1)
    assert ml.regression_depth(DISGUISES[disguise](X), y, coef).depth == ml.regression_depth(X, y, coef).depth


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_residuals_that_are_zero_on_paper_are_zero(dtype):
    x = np.arange(1, 30) / 10
    assert (
        ml.regression_depth(x.astype(dtype), np.round(0.7 + 0.3 * x, 2).astype(dtype), [0.7, 0.3]).depth == 29
    )
    assert ml.regression_depth(x, 0.7 + 0.3 * x + 1e-9, [0.7, 0.3]).depth == 0
    assert ml.regression_depth(x, 0.7 + 0.3 * x + 1e-9, [0.7, 0.3], tol=1e-6).depth == 29


@pytest.mark.parametrize("path", simd.available())
def test_agrees_with_the_plain_sweeps_on_every_instruction_set(path):
    before = simd.active()
    try:
        simd.use(path)
        for seed, mixing in enumerate([np.eye(2), [[1, 1], [0, 1e-6]], [[1e9, 0], [0, 1e-9]]]):
            X, y, coef = noise(450, 2, seed)
            depth = numpy_depth(X, y, coef)
            assert ml.regression_depth(X @ mixing + 3, y, coef).depth == depth
    finally:
        simd.use(before)
    assert python_depth(X, y, coef) == depth


def test_one_predictor_depends_on_its_order_alone():
    x, y, coef = noise(5000, 1)
    depth = ml.regression_depth(x, y, coef).depth
    sums = np.r_[0, np.cumsum(np.sign(y[np.argsort(x[:, 0])]))]
    assert depth == min((y < 0).sum() + sums.min(), (y > 0).sum() - sums.max())
    assert ml.regression_depth(np.exp(15 * x), y, coef).depth == depth


@pytest.mark.parametrize(("p", "exact"), [(1, None), (2, None), (3, None), (3, False)])
def test_many_fits_equal_one_at_a_time(p, exact):
    X, y, _ = noise(60, p)
    fits = np.random.default_rng(1).normal(0, 0.2, (9, p + 1))
    one_by_one = [ml.regression_depth(X, y, fit, exact=exact, threads=1).depth for fit in fits]
    assert ml.regression_depth(X, y, fits, exact=exact, threads=3).depth.tolist() == one_by_one
    assert ml.regression_depth(X, y, fits[:0]).depth.shape == (0,)


def test_dependent_columns_change_nothing():
    X, y, coef = noise(300, 2)
    padded = np.column_stack([X, X @ [[1, 0.3, 2], [-1, 0.7, 0]], np.full(300, 4.0)])
    result = ml.regression_depth(padded, y, np.zeros(7))
    assert (result.depth, result.exact) == (ml.regression_depth(X, y, coef).depth, True)


def test_dependent_columns_under_a_tiny_budget():
    X, y, coef = noise(12, 2)
    bound = ml.regression_depth(np.column_stack([X, np.zeros(12)]), y, np.zeros(4), budget=1)
    assert bound.depth == ml.regression_depth(X, y, coef, budget=1).depth


def test_more_columns_than_rows():
    X, y, coef = noise(60, 100)
    y[:4] = 0
    result = ml.regression_depth(X, y, coef)
    assert (result.depth, result.exact) == (4, True)


def test_past_the_budget_gives_a_close_bound_or_refuses():
    X, y, coef = noise(200, 3)
    depth, bound = ml.regression_depth(X, y, coef), ml.regression_depth(X, y, coef, budget=1e6)
    assert (depth.exact, bound.exact) == (True, False)
    assert depth.depth <= bound.depth <= depth.depth + 3
    with pytest.raises(ml.InputError, match=r"about .* steps \(.* years.*budget"):
        ml.regression_depth(*noise(2000, 8), exact=True)


def test_named_coefficients_are_matched_by_name():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "y": [3, 5, 7, 9]})
    assert ml.regression_depth("y ~ a", frame, pd.Series({"a": 2, "Intercept": 1})).depth == 4


@pytest.mark.parametrize(
    ("coef", "message"),
    [([1], "2 numbers"), ([[[0, 1]]], "shape"), ([0, np.nan], "NaN"), ("ab", "real"), ([0, 1j], "real")],
)
def test_bad_coefficients(coef, message):
    with pytest.raises(ml.InputError, match=message):
        ml.regression_depth([1, 2, 3], [1, 2, 4], coef)


def test_overflow_is_refused():
    with pytest.raises(ml.InputError, match="overflow"):
        ml.regression_depth([1, 2, 3], [1, 2, 4], [0, 1e308])
    with pytest.raises(ml.InputError, match=r"'x0'.*orders of magnitude"):
        ml.regression_depth([[1, 0], [2, 1], [3, 0], [1e300, 1]], [1, 2, 4, 3], [0, 0, 0])


def test_one_predictor_needs_only_its_order():
    y = [1, -2, 4, -3, 0, 2]
    assert ml.regression_depth([1, 2, 3, 1e300, 5, 1e-300], y, [0, 0]).depth == 2
    assert ml.regression_depth([1, 2, 3, 6, 5, 0], y, [0, 0]).depth == 2


@QUICK
@given(st.integers(0, 10**6), st.integers(1, 40))
def test_one_line_and_many_agree_with_brute_force(seed, n):
    rng = np.random.default_rng(seed)
    x, y, fits = rng.integers(-4, 5, (n, 1)), rng.integers(-3, 4, n), rng.integers(-1, 2, (3, 2))
    depths = [brute_force.depth(brute_force.exact_rows(x, True), y, fit) for fit in fits.tolist()]
    assert ml.regression_depth(x, y, fits).depth.tolist() == depths
    assert [ml.regression_depth(x, y, fit).depth for fit in fits] == depths
