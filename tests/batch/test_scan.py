import pickle
import shutil
import tracemalloc
import warnings

import mpmath
import numpy as np
import pandas as pd
import plink
import polars as pl
import pytest
from baselines import batch as baseline
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from simulate import draw, genotype_data

import mislogit as ml
from mislogit.batch import candidates
from mislogit.batch.tails import log10_pvalues

METHODS = ("auto", "firth", "score", "linear")


@pytest.fixture(scope="module")
def data():
    found = genotype_data(700, 3, 20, intercept=-1)
    found["G"][:, 0] = np.where(found["y"], 2, found["G"][:, 0]) - (np.arange(700) % 9 == 0) * found["y"] * 2
    return found["G"], found["y"], found["X"]


def with_holes(G, share=0.05):
    return np.where(np.random.default_rng(1).random(G.shape) < share, np.nan, G)


def assert_agrees(found, coef, se, statistic, rows=slice(None)):
    np.testing.assert_array_less(np.abs(found.coef[rows] - coef), 1e-3 * se)
    np.testing.assert_allclose(found.se[rows], se, rtol=1e-3)
    np.testing.assert_allclose(np.sqrt(found.statistic[rows]), np.sqrt(np.abs(statistic)), atol=1e-3)


def assert_same(first, second):
    assert first.status.tolist() == second.status.tolist()
    for name in ("coef", "se", "log10p", "n_obs"):
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), rtol=1e-7, atol=1e-9)


def assert_like_single_fits(G, y, X, method="auto", cov="model"):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ml.SeparationWarning)
        found = ml.scan(G, y, X, method=method, cov=cov)
        for j in range(G.shape[1]):
            try:
                one = ml.fit(np.c_[X, G[:, j]], y, method=method, cov=cov, missing="drop", collinear="drop")
            except ml.InputError:
                one = None
            if one is None or one.names[-1] != f"x{X.shape[1]}":
                assert found.status[j] in ("constant", "collinear", "one_class")
                continue
            assert found.status[j] == ("separated" if one.method == "firth" != method else "ok")
            pvalue = one.pvalues[-1] if cov == "robust" else one.lr_test(one.names[-1], "none").pvalue
            assert found.coef[j] == pytest.approx(one.coef[-1], abs=1e-3 * one.se[-1])
            assert found.se[j] == pytest.approx(one.se[-1], rel=1e-3)
            assert found.log10p[j] == pytest.approx(np.log10(pvalue), rel=2e-3, abs=1e-3)
            assert found.n_obs[j] == one.n_obs
    return found


@pytest.mark.parametrize("holes", [0, 0.05, 0.6])
@pytest.mark.parametrize("method", METHODS)
def test_agrees_with_numpy(data, method, holes):
    G, y, X = data
    G = with_holes(G[:, :8], holes)
    expected = baseline.scan(G, np.c_[np.ones(len(y)), X], y, method)
    found = ml.scan(G, y, X, method=method)
    assert_agrees(found, *expected)
    assert (found.n_obs == (~np.isnan(G)).sum(axis=0)).all()
    df = found.n_obs - 5 if method == "linear" else 1e12
    np.testing.assert_allclose(found.pvalue, 2 * stats.t.sf(np.sqrt(found.statistic), df), rtol=1e-6)


def test_every_instruction_set(data, simd_path):
    G, y, X = data
    assert_agrees(ml.scan(G[:, :3].copy("C"), y, X), *baseline.scan(G[:, :3], np.c_[np.ones(len(y)), X], y))


@pytest.mark.parametrize("method", METHODS)
def test_trials_offsets_and_no_intercept(data, method):
    G, _, X = data
    rng = np.random.default_rng(2)
    G, trials = with_holes(G[:, :4]), rng.integers(0, 4, len(X))
    events, offset = rng.binomial(trials, 0.3), None if method == "linear" else rng.normal(size=len(X))
    found = ml.scan(G, events, X, method=method, trials=trials, offset=offset, intercept=False)
    shares = events / np.maximum(trials, 1)
    assert_agrees(found, *baseline.scan(G, X, shares, method, weight=trials, offset=offset))


@pytest.mark.parametrize(("method", "cov"), [("auto", "model"), ("auto", "robust"), ("firth", "model")])
def test_rare_variants_of_a_rare_outcome(method, cov):
    found = genotype_data(3000, 3, 60, (1e-4, 0.01), intercept=-4)
    scan = assert_like_single_fits(with_holes(found["G"], 0.003), found["y"], found["X"], method, cov)
    assert method == "firth" or {"ok", "separated"} <= set(scan.status)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(12, 300), st.sampled_from(["auto", "firth"]))
