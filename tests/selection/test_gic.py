import pickle
from math import log

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from baselines import lasso as baseline
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import mislogit as ml

TRUTH = [0, 3, 7]


def simulate(n=300, p=200, seed=0, response=expit, strength=1.5):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, (rng.random(n) < response(strength * X[:, TRUTH] @ [1, -1, 1])).astype(float)


X, Y = simulate()


@pytest.mark.parametrize("method", ["ssnet", "ss", "sscv"])
@pytest.mark.parametrize("order", ["lasso", "wald"])
@pytest.mark.parametrize("response", [expit, lambda t: expit(t**3), lambda t: 0.05 + 0.8 * expit(2 * t)])
def test_recovers_the_support_under_any_link(method, order, response):
    X, y = simulate(response=response)
    assert ml.select(X, y, method=method, order=order, seed=0).support.tolist() == TRUTH


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([2.0, 5.0, 12.0]), st.sampled_from([12, 60, 400]))
def test_pruning_finds_the_winner_of_refitting_every_prefix(seed, penalty, p):
    X, y = simulate(250, p, seed, strength=0.5)
    X[:, 1:] += 0.7 * X[:, :-1]
    lambdas = np.geomspace(0.1, 0.02, 6)
    support, score = baseline.best_prefix(X, y, ml.lasso_path(X, y, lambdas=lambdas).coef, penalty, 15)
    result = ml.select(X, y, lambdas=lambdas, penalty=penalty, max_size=15)
    assert result.support.tolist() == support
    assert_allclose(result.criterion.min(), score, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "penalty"),
    [
        ({}, log(300) + 2 * log(20)),
        ({"gamma": 0.5}, log(300) + log(20)),
        ({"penalty": "AIC"}, 2),
        ({"penalty": "bic"}, log(300)),
        ({"penalty": "ric"}, 2 * log(20)),
        ({"penalty": 7}, 7),
    ],
)
def test_criterion_of_each_size(options, penalty):
    result = ml.select(X[:, :20], Y, **options)
    expected = [
        baseline.refit(X[:, model], Y)[1] + penalty * size for size, model in enumerate(result.models)
    ]
    assert_allclose(result.criterion, expected, atol=1e-5)
    assert [len(model) for model in result.models] == list(range(len(expected)))
    assert_array_equal(result.support, result.models[result.criterion.argmin()])


def test_hgbicp_follows_its_formula():
    result = ml.select(X, Y, penalty="hgbicp", keep=[1])
    for size, model in enumerate(result.models):
        coef, deviance = baseline.refit(X[:, model], Y)
        Z = np.c_[np.ones(300), X[:, model]]
        mu = expit(Z @ coef)
        H = np.linalg.solve(Z.T * (mu * (1 - mu)) @ Z, Z.T * (Y - mu) ** 2 @ Z)
        expected = deviance + size * (log(300) + 2 * log(199)) + np.trace(H) - np.linalg.slogdet(H)[1]
        assert_allclose(result.criterion[size], expected - 2, atol=1e-4)  # less the two forced terms' share


def test_wald_order_is_that_of_the_refit():
    X, y = simulate(400, 8, strength=0.4)
    X[:, 1] += 3 * X[:, 0]
    result = ml.select(X, y, method="ss", lambdas=1e-4, order="wald", penalty=1e-6)
    fit = ml.fit(X, y, cov="model")
    order = np.argsort(-np.abs(fit.coef / fit.se)[1:])
    assert [model.tolist() for model in result.models] == [sorted(order[:size]) for size in range(9)]


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_units_constants_and_repeats_change_nothing(layout):
    messy = np.c_[X * 10.0 ** (np.arange(200) % 7 - 3), np.ones(300), X[:, 0], 5 - 2 * X[:, 3], X[:, 0]]
    result, clean = ml.select(layout(messy), Y), ml.select(X, Y)
    assert result.support.tolist() == TRUTH
    assert_allclose(result.criterion[:4], clean.criterion[:4])
    assert_allclose(result.predict(layout(messy)), clean.predict(X))


def test_a_column_that_others_explain_is_passed_over():
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=600)
    y = rng.random(600) < expit(np.array([-3, -1, 1, 3])[level])
    result = ml.select(np.eye(4)[level], y, penalty="aic")
    assert len(result.support) == 3
    assert_allclose(result.predict(np.eye(4)), [y[level == k].mean() for k in range(4)])


def test_empty_selection_and_one_column():
    empty = ml.select(X[:, 10:], Y)
    assert (empty.support.tolist(), empty.names) == ([], ())
    assert_allclose(empty.predict(X[:3, 10:]), Y.mean())
    assert "no columns" in repr(empty)
    assert ml.select(np.ones((300, 2)), Y).support.tolist() == []
    assert ml.select(X[:, 10:], Y, intercept=False).predict(X[:2, 10:]).tolist() == [0.5, 0.5]
    for penalty in ("ebic", "ric", "hgbicp"):
        assert ml.select(X[:, 0], Y, penalty=penalty).support.tolist() == [0]


