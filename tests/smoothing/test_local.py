import pickle

import numpy as np
import pandas as pd
import pytest
from baselines import smoothing as baseline
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from simulate import draw

import mislogit as ml
from mislogit.smoothing import bandwidth, evaluation


def wave(n, width=1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, width))
    return X, draw(rng, np.sin(2 * X[:, 0]) + 0.3 * X[:, -1])


@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "box"])
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("width", [1, 3])
def test_against_numpy(simd_path, kernel, degree, width):
    X, y = wave(1500, width)
    at, h = 0.5 * X[:5], np.array([1.2, 1.5, 2.0])[:width]
    result = ml.local_fit(X, y, at, h, kernel, degree)
    coef, se = zip(*(baseline.local_fit(X, y, point, h, kernel, degree) for point in at), strict=True)
    assert_allclose(result.coef, coef, atol=1e-7)
    assert_allclose(result.se, se, rtol=1e-5)
    assert_allclose(result.conf_int(0.9)[:, 1], expit(result.coef[:, 0] + 1.6448536 * result.se))
    assert_allclose(result.predict_interval(at), result.conf_int())
    assert len(result.names) == result.coef.shape[1]


def test_a_wide_kernel_is_the_global_fit():
    X, y = wave(500, 2)
    assert_allclose(ml.local_fit(X, y, bandwidth=1e9).prob, ml.fit(X, y).predict(X), rtol=1e-7)


def test_counts_are_repeated_rows():
    x, events = np.arange(8.0), np.array([1, 3, 8, 12, 9, 6, 7, 2])
    grouped = ml.local_fit(x, events, trials=15, at=[1.5, 4])
    rows = ml.local_fit(x.repeat(15), (np.arange(15) < events[:, None]).ravel(), at=[1.5, 4])
    assert_allclose(grouped.conf_int(), rows.conf_int())
    expected = baseline.local_fit(
        x.repeat(15)[:, None], (np.arange(15) < events[:, None]).ravel(), 4, rows.bandwidth
    )
    assert grouped.se[1] == pytest.approx(expected[1], rel=1e-5)


def test_a_separated_box_has_firths_estimate():
    x = np.arange(20.0)
    result = ml.local_fit(x, x > 9.5, at=[3, 9], bandwidth=3, kernel="box")
    assert result.status.tolist() == ["separated"] * 2
    assert_allclose(result.coef[1], ml.fit(x[6:13] - 9, x[6:13] > 9.5, method="firth").coef, atol=1e-6)
    assert 0 < result.prob[0] < 0.2 < result.conf_int()[0, 1]


def test_a_term_that_the_neighbours_do_not_fix_is_nan():
    X, y = wave(600)
    group = np.arange(600) % 2
    result = ml.local_fit(np.c_[group, X], y, [[1, 0.5]], [0.5, 1], "tricube", 2)
    alone = ml.local_fit(X[group == 1], y[group == 1], [0.5], 1, "tricube", 2)
    assert_allclose(
        result.coef[0], [alone.coef[0, 0], np.nan, alone.coef[0, 1], np.nan, np.nan, alone.coef[0, 2]]
    )
    assert_allclose(result.se, alone.se, rtol=1e-5)


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["gaussian", "tricube", "box"]),
    st.integers(0, 2),
    st.floats(-2, 1),
)
def test_small_samples_always_have_an_answer(seed, kernel, degree, power):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (rng.integers(4, 40), rng.integers(1, 3))).round(rng.integers(1, 4))
    y = np.r_[0, 1, draw(rng, 4 * X[2:, 0])]
    result = ml.local_fit(X, y, bandwidth=10**power, kernel=kernel, degree=degree)
    lower, upper = result.conf_int().T
    assert np.isfinite(result.coef[:, 0]).all()
    assert np.all((lower <= result.prob) & (result.prob <= upper))


@pytest.mark.parametrize("smoother", [ml.local_fit, ml.density_ratio_fit])
@pytest.mark.parametrize("h", [0.2, 1e3, None])
def test_far_points_are_nan(smoother, h):
    with pytest.warns(ml.MislogitWarning, match="2 of 3 points are far"):
        result = smoother(*wave(200), at=[9, 0, -1e300], bandwidth=h)
    assert_array_equal(np.isnan(result.prob), [True, False, True])
    assert result.status.tolist() == ["far", "ok", "far"]
    assert "have no data near them" in str(result.summary())


def test_the_score_is_the_leave_one_out_likelihood():
    X, y = wave(80)
    search = bandwidth._Search.of(ml.local_fit(X, y, bandwidth=1)._sample, "gaussian")
    eta = [
        baseline.local_fit(np.delete(X, i, 0), np.delete(y, i), X[i], search.units)[0][0] for i in range(80)
    ]
    expected = np.logaddexp(0, (1 - 2 * y) * eta).sum()
    assert bandwidth._local_loss(search, "gaussian", [(0, -1)], 1.0) == pytest.approx(expected)