def test_awkward_data_give_what_single_fits_do(seed, n, method):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=n) * 1e3 + 1.7e9, np.arange(n) < 4]
    G = np.c_[rng.standard_cauchy(n), rng.random(n) < 0.1, rng.normal(size=(n, 2))]
    y = draw(rng, 3 * G[:, 2] + (X[:, 0] - 1.7e9) / 1e3)
    y[[0, -1]] = 0, 1
    G[:, 3] = np.where(X[:, 1], np.nan, 2000 + G[:, 3] / 100)
    assert_like_single_fits(G, y, X, method)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
@pytest.mark.parametrize(("method", "mode"), [("mle", "no-firth"), ("firth", "firth")])
def test_agrees_with_plink(method, mode):
    found = genotype_data(2000, 3, 30, intercept=-1)
    found["G"][np.isnan(with_holes(found["G"]))] = -9
    coef, se = plink.prepare(found, mode)()
    ours = ml.scan(found["G"], found["y"], found["X"], method=method, missing_code=-9)
    np.testing.assert_array_less(np.abs(ours.coef - coef), 2e-3 * se)
    np.testing.assert_allclose(ours.se, se, rtol=1e-2)  # plink2's Firth errors count the pseudo-data


def test_every_container_gives_the_same(data, tmp_path, monkeypatch):
    G, y, X = data
    holed = with_holes(G)
    absent, expected = np.isnan(holed), ml.scan(holed, y, X)
    coded = np.where(absent, -9, G).astype(np.int8)
    np.save(tmp_path / "g.npy", coded)
    monkeypatch.setattr(candidates, "PANEL_ENTRIES", 2000)
    for given_as in (coded.copy("C"), coded.copy("F"), coded.astype(">i4"), np.load(tmp_path / "g.npy", "r")):
        assert_same(ml.scan(given_as, y, X, missing_code=-9, threads=2), expected)
    assert_same(ml.scan(sparse.csr_array(coded), y, X, missing_code=-9), expected)
    frame = pd.DataFrame(holed)
    for given_as in (
        holed.astype(np.float32), holed.astype(np.float16), np.ma.array(G, mask=absent), holed.tolist(),
        np.where(absent, None, G), sparse.csc_matrix(holed), sparse.coo_array(holed), frame,
        frame.astype("Int8"), pl.DataFrame(holed).fill_nan(None),
    ):  # fmt: skip
        assert_same(ml.scan(given_as, y, X), expected)
    assert (coded == np.where(absent, -9, G)).all()


def test_a_frame_can_hold_everything(data):
    G, y, X = data
    frame = pd.DataFrame({"a": G[:, 1], "age": X[:, 0], "b": G[:, 2], "sex": np.where(X[:, 1] > 0, "f", "m")})
    frame["case"] = np.where(y, "Yes", "no")
    frame.loc[:9, "age"] = np.nan
    expected = ml.scan(G[10:, 1:3], y[10:], np.c_[X[:, 0], X[:, 1] > 0][10:])
    for arguments in (("case", ["age", "sex"]), ("case ~ age + C(sex)",)):
        found = ml.scan(frame, *arguments, missing="drop")
        assert found.names == ("a", "b")
        assert_same(found, expected)
    assert_same(ml.scan(G[:, 1:3], "case ~ age + sex", frame, missing="drop"), expected)
    with pytest.raises(ml.InputError, match="index"):
        ml.scan(frame[["a"]], frame["case"][::-1])


@pytest.mark.parametrize("method", [*METHODS, "mle"])
def test_a_bad_candidate_gets_a_status(data, method):
    G, y, X = data
    n = len(y)
    frame = pd.DataFrame({
        "ok": G[:, 1], "constant": 2, "collinear": X[:, 0] * 3 - 1, "not_finite": np.r_[np.inf, G[1:, 1]],
        "one_class": np.where(y, np.nan, G[:, 1]), "not_numeric": "AG", "empty": np.nan,
        "huge": G[:, 1] * 1e200, "separated": y * (np.arange(n) < 50),
    })  # fmt: skip
    found = ml.scan(frame, y, X, method=method)
    last = "separated" if method in ("auto", "mle") else "ok"
    assert found.status.tolist() == [*frame.columns[:6], "constant", "not_finite", last]
    assert np.isnan(found.pvalue).tolist() == [False, *[True] * 7, method == "mle"]
    assert np.isnan(found.qvalue).tolist() == np.isnan(found.coef).tolist()


