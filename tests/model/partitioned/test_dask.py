"""Dask input against the same data in memory, on the scheduler that needs no cluster."""

import pickle
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from simulate import draw, genotype_data

import mislogit as ml

CHUNKS = (150, 0, 7, 243)
N = sum(CHUNKS)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 3))
    y = draw(rng, X[:, 0] - 0.5)
    y[150:157] = 0
    return X, y


@pytest.fixture
def frame(data):
    X, y = data
    site = np.array(["north", "east", "west", "abroad"])[np.arange(N) * 4 // N]
    columns = {
        "case": np.where(y, "yes", "no"),
        "age": 50 + 9 * X[:, 0],
        "dose": np.exp(X[:, 1]),
        "site": site,
    }
    return pd.DataFrame(
        columns | {"grade": np.arange(N) % 3 + 2 * (np.arange(N) > 350), "ward": np.arange(N) % 23}
    )


def lazy(values):
    return da.from_array(values, (CHUNKS, *[2] * (values.ndim - 1)))


def split(frame):
    ends = np.cumsum([0, *CHUNKS])
    return dd.from_map(lambda i: frame.iloc[ends[i] : ends[i + 1]], range(len(CHUNKS)), meta=frame[:0])


def assert_same(ours, theirs, rtol=1e-6):
    assert (ours.names, ours.method, ours.n_clusters) == (theirs.names, theirs.method, theirs.n_clusters)
    assert ours.n_obs == pytest.approx(theirs.n_obs)
    for name in ("coef", "se", "pvalues", "loglik", *([] if theirs.df is None else ["df"])):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), rtol=rtol, atol=1e-9, err_msg=name
        )


def fit_both(X, y, **options):
    return ml.fit(lazy(X), lazy(y), **options), ml.fit(X, y, **options)


ROWS = np.arange(N)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cov": "model", "link": "probit"},
        {"cov": "hc1", "intercept": False},
        {"link": "cauchit", "offset": ROWS / N},
        {"method": "firth"},
        {"method": "firth", "cov": "hc3", "link": "cloglog"},
        {"freq_weights": (ROWS > 160) * (ROWS % 3), "sampling_weights": 1e3 + ROWS},
        {"trials": 1 + ROWS % 2},
        {"cluster": ROWS % 17},
        {"cluster": ROWS % 150, "sampling_weights": 1 + ROWS % 5},
        {"cluster": ROWS // 30, "cov": "hc1", "method": "firth", "freq_weights": ROWS % 3},
    ],
)
def test_arrays(data, options):
    assert_same(*fit_both(*data, **options))


def test_what_goes_back_to_the_data(data):
    ours, theirs = fit_both(*data, offset=ROWS / N, cov="hc0")
    assert (ours.null_deviance, ours.tic, ours.aic) == pytest.approx(
        (theirs.null_deviance, theirs.tic, theirs.aic)
    )
    assert ours.lr_test(["x1", "x2"]).pvalue == pytest.approx(theirs.lr_test(["x1", "x2"]).pvalue)
    np.testing.assert_allclose(ours.lr_test().pvalue, theirs.lr_test().pvalue, rtol=1e-6)
    assert ours.wald_test().pvalue == pytest.approx(theirs.wald_test().pvalue)
    ours, theirs = fit_both(data[0][:, :1], data[1], method="firth")
    assert str(ours.summary()) == str(theirs.summary())
    assert ours.separation.kind == "none"
    assert str(pickle.loads(pickle.dumps(ours)).summary()) == str(theirs.summary())


def test_frames_agree_on_their_levels(frame):
    for formula in ("case ~ age + site + C(grade)", "case ~ np.log(dose) * site"):
        assert_same(ml.fit(formula, split(frame)), ml.fit(formula, frame))
    assert_same(ml.fit(split(frame), "case", cluster="ward"), ml.fit(frame, "case", cluster="ward"))
    unknown = split(frame).astype({"site": "category"})
    ours = ml.fit(unknown[["age", "site"]], unknown["case"], offset=ROWS / N)
    assert_same(ours, ml.fit(unknown[["age", "site"]].compute(), frame["case"], offset=ROWS / N))


def test_missing_values(frame, data):
    frame.loc[[3, *range(150, 157)], "age"] = np.nan
    frame.loc[200, "site"] = None
    ours, theirs = (ml.fit("case ~ age + site", rows, missing="drop") for rows in (split(frame), frame))
    assert_same(ours, theirs)
    np.testing.assert_array_equal(ours.dropped_rows, theirs.dropped_rows)
    X, y = data
    X[160, 1] = np.nan
    assert_same(*fit_both(X, y, missing="drop"))
    with pytest.raises(ml.InputError, match=r"partition 3: column 'x1' has a missing value .* row 3"):
        ml.fit(lazy(X), y)


def test_filtered_and_sparse_arrays(data):
    X, y = data
    kept = lazy(X)[:, 1] > 0
    assert_same(ml.fit(lazy(X).rechunk({1: -1})[kept], lazy(y)[kept]), ml.fit(X[X[:, 1] > 0], y[X[:, 1] > 0]))
    X = X * (X > 0.5)
    assert_same(ml.fit(da.from_array(X, (100, -1)).map_blocks(sparse.csr_array), y), ml.fit(X, y))


