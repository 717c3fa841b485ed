import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.special import expit

import mislogit as ml


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("family", ["gaussian", "quadratic"])
def test_gaussian_families_follow_bayes_rule(small, family, form):
    X, y = small[0][:, :2] * [1, 5] + [3, 0], small[2]
    classes = X[y == 0], X[y == 1]
    covs = [np.cov(rows, rowvar=False, bias=True) for rows in classes]
    if family == "gaussian":
        covs = [np.average(covs, axis=0, weights=[len(rows) for rows in classes])] * 2
    others, events = (
        len(rows) * stats.multivariate_normal(rows.mean(axis=0), cov).pdf(X)
        for rows, cov in zip(classes, covs, strict=True)
    )
    result = pickle.loads(pickle.dumps(ml.groupwise_fit(form(X), y, family)))
    assert_allclose(result.predict(form(X)), events / (others + events))
    terms = np.c_[np.ones(300), X, X[:, 0] ** 2, X.prod(axis=1), X[:, 1] ** 2][:, : len(result.coef)]
    assert_allclose(terms @ result.coef, np.log(events / others), atol=1e-10)
    assert result.names == ("Intercept", "x0", "x1", "x0^2", "x0:x1", "x1^2")[: len(result.coef)]


@pytest.mark.parametrize("shapes", [(2, 5), (0.2, 0.4), (3, 4000), (900, 700)])
def test_beta_against_scipy(shapes):
    rng, y = np.random.default_rng(0), np.arange(600) % 3 == 0
    X = rng.beta(shapes[0] * (1 + 0.1 * y[:, None]), shapes[1], (600, 2))
    log_odds = np.log(0.5)
    for x in X.T:
        others, events = (stats.beta(*stats.beta.fit(x[y == c], floc=0, fscale=1)) for c in (0, 1))
        log_odds += events.logpdf(x) - others.logpdf(x)
    result = ml.groupwise_fit(X, y, "beta")
    assert_allclose(result.predict(X), expit(log_odds), rtol=1e-6)
    assert "log(1 - x1)" in str(result.summary())


@pytest.mark.parametrize("family", ["gaussian", "quadratic", "beta"])
def test_weights_are_repeated_rows(small, family):
    X, y, counts = expit(small[0]), small[2], np.arange(300) % 3
    repeated = ml.groupwise_fit(X.repeat(counts, 0), y.repeat(counts), family)
    assert_allclose(ml.groupwise_fit(X, y, family, freq_weights=counts).coef, repeated.coef)


@pytest.mark.parametrize("family", ["gaussian", "quadratic"])
def test_predictions_survive_hard_columns(small, family):
    X, y = small[0][:, :2], small[2]
    hard = np.c_[1e6 + X[:, 0], X[:, 0] + 1e-4 * X[:, 1]]
    assert_allclose(
        ml.groupwise_fit(hard, y, family).predict(hard), ml.groupwise_fit(X, y, family).predict(X), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("X", "family", "message"),
    [
        ([0, 0, 0, 1, 1, 1], "gaussian", "within both classes"),
        ([0, 1, 2, 3, 3, 3], "quadratic", "among the events"),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 1], "beta", "has 1 in row 5"),
        ([0.1, 0.1, 0.1, 0.4, 0.5, 0.6], "beta", "constant among the non-events"),
        ([0, 1, 2, 3, 4, 5], "gamma", "family must be"),
    ],
)
def test_bad_input(X, family, message):
    with pytest.raises(ml.InputError, match=message):
        ml.groupwise_fit(X, [0, 0, 0, 1, 1, 1], family)


def test_many_beta_columns_are_each_fitted_as_if_alone():
    rng = np.random.default_rng(0)
    X, y = rng.beta(*10 ** rng.uniform(-0.3, 4, (2, 21)), (400, 21)), rng.random(400) < 0.4
    alone = np.concatenate([ml.groupwise_fit(column, y, "beta").coef[1:] for column in X.T])
    assert_allclose(ml.groupwise_fit(X, y, "beta").coef[1:], alone, rtol=1e-6)