def test_separated_covariates(data):
    G, y, X = data
    X = np.c_[X, y * (np.arange(len(y)) < 30)]
    assert set(assert_like_single_fits(G[:, :3], y, X).status) == {"separated"}
    with pytest.warns(ml.SeparationWarning, match="Before any candidate"):
        ml.scan(G, y, X)
    with pytest.raises(ml.SeparationError, match="x3"):
        ml.scan(G, y, X, method="score")


@pytest.mark.parametrize("method", ["score", "linear"])
def test_a_covariate_that_the_missing_rows_leave_constant(data, method):
    G, y, X = data
    male = X[:, 1] > 0
    found = ml.scan(np.where(male, G[:, 1], np.nan), y, np.c_[X[:, 0], male], method=method)
    assert_same(found, ml.scan(G[male, 1], y[male], X[male, 0], method=method))


@pytest.mark.parametrize("df", [np.inf, 3.0, 500.0, 1e6])
def test_log10p_far_below_the_floats(df):
    for square in (4.0, 1200.0, 1500.0, 1e5, 1e250):
        if df == np.inf:
            exact = mpmath.erfc(mpmath.sqrt(mpmath.mpf(square) / 2)) if square < 1e6 else None
        else:
            x, a = df / (df + mpmath.mpf(square)), mpmath.mpf(df) / 2
            tail = mpmath.quad(
                lambda u, x=x, a=a: mpmath.exp(-u) / mpmath.sqrt(1 - x * mpmath.exp(-u / a)), [0, 9, 99]
            )
            exact = x**a * tail / (a * mpmath.beta(a, 0.5))
        if exact is not None:
            assert log10_pvalues(np.array([square]), np.array([df]))[0] == pytest.approx(
                float(mpmath.log10(exact)), 1e-8
            )


def test_the_result(data):
    G, y, X = data
    found = ml.scan(G, y, X)
    np.testing.assert_allclose(found.qvalue, stats.false_discovery_control(found.pvalue))
    assert_same(pickle.loads(pickle.dumps(found)), found)
    assert repr(found) == "Scan(auto, 20 candidates: 20 ok)"
    assert str(found.summary(top=1)).splitlines()[-1].startswith("x0 ")
    assert found.to_frame().loc["x3", "log10p"] == found.log10p[3]
    assert found.to_frame("polars")["status"].to_list() == ["ok"] * 20
    assert "none" in str(ml.scan(G[:, :0], y).summary())
    strong = ml.scan([0, 1], [1e5, 9e5], trials=10**6)
    assert strong.pvalue[0] == 0
    assert -4e5 < strong.log10p[0] < -3e5


def test_memory_does_not_grow_with_the_candidates(data):
    G, y, X = data

    def peak(repeats):
        wide = np.ma.array(np.tile(G, repeats), mask=False)
        tracemalloc.start()
        ml.scan(wide, y, X, method="score", threads=1, progress=False)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used - 48 * wide.shape[1]

    assert peak(1000) < 1.05 * peak(100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "wald"}, "method must be"),
        ({"method": "score", "cov": "robust"}, "not available"),
        ({"method": "linear", "offset": 1.0}, "log odds"),
        ({"missing_code": "NA"}, "missing_code"),
        ({"covariates": ["age"]}, "not a frame"),
        ({"covariates": np.ones(700)}, "constant"),
        ({"y": np.arange(9) % 2, "covariates": np.arange(9.0)}, "700 rows"),
        ({"candidates": np.zeros((700, 2, 2))}, "matrix"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ml.InputError, match=message):
        ml.scan(**{"candidates": data[0], "y": data[1]} | options)


@pytest.mark.parametrize("method", ["score", "linear"])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_filter_treats_each_candidate_of_a_mixed_block_by_its_kind(method, intercept):
    rng = np.random.default_rng(0)
    Z, G = rng.standard_normal((601, 2)), rng.integers(3, size=(601, 21)).astype(float)
    y = (rng.logistic(size=601) < Z[:, 0] + G[:, 0] - 1).astype(float)
    G[:, 1] += 1000 * intercept
    G[:, 2] = Z[:, 0] + 1e-3 * G[:, 2]
    G[0, 3] = G[600, 4] = G[300, 8:16] = np.nan
    expected = baseline.scan(G, np.c_[np.ones(601), Z] if intercept else Z, y, method)
    for passed in G, np.asfortranarray(np.nan_to_num(G, nan=-9)):
        found = ml.scan(passed, y, Z, method=method, intercept=intercept, missing_code=-9)
        np.testing.assert_allclose([found.coef, found.se, found.statistic], expected, 1e-3)
        np.testing.assert_allclose(found.statistic[16:], expected[2, 16:], 1e-7)