def test_hard_columns(data):
    X, y = data
    years = np.rint(2000 + 8 * X[:, 0])
    assert_same(*fit_both(np.c_[years, years**2, years**3, 1.7e9 + 1e4 * X[:, 1]], y), rtol=1e-5)
    X = np.c_[X, X[:, 0] - X[:, 2], np.full(N, 3)]
    with pytest.raises(ml.CollinearityError, match="'x3' depends on 'x0', 'x2'; 'x4' is constant"):
        ml.fit(lazy(X), y)
    assert_same(*fit_both(X, y, collinear="drop"))


@pytest.mark.parametrize("kind", ["quasi", "complete", "none"])
def test_separation(kind):
    rng = np.random.default_rng(1)
    X = np.c_[rng.normal(size=(6000, 2)), np.arange(6000) % 1000 == 7]
    y = draw(rng, X[:, 0]) if kind == "quasi" else 1.0 * (X[:, 0] + X[:, 1] > 0)
    if kind == "quasi":
        y[X[:, 2] == 1] = 1
    if kind == "none":
        y[np.argsort(np.abs(X[:, 0] + X[:, 1]))[:9]] = np.arange(9) % 2
        y[[7, 1007]] = 0, 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours, theirs = ml.fit(da.from_array(X, (2500, -1)), y, cov="model"), ml.fit(X, y, cov="model")
    assert [str(warning.message) for warning in caught[:1]] == [
        str(warning.message) for warning in caught[1:]
    ]
    assert ours.separation.kind == theirs.separation.kind == kind
    np.testing.assert_array_equal(ours.separation.rows, theirs.separation.rows)
    np.testing.assert_array_equal(ours.separation.direction, theirs.separation.direction)
    np.testing.assert_allclose(ours.coef, theirs.coef, rtol=1e-5, atol=1e-6)
    if kind == "quasi":
        with pytest.raises(ml.SeparationError, match="x2"):
            ml.fit(da.from_array(X, (2500, -1)), y, method="mle")


def test_firth_searches_past_an_outlier():
    X, y = np.r_[np.linspace(-1, 1, 20), 40.0][:, None], np.r_[np.arange(20) % 7 > 4, 1]
    y[12:] = 1
    ours = ml.fit(da.from_array(X, 8), y, method="firth")
    np.testing.assert_allclose(ours.coef, ml.fit(X, y, method="firth").coef, atol=1e-6)


def test_predict_is_lazy(data, frame):
    X, y = data
    fit, calls = ml.fit(X, y, offset=ROWS / N), []
    watched = lazy(X).map_blocks(lambda block: calls.append(1) or block, meta=X[:0])
    predicted = fit.predict(watched, offset=ROWS / N)
    assert not calls
    np.testing.assert_allclose(predicted.compute(), fit.predict(X, ROWS / N))
    fit, rows = ml.fit("case ~ age + site", split(frame)), split(frame)
    np.testing.assert_allclose(rows.assign(p=fit.predict(rows)).compute()["p"], fit.predict(frame))
    np.testing.assert_allclose(fit.predict(rows, ROWS / N).compute(), fit.predict(frame, ROWS / N))


def test_scan():
    found = genotype_data(300, 2, 50)
    ours = ml.scan(da.from_array(found["G"], (100, 30)), found["y"], found["X"])
    np.testing.assert_array_equal(ours.log10p, ml.scan(found["G"], found["y"], found["X"]).log10p)


def test_the_rest_is_refused_by_name(data, frame):
    (X, y), rows = data, split(frame)
    fit = ml.fit(lazy(X), y)
    refused = {
        "influence is not available": lambda: ml.influence(fit),
        "bootstrap is not available": lambda: ml.bootstrap(fit),
        "marginal_effects is not available": lambda: ml.marginal_effects(fit),
        "joint wald_test": fit.wald_test,
        'method="flac"': lambda: ml.fit(lazy(X), y, method="flac"),
        "'center.age.' learns": lambda: ml.fit("case ~ center(age)", rows),
        "response must be a column": lambda: ml.fit("I(age > 50) ~ dose", rows),
        "response is among": lambda: ml.fit(rows, rows["case"]),
        "no column 'agee'": lambda: ml.fit("case ~ agee", rows),
        "two classes": lambda: ml.fit("grade ~ age", rows),
        "only one class": lambda: ml.fit(lazy(X), np.ones(N)),
        "no complete rows": lambda: ml.fit("case ~ age", rows[rows["age"] < 0]),
        "lengths must be equal": lambda: ml.fit(lazy(X), y[1:]),
        "y is a Dask collection": lambda: ml.fit(X, lazy(y)),
        "is a Dask collection": lambda: ml.detect_separation("case ~ age", rows),
        "never collected": lambda: ml.fit_many(lazy(X), y),
        "not a Dask DataFrame": lambda: ml.scan(rows, y),
    }
    for message, call in refused.items():
        with pytest.raises(ml.InputError, match=message):
            call()