def test_kept_columns_are_free_of_both_penalties():
    result = ml.select(X, Y, keep=[50, 0])
    assert result.support.tolist() == [*TRUTH, 50]
    assert_allclose(result.criterion.min(), result.deviance + 2 * (log(300) + 2 * log(198)))
    assert ml.select(X, Y, keep=np.arange(200) == 50).support.tolist() == [*TRUTH, 50]
    assert ml.select(X[:, :3], Y, keep=[0, 1, 2]).support.tolist() == [0, 1, 2]
    redundant = ml.select(np.c_[X, X[:, 0], np.ones(300)], Y, keep=[0, 200, 201])
    assert_allclose(redundant.coef, [*ml.select(X, Y).coef, 0, 0], atol=1e-7)


@pytest.mark.parametrize("penalty", ["aic", "bic", "ebic"])
def test_separation_by_chance_does_not_win(penalty):
    for seed in range(4):
        X, y = simulate(80, 500, seed)
        result = ml.select(X, y, penalty=penalty)
        assert ml.detect_separation(X[:, result.support], y).kind == "none"


@pytest.mark.parametrize("quasi", [False, True])
def test_a_column_that_truly_separates_is_found_and_gets_firths_estimate(quasi):
    leak = Y * (X[:, 20] > 0) if quasi else Y + 0.1 * X[:, 20]
    with pytest.warns(ml.SeparationWarning, match="x200"):
        result = ml.select(np.c_[X, leak], Y)
    assert result.support.tolist() == [*TRUTH * quasi, 200]
    assert_allclose(result.coef, ml.fit(np.c_[X, leak][:, result.support], Y, method="firth").coef, atol=1e-6)


def test_rare_events():
    X, y = simulate(4000, 100, response=lambda t: expit(t - 8))
    assert y.sum() < 40
    assert ml.select(X, y).support.tolist() == TRUTH


def test_weights_and_offsets():
    counts = np.arange(300) % 3
    rows = np.repeat(np.arange(300), counts)
    weighted, long = ml.select(X, Y, freq_weights=counts), ml.select(X[rows], Y[rows])
    assert_array_equal(weighted.support, long.support)
    assert_allclose(weighted.criterion.min(), long.criterion.min())
    assert ml.select(X, Y, offset=1.5 * X[:, 0]).support.tolist() == TRUTH[1:]
    assert_allclose(
        ml.select(X, Y, offset=np.full(300, 40)).coef, ml.select(X, Y).coef - [40, 0, 0, 0], atol=1e-7
    )


def test_dummies_stand_under_their_factor():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((900, 3)), columns=["a", "b", "c"])
    frame["site"], frame["sex"] = rng.choice(list("pqrs"), 900), rng.choice(["f", "m"], 900)
    frame["y"] = rng.random(900) < expit(frame.a + 2 * (frame.site == "q") - 2 * (frame.site == "s"))
    result = ml.select("y ~ a + b + c + site + sex", frame, keep="sex")
    assert result.terms == {"a": ("a",), "site": ("site[T.q]", "site[T.s]"), "sex": ("sex[T.m]",)}
    assert "\nsite  " in str(result.summary())
    assert result.to_frame()["term"].tolist() == ["Intercept", "a", "site", "site", "sex"]
    assert_allclose(result.predict(frame[frame.columns[::-1]]).mean(), frame.y.mean())


def test_result_has_no_naive_inference():
    result = pickle.loads(pickle.dumps(ml.select(X, Y)))
    assert_allclose(result.coef, baseline.refit(X[:, TRUTH], Y)[0])
    assert_allclose(result.predict(X), expit(result.full_coef[0] + X @ result.full_coef[1:]))
    assert not {"pvalues", "se", "conf_int"} & set(dir(result))
    assert list(result.summary().table) == ["term", "coef"]


def test_size_limits():
    assert len(ml.select(X, Y, max_size=2).support) == 2
    assert len(ml.select(X, Y, max_size=0).support) == 0
    rng = np.random.default_rng(0)
    with pytest.warns(ml.MislogitWarning, match="limit of 10"):
        ml.select(rng.standard_normal((40, 13)), np.arange(40) % 2, penalty=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lasso"}, "method"),
        ({"penalty": "cp"}, "penalty"),
        ({"penalty": -1}, "penalty"),
        ({"penalty": "bic", "gamma": 1}, "only to penalty='ebic'"),
        ({"gamma": -1}, "gamma"),
        ({"keep": [200]}, "from 0 to 199"),
        ({"keep": "age"}, "'age'"),
        ({"keep": [True]}, "mask"),
        ({"method": "ss", "lambdas": [0.1, 0.2]}, "one lambda"),
        ({"folds": 5}, "sscv"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ml.InputError, match=message):
        ml.select(X, Y, **options)


@pytest.mark.parametrize("penalty", ["ebic", "hgbicp"])
@pytest.mark.parametrize("seed", range(4))
def test_a_rounded_copy_does_not_upset_the_wald_order(seed, penalty):
    X, y = simulate(p=30, seed=seed)
    result = ml.select(np.c_[X, X[:, 0].astype(np.float32)], y, order="wald", penalty=penalty)
    assert sorted(result.support % 30) == TRUTH


@pytest.mark.parametrize("method", ["ssnet", "ss", "sscv"])
@pytest.mark.parametrize("gap", [1e-5, 1e-7, 1e-9])
def test_near_copies_of_a_kept_column_are_passed_over(method, gap):
    copies = X[:, :1] + gap * X[:, 10:40]
    assert ml.select(copies, Y, keep=0, method=method, seed=0).support.tolist() == [0]
