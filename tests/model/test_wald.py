import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit
from simulate import logistic_data

import mislogit as ml
from mislogit.model.inference.wald import critical_value

X, y = logistic_data(300, 4).values()
GROUPS = np.arange(300) ** 2 // 5000
OPTIONS = [
    {},
    {"cov": "model"},
    {"cov": "hc1"},
    {"link": "cloglog"},
    {"cluster": GROUPS},
    {"cluster": np.arange(300) // 2, "link": "probit"},
    {"sampling_weights": 1 + GROUPS},
    {"freq_weights": 1 + GROUPS % 3},
    {"method": "firth", "cluster": GROUPS},
    {"method": "flac", "cluster": GROUPS},
    {"method": "firth"},
    {"method": "flic"},
    {"method": "flac"},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_one_coefficient_agrees_with_pvalues_and_intervals(options):
    fit = ml.fit(X, y, **options)
    for name, pvalue, ends in zip(fit.names, fit.pvalues, fit.conf_int(), strict=True):
        assert_allclose(fit.wald_test(name).pvalue, pvalue, 1e-6)
        assert_allclose([fit.wald_test({name: -2}, -2 * end).pvalue for end in ends], 0.05, 1e-4)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_contrast_equals_a_coefficient_of_the_recoded_model(options):
    recoded = ml.fit(np.c_[X[:, :2], X[:, 2], X[:, 2] + X[:, 3]], y, **options)
    assert_allclose(ml.fit(X, y, **options).wald_test([0, 0, 0, 1, -1]).pvalue, recoded.pvalues[3], 1e-5)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_joint_test_ignores_how_it_is_written(options):
    fit = ml.fit(X, y, **options)
    redundant = [[0, 0, 0, 1, 1], [0, 0, 0, 1e3, -1e3], [0, 0, 0, 0, 1]]
    named, written = fit.wald_test(["x3", "x2"], [0.1, 0.2]), fit.wald_test(redundant, [0.3, 100, 0.1])
    assert written.df == named.df == 2
    assert_allclose(written.pvalue, named.pvalue, 1e-6)


def test_the_statistic_and_hotellings_reference():
    fit = ml.fit(X, y)
    test, Z = fit.wald_test(["x2", "x3"]), np.c_[np.ones(300), X]
    assert_allclose(test.statistic, fit.coef[3:] @ np.linalg.solve(fit.cov[3:, 3:], fit.coef[3:]))
    mu = fit.predict(X)
    inverse = np.linalg.inv(Z.T * (mu * (1 - mu)) @ Z)
    effects = Z @ inverse[:, 3:]
    lengths = np.vecdot(effects @ np.linalg.inv(inverse[3:, 3:]), effects)
    df = 6 / (mu * (1 - mu) * (1 - 2 * mu) ** 2 @ lengths**2)
    assert_allclose(test.pvalue, stats.f.sf(test.statistic * (df - 1) / (2 * df), 2, df - 1), 1e-6)
    plain = ml.fit(X, y, cov="model").wald_test()
    assert_allclose(plain.pvalue, stats.chi2.sf(plain.statistic, 4))
    assert pickle.loads(pickle.dumps(test)).to_frame().shape == (1, 5)


def test_a_factor_is_tested_whole_under_any_reference_level():
    frame = {"y": y, "x": X[:, 0], "site": np.array(list("abcd"))[GROUPS % 4]}
    first, second = ml.fit("y ~ x + site", frame), ml.fit("y ~ x + C(site, contr.sum)", frame)
    assert first.wald_test("site").df == first.lr_test("site").df == 3
    assert_allclose(first.wald_test("site").pvalue, second.wald_test("C(site, contr.sum)").pvalue, 1e-6)
    drop = 2 * (first.loglik - ml.fit("y ~ x", frame).loglik)
    assert_allclose(first.lr_test("site", correction="none").statistic, drop, 1e-6)


def test_separation_gets_the_penalised_likelihood_ratio():
    with pytest.warns(ml.SeparationWarning):
        fit = ml.fit(np.c_[X, y * (GROUPS < 2)], y)
    test = fit.wald_test(["x3", "x4"])
    assert "likelihood-ratio" in repr(test)
    assert_allclose(test.statistic, fit.lr_test(["x3", "x4"]).statistic, 1e-7)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("age",), "no term 'age'"),
        (({"age": 1},), "no coefficient"),
        (([1, 0],), "5 columns"),
        (([],), "5 columns"),
        ((["x0", 1],), "terms must be"),
        (([0] * 5,), "all zero"),
        (([np.nan] * 5,), "finite"),
        (("x0", [1, 2]), "value must be"),
        (("x0", "one"), "value must be .* real numbers"),
        ((np.ones((2, 5)), [0, 1]), "contradict"),
    ],
)
def test_bad_hypotheses(arguments, reason):
    with pytest.raises(ml.InputError, match=reason):
        ml.fit(X, y).wald_test(*arguments)