@pytest.mark.parametrize("smoother", [ml.local_fit, ml.density_ratio_fit])
@pytest.mark.parametrize("n", [400, 20_000])
def test_the_default_bandwidth_is_near_the_best(smoother, n):
    (X, y), at = wave(n), np.linspace(-1.9, 1.9, 39)

    def error(h):
        return np.linalg.norm(smoother(X, y, at, h).prob - expit(np.sin(2 * at) + 0.3 * at))

    assert error(None) < 1.5 * min(map(error, np.geomspace(0.05, 2, 8)))


def test_units_origins_and_threads_do_not_matter():
    X, y = wave(3000)
    plain = ml.local_fit(X, y, X[:100], threads=1)
    moved = ml.local_fit(1.7e9 + 1e6 * X, y, 1.7e9 + 1e6 * X[:100])
    assert_allclose(moved.prob, plain.prob, rtol=1e-6)
    assert_array_equal(ml.local_fit(X, y, X[:100], threads=3).prob, plain.prob)


@pytest.mark.parametrize("smoother", [ml.local_fit, ml.density_ratio_fit])
def test_interpolation_keeps_six_digits(smoother, monkeypatch):
    X, y = wave(2000)
    direct = smoother(X, y, X, 0.3)
    monkeypatch.setattr(evaluation, "EXACT_PAIRS", 0)
    result = smoother(X, y, X, 0.3)
    assert (direct.exact, result.exact) == (True, False)
    assert_allclose(
        result.to_frame().drop(columns="status"), direct.to_frame().drop(columns="status"), atol=1e-6
    )


@pytest.mark.parametrize("smoother", [ml.local_fit, ml.density_ratio_fit])
@pytest.mark.parametrize("constant", [False, True])
def test_interpolation_in_two_predictors(smoother, constant, monkeypatch):
    X, y = wave(300, 2)
    at = np.random.default_rng(0).uniform(-1, 1, (4000, 2)) * [not constant, 1]
    direct = smoother(X, y, at, 0.9)
    monkeypatch.setattr(evaluation, "EXACT_PAIRS", 0)
    result = smoother(X, y, at, 0.9)
    assert (direct.exact, result.exact) == (True, False)
    assert_allclose(
        result.to_frame().drop(columns="status"), direct.to_frame().drop(columns="status"), atol=1e-6
    )


def test_formulas_frames_and_pickles():
    X, y = wave(300, 2)
    frame = pd.DataFrame({"prob": X[:, 0], "b": X[:, 1], "y": np.where(y, "Yes", "no")})
    result = ml.local_fit("y ~ prob + b", frame, at=frame[:3], bandwidth={"b": 2, "prob": 1})
    copy = pickle.loads(pickle.dumps(result))
    assert_allclose(copy.predict(frame[["b", "prob"]][:3]), ml.local_fit(X, y, X[:3], [1, 2]).prob)
    assert list(result.to_frame()) == ["at prob", "b", "prob", "lower", "upper", "status"]
    assert ml.local_fit("y ~ b", frame, at=0.5, bandwidth=1).prob.shape == (1,)
    assert result.predict(np.zeros((0, 2))).shape == (0,)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "box"])
def test_density_ratio_against_numpy(kernel):
    X, y = wave(500, 2)
    widths = ([0.6, 0.9], 1.1)
    expected = [baseline.density_ratio(X, y, point, widths, kernel) for point in X[:9]]
    assert_allclose(ml.density_ratio_fit(X, y, X[:9], widths, kernel=kernel).prob, expected)
    equal = ml.density_ratio_fit(X, y, X[:9], 1.0, kernel=kernel)
    assert_allclose(equal.prob, ml.local_fit(X, y, X[:9], 1.0, kernel, degree=0).prob)


def test_a_narrow_class_gets_a_narrow_bandwidth():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    others, events = ml.density_ratio_fit(rng.normal(0, np.where(y, 0.2, 3)), y).bandwidth
    assert others > 2 * events


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": 0}, "positive"),
        ({"bandwidth": np.nan}, "missing"),
        ({"bandwidth": [1, 2, 3]}, "one number"),
        ({"bandwidth": {"z": 1}}, "name the columns"),
        ({"kernel": "cosine"}, "kernel must be"),
        ({"degree": 3}, "degree must be"),
        ({"at": [[1, 2]]}, "2 columns"),
        ({"at": [np.nan]}, "x0"),
        ({"X": np.ones(50)}, "constant"),
        ({"X": wave(50, 10)[0], "degree": 2}, "Lower the degree"),
        ({"X": wave(50, 64)[0]}, "at most 63"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ml.InputError, match=message):
        ml.local_fit(**dict(zip("Xy", wave(50), strict=True)) | options)


def test_a_pair_of_bandwidths_for_two_columns_says_that_it_is_for_the_classes():
    X, y = wave(50, 2)
    with pytest.warns(ml.MislogitWarning, match="not one for each column"):
        result = ml.density_ratio_fit(X, y, bandwidth=[1, 2])
    assert_array_equal(result.bandwidth, [[1, 1], [2, 2]])
