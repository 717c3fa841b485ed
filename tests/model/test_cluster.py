import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from baselines import clustered as baseline
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from simulate import draw

import mislogit as ml
from mislogit.model.sandwich import clusters


def data(sizes, seed=0):
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = np.c_[g % 2, rng.standard_normal((len(g), 2))]
    return X, draw(rng, 0.5 * X[:, 1] + 0.5 * rng.standard_normal(len(sizes))[g]), g


UNEQUAL = 3 * np.arange(3, 18)


@pytest.mark.parametrize(("cov", "power"), [("hc0", 0), ("hc2", 1), ("robust", 1), ("hc3", 2)])
def test_matches_the_hat_matrix_formulas(cov, power):
    X, y, g = data(UNEQUAL)
    fit = ml.fit(X, y, cluster=g, cov=cov)
    assert_allclose(fit.cov, baseline.covariance(X, y, fit.coef, g, power) * (1 if power else 15 / 14), 1e-6)
    assert fit.n_clusters == 15
    assert (fit.df is None) == (cov != "robust")


@pytest.mark.parametrize("share", [0.5, 0.95, 0.9999])
@pytest.mark.parametrize("cov", ["hc2", "hc3"])
def test_a_cluster_that_nearly_owns_a_column_is_exact(share, cov):
    X, y, g = data(UNEQUAL)
    X[:, 2] *= np.where(g == 14, 1, np.sqrt((1 - share) / share * 51 / len(y)))
    fit = ml.fit(X, y, cluster=g, cov=cov)
    expected = baseline.covariance(X, y, fit.coef, g, int(cov[-1]) - 1)
    assert_allclose(fit.se, np.sqrt(expected.diagonal()), 1e-6)


def test_hc1_has_both_factors():
    X, y, g = data(UNEQUAL)
    hc0, hc1 = (ml.fit(X, y, cluster=g, cov=cov).cov for cov in ("hc0", "hc1"))
    assert_allclose(hc1, hc0 * (len(y) - 1) / (len(y) - 4))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 999), st.integers(1, 8), st.integers(0, 3))