def test_criteria():
    fit, Z = ml.fit(X, y), np.c_[np.ones(300), X]
    assert_allclose([fit.aic, fit.bic], fit.deviance + 5 * np.array([2, np.log(300)]))
    mu = fit.predict(X)
    J, K = Z.T * (mu * (1 - mu)) @ Z, Z.T * (y - mu) ** 2 @ Z
    assert_allclose(fit.without_data().tic, fit.deviance + 2 * np.trace(np.linalg.solve(J, K)))
    twice = ml.fit(np.r_[X, X], np.r_[y, y], cluster=np.arange(600) % 300)
    assert_allclose(twice.tic, 2 * fit.tic, 1e-3)
    with pytest.raises(ml.InputError, match="Use tic"):
        _ = ml.fit(X, y, sampling_weights=1 + GROUPS).aic


@pytest.mark.parametrize("options", [OPTIONS[j] for j in (0, 1, 4, 6, 7, 8)])
def test_a_prediction_interval_is_the_recentred_intercepts(options):
    intervals = ml.fit(X, y, **options).predict_interval(X[:20], level=0.9)
    assert_allclose(intervals[7], expit(ml.fit(X - X[7], y, **options).conf_int(0.9)[0]), 1e-6)


def test_prediction_intervals_from_many_sparse_rows_with_an_offset():
    X, y = logistic_data(6000, 3, intercept=-5).values()
    X[:, 2], offset = np.arange(6000) < 600, np.linspace(0, 1, 6000)
    fit = ml.fit(scipy.sparse.csr_array(X), y, offset=offset)
    intervals = fit.predict_interval(scipy.sparse.csr_array(X), offset)
    assert_allclose(logit(intervals[0]), ml.fit(X - X[0], y, offset=offset).conf_int()[0], 2e-3)
    assert_allclose(logit(intervals).mean(axis=1), logit(fit.predict(X, offset)))
    assert_allclose(logit(fit.without_data().predict_interval(X[:5], offset[:5])), logit(intervals[:5]), 0.05)
    assert fit.predict_interval(X[:0], offset[:0]).shape == (0, 2)


def test_fixture_of_hjorts_sandwiches():
    i = np.arange(1, 61)
    X = np.c_[((37 * i % 61) - 30) / 15, ((7 * i**2 % 23) - 11) / 8, i % 3 == 0]
    y = ((53 * i % 97) + 0.5) / 97 < expit(0.3 + X @ [1, -0.7, 0.5])
    for options, se in [
        ({}, [0.467136484928, 0.280401710528, 0.464118703896, 0.673425932829]),
        ({"link": "probit"}, [0.266809925094, 0.160712951341, 0.2662199818, 0.388160583707]),
        (
            {"sampling_weights": np.exp(-(X[:, 0] ** 2) / 2)},
            [0.530820744621, 0.344223895181, 0.470803371134, 0.684044849326],
        ),
    ]:
        assert_allclose(ml.fit(X, y, cov="hc0", **options).se, se, 1e-7)
        assert_allclose(ml.fit(X, y, cov="hc0", cluster=i, **options).se * np.sqrt(59 / 60), se, 1e-7)


def test_a_prediction_that_no_coefficient_moves_has_no_width():
    assert_allclose(ml.fit(X, y, intercept=False).predict_interval(np.zeros((1, 4))), [[0.5, 0.5]])


@pytest.mark.parametrize("level", [0.5, 0.95, 1 - 1e-9])
def test_many_quantiles_at_once(level):
    df = np.r_[np.geomspace(8.1, 1e9, 2000), np.inf]
    assert_allclose(critical_value(level, df), stats.t.isf((1 - level) / 2, df), 1e-9)


@pytest.mark.parametrize("n", [3_000, 20_000])
def test_intervals_of_many_rows_agree_with_those_of_a_few(n):
    X, y = logistic_data(n, 6, intercept=-4).values()
    result = ml.fit(X, y)
    together = logit(result.predict_interval(X)[:70])
    apart = logit(np.concatenate([result.predict_interval(rows) for rows in np.split(X[:70], 10)]))
    assert_allclose(np.diff(together), np.diff(apart), 5e-3)
