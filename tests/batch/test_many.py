import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from simulate import draw

import mislogit as ml


def problems(seed=0, count=12, n=60):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, n, 3))
    return X, draw(rng, X[:, :, 0] - 0.5)


def assert_like_single_fits(fits, designs, responses, **options):
    intervals = fits.conf_int(0.9) if options.get("cov", "robust") else None
    for i, (X, y) in enumerate(zip(designs, responses, strict=True)):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ml.SeparationWarning)
                one = ml.fit(X, y, **options)
        except ml.MislogitError:
            assert fits.status[i] != "ok"
            assert np.isnan(fits.coef[i]).all()
            continue
        assert fits.status[i] == ("separated" if one.method == "firth" != fits.method else "ok")
        assert fits.loglik[i] == pytest.approx(one.loglik, abs=1e-4)
        np.testing.assert_allclose(fits.coef[i], one.coef, rtol=1e-4, atol=1e-5)
        if intervals is not None:
            np.testing.assert_allclose(fits.se[i], one.se, rtol=1e-4)
            np.testing.assert_allclose(fits.pvalues[i], one.pvalues, atol=1e-4)
            np.testing.assert_allclose(intervals[i], one.conf_int(0.9), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cov": "model", "link": "probit"},
        {"cov": "hc3", "intercept": False},
        {"cov": "hc1"},
        {"cov": None, "link": "cloglog"},
        {"link": "cauchit"},
        {"method": "firth"},
        {"offset": np.linspace(-1, 1, 60), "freq_weights": np.arange(60) % 3},
    ],
)
def test_agrees_with_single_fits(options):
    X, Y = problems()
    assert_like_single_fits(ml.fit_many(X, Y, **options), X, Y, **options)
    assert_like_single_fits(ml.fit_many(X[0], Y.T, **options), [X[0]] * len(Y), Y, **options)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(6, 30), st.sampled_from(["auto", "mle", "firth"]))
def test_small_and_awkward_problems(seed, n, method):
    X, Y = problems(seed, 5, n)
    X[1, :, 1] = 1.7e9 + 1e5 * X[1, :, 1]
    X[2, :, 2] = X[2, :, 2] > 1
    X[3, :, 2] = 1 / X[3, :, 2]
    assert_like_single_fits(ml.fit_many(X, Y, method=method), X, Y, method=method)


def test_tall_problems_on_two_threads():
    X, Y = problems(count=70, n=5000)
    fits = ml.fit_many(X.astype(np.float32), Y.T, threads=2)
    assert_like_single_fits(fits, X.astype(np.float32), Y)
    np.testing.assert_array_equal(fits.coef, ml.fit_many(X.astype(np.float32), Y.T, threads=1).coef)


def test_a_bad_problem_gets_a_status():
    X, Y = problems(count=6)
    Y[1], Y[2], X[3, :, 1], X[4, 0, 0], X[5, 7, 2] = 0, X[2, :, 0] > 0, X[3, :, 0], np.inf, np.nan
    assert ml.fit_many(X, Y).status.tolist() == [
        "ok",
        "one_class",
        "separated",
        "collinear",
        *["not_finite"] * 2,
    ]
    assert_like_single_fits(ml.fit_many(X, Y, missing="drop"), X, Y, missing="drop")


def test_responses_as_users_hold_them():
    X, Y = problems()
    X, Y = X[0], Y.T
    Y[np.random.default_rng(0).random(Y.shape) < 0.1] = np.nan
    expected = ml.fit_many(X, Y, missing="drop")
    assert_like_single_fits(expected, [X] * 12, Y.T, missing="drop")
    text = pd.DataFrame(Y).map({0: "No", 1: "yes"}.get).add_prefix("trait")
    for given_as in (Y + 1, np.ma.masked_invalid(Y), pd.DataFrame(Y).astype("boolean"), text):
        fits = ml.fit_many(X, given_as, missing="drop")
        np.testing.assert_allclose(fits.coef, expected.coef)
    assert fits.to_frame().loc["trait3", "term"].tolist() == list(fits.names)
    np.testing.assert_allclose(ml.fit_many(X, Y, event=0, missing="drop").coef, -expected.coef, rtol=1e-6)
    with pytest.raises(ml.InputError, match=r"response 0 has a missing value"):
        ml.fit_many(X, Y)


def test_other_designs():
    X, Y = problems()
    years = 2000 + 5 * X[0, :, :1]
    frame = pd.DataFrame({"a": np.r_[np.nan, X[0, 1:, 0]], "site": np.where(X[0, :, 1] > 0, "n", "s")})
    for design in (sparse.csr_array(X[0] * (X[0] > 0)), np.c_[years, years**2], frame):
        assert_like_single_fits(ml.fit_many(design, Y.T, missing="drop"), [design] * 12, Y, missing="drop")
    assert_like_single_fits(ml.fit_many(X, Y[0]), X, [Y[0]] * 12)