def test_small_clusters_are_within_a_percent_of_exact(seed, size, large):
    X, y, g = data([size] * (400 // size) + [40] * large, seed)
    fit = ml.fit(X, y, cluster=g)
    assert_allclose(fit.se, np.sqrt(baseline.covariance(X, y, fit.coef, g).diagonal()), 0.01)


def test_singletons_give_hc2():
    X, y, _ = data(UNEQUAL)
    assert_allclose(ml.fit(X, y, cluster=np.arange(len(y))).cov, ml.fit(X, y).cov, 1e-6)


def test_df_are_near_bell_and_mccaffreys():
    X, _, g = data(UNEQUAL)
    fit = ml.fit(X, draw(np.random.default_rng(1), 0 * g), cluster=g)
    assert_allclose(fit.df, baseline.bell_mccaffrey_df(X, fit.coef, g), 0.15)
    equal = np.repeat(np.arange(16), 20)
    assert_allclose(ml.fit(np.zeros((320, 0)), np.arange(320) % 3 == 0, cluster=equal).df, 15)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
def test_counts_equal_rows_written_out(link):
    X, y, g = data([*UNEQUAL, *[1] * 30])
    counts = np.arange(len(y)) % 4
    rows = np.repeat(np.arange(len(y)), counts)
    short = ml.fit(X, y, cluster=g, freq_weights=counts, link=link)
    long = ml.fit(X[rows], y[rows], cluster=g[rows], link=link)
    assert_allclose(short.pvalues, long.pvalues, 1e-5)
    assert short.n_clusters == long.n_clusters


@pytest.mark.parametrize("sizes", [[400] * 15, [60] * 100, [2] * 3000 + [500]])
@pytest.mark.parametrize("levels", [20, 80])
def test_storage_and_chunking_do_not_matter(sizes, levels, monkeypatch):
    X, y, g = data(sizes)
    X = np.c_[X, np.eye(levels)[np.arange(len(y)) % levels, 1:]]
    dense = ml.fit(X, y, cluster=g)
    monkeypatch.setattr(clusters, "CHUNK_ENTRIES", 8000)
    for other in (scipy.sparse.csr_array(X), np.asfortranarray(X)):
        fit = ml.fit(other, y, cluster=g)
        assert_allclose(fit.se, dense.se, 1e-6)
        assert_allclose(fit.df, dense.df, 1e-5)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_narrow_types_are_gathered_like_doubles(dtype):
    X, y, g = data([*UNEQUAL, *[1] * 600])
    X = np.round(3 * X)
    assert_allclose(ml.fit(X.astype(dtype), y, cluster=g).cov, ml.fit(X, y, cluster=g).cov, 1e-9)


def test_labels_units_and_the_scale_of_weights_do_not_matter():
    X, y, g = data(UNEQUAL)
    weights = 1 + np.arange(len(y)) % 5
    frame = pd.DataFrame(X * 1e4 + 1.7e9).assign(y=y, site=[f"s{9 - c}" for c in g], w=weights * 1e3)
    fit = ml.fit(frame, "y", cluster="site", sampling_weights="w")
    assert_allclose(fit.pvalues[1:], ml.fit(X, y, cluster=g, sampling_weights=weights).pvalues[1:], 1e-5)
    assert "15 clusters" in str(pickle.loads(pickle.dumps(fit)).without_data().summary())


@pytest.mark.parametrize("cov", ["robust", "hc0", "hc3"])
@pytest.mark.parametrize("varies", [False, True])
def test_a_predictor_in_one_cluster_gets_no_pvalue(cov, varies):
    X, y, g = data(UNEQUAL)
    X[:, 2] = (g == 14) * (X[:, 2] if varies else 1)
    with pytest.warns(ml.MislogitWarning, match="one particular cluster: 'x2'\\."):
        fit = ml.fit(X, y, cluster=g, cov=cov)
    assert np.isnan(fit.pvalues).tolist() == [False, False, False, True]
    assert (np.isnan(fit.predict_interval(X)[:, 0]) == (g == 14)).all()
    assert np.isfinite(fit.wald_test(["x0", "x1"]).pvalue)
    assert "NaN" in str(fit.summary())
    with pytest.raises(ml.InputError, match="one particular cluster"):
        fit.wald_test("x2")


def test_slopes_keep_their_errors_beside_cluster_dummies():
    X, y, g = data(UNEQUAL + 20)
    X = np.c_[X[:, 1:], np.eye(15)[g, 1:]]
    with pytest.warns(ml.MislogitWarning):
        fit = ml.fit(X, y, cluster=g)
    assert_allclose(fit.se[1:3], np.sqrt(baseline.covariance(X, y, fit.coef, g).diagonal()[1:3]), 1e-6)
    assert_allclose(fit.df[1:3], baseline.bell_mccaffrey_df(X, fit.coef, g)[1:3], 0.15)


def test_refusals():
    X, y, g = data(UNEQUAL)
    fit = ml.fit(X, y, cluster=g)
    for call, reason in [
        (fit.lr_test, "not valid with clusters"),
        (lambda: fit.conf_int(method="profile"), "not valid with clusters"),
        (lambda: ml.fit(X, y, cluster=g, cov="model"), "independent"),
        (lambda: ml.fit(X, y, cluster=0 * g), "only one cluster"),
        (lambda: ml.fit(X, y, cluster=g, freq_weights=g == 14), "only one cluster"),
        (lambda: ml.fit(X, y, cluster=g[1:]), "rows"),
        (lambda: ml.fit(X, y, cluster=g % 3).wald_test(), "too few"),
    ]:
        with pytest.raises(ml.InputError, match=reason):
            call()
    with pytest.raises(ml.SeparationError, match="sandwich"):
        ml.fit(np.c_[X, y * X[:, 0]], y, cluster=g)