def test_the_result():
    X, Y = problems()
    Y[0] = X[0, :, 0] > 0
    fits = ml.fit_many(X, Y)
    assert repr(fits) == "Fits(auto, 4 coefficients; 11 ok, 1 separated)"
    assert "median std err" in str(fits.summary())
    assert 0 < pickle.loads(pickle.dumps(fits)).pvalues[0, 1] < 1e-6
    X[0] *= 2
    with pytest.raises(ml.InputError, match="changed"):
        fits.conf_int()


def test_refusals():
    X, Y = problems(count=60)
    with pytest.raises(ml.InputError, match="either way"):
        ml.fit_many(X, Y)
    assert len(ml.fit_many(X, Y[:, :, None])) == 60
    with pytest.raises(ml.InputError, match="60 rows"):
        ml.fit_many(X[0], Y[:9])
    with pytest.raises(ml.InputError, match="two classes"):
        ml.fit_many(X[0], X[1])
    with pytest.raises(ml.CollinearityError):
        ml.fit_many(X[0][:, [0, 0]], Y)
    with pytest.raises(ml.InputError, match="needs a frame"):
        ml.fit_many("y ~ x", Y)


def named_problems():
    X, Y = problems(count=3)
    frame = pd.DataFrame(X[0], columns=[*"uvw"]).assign(site=[*"abc"] * 20, people=[1, 2] * 30)
    return frame.assign(flu=Y[0], cough=np.where(Y[1], "yes", "no"), **{"sore throat": Y[2]})


@pytest.mark.parametrize("right", ["u + v + w + site", "0 + u * v + I(w**2) + C(site)", "."])
def test_a_formula_gives_the_fits_of_single_formulas(right):
    frame, names = named_problems(), ("flu", "cough", "sore throat")
    frame.loc[3, "u"] = frame.loc[5, "flu"] = np.nan
    options = {"freq_weights": "people", "missing": "drop"}
    for left in ["flu + cough + `sore throat`", "."][: 1 + (right != ".")]:
        fits = ml.fit_many(f"{left} ~ {right}", frame, **options)
        assert fits.responses == names
        for i, name in enumerate(names):
            one = ml.fit(f"`{name}` ~ {right}", frame.drop(columns=[*{*names} - {name}]), **options)
            assert fits.names == one.names
            np.testing.assert_allclose([fits.coef[i], fits.se[i]], [one.coef, one.se], 1e-5)


def test_responses_by_name():
    frame = named_problems()
    names = ["cough", "flu"]
    expected = ml.fit_many(frame.drop(columns=names), frame[names])
    np.testing.assert_array_equal(ml.fit_many(frame, names).coef, expected.coef)
    assert ml.fit_many(frame, "flu").responses == ("flu",)
    assert ml.fit_many(frame[["u"]], frame["cough"].tolist()).status.tolist() == ["ok"]
    for formula, message in {
        "flu + u ~ u": "also among",
        "flu + flue ~ u": "no column 'flue'",
        "I(u > 0) ~ v": "must be a column",
        ". ~ .": "Write",
        "u": "Write",
        ". ~ u": "two classes",
    }.items():
        with pytest.raises(ml.InputError, match=message):
            ml.fit_many(formula, frame)


@pytest.mark.parametrize("method", ["auto", "firth"])
def test_collinear_columns_are_dropped_as_in_fit(method):
    X, Y = problems(count=3)
    shared = np.c_[X[0][:, [0, 0, 1]], np.arange(60) < 12, X[0][:, 2]]
    Y[1, :12] = np.nan  # which leaves the dummy constant in this fit
    X[2, :, 1] = 2 * X[2, :, 0]
    options = {"method": method, "missing": "drop", "collinear": "drop"}
    for passed, designs, dropped in (shared, [shared] * 3, ("x1",)), (X, X, ()):
        fits = ml.fit_many(passed, Y.T, **options)
        assert fits.dropped_columns == dropped
        assert np.isnan(fits.coef).sum() == 1
        assert "nan" not in str(fits.summary())
        for i, design in enumerate(designs):
            one = ml.fit(design, Y[i], **options)
            places = [*map(fits.names.index, one.names)]
            np.testing.assert_allclose(fits.coef[i, places], one.coef, atol=1e-5)
            np.testing.assert_allclose(fits.pvalues[i, places], one.pvalues, atol=1e-5)
            np.testing.assert_allclose(fits.conf_int()[i, places], one.conf_int(), atol=1e-4)


def test_many_predictors_are_rescaled_as_in_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 25))
    Y = draw(rng, np.tile(X[:, 0], (2, 1)))
    assert ml.fit(X, Y[0]).inflation > 1.05
    assert_like_single_fits(ml.fit_many(X, Y.T), [X, X], Y)
    pvalue = ml.fit(X, Y[0]).lr_test("x24").pvalue
    assert ml.scan(X[:, 24], Y[0], X[:, :24]).pvalue[0] == pytest.approx(pvalue, abs=0.005)
