"""`fit` and `lr_test` with many predictors."""

import pickle

import numpy as np
import pytest
from baselines import highdim
from calibration.highdim import simulate
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.special import expit, log_expit
from scipy.stats import chi2, t
from simulate import logistic_data, with_separating_dummy

import mislogit as ml
from mislogit.model.inference import all_lr_tests
from mislogit.model.inference.profile import lr_statistics
from mislogit.model.result import solution_of


@pytest.fixture
def data():
    return logistic_data(400, 40, intercept=-0.7, seed=3).values()


def assert_consistent(fit, X):
    df = np.inf if fit.df is None else fit.df
    eta, reach = fit.coef[0] + X @ fit.coef[1:], t.isf(0.025, df) * fit.se
    assert_allclose(fit.conf_int(), np.c_[fit.coef - reach, fit.coef + reach])
    assert_allclose(fit.pvalues, 2 * t.sf(np.abs(fit.coef / fit.se), df))
    assert_allclose(np.diag(fit.cov), fit.se**2)
    assert_allclose(np.log(fit.odds_ratios()), np.c_[fit.coef, fit.conf_int()])
    assert_allclose(fit.to_frame()[["coef", "se"]], np.c_[fit.coef, fit.se])
    assert_allclose(fit.wald_test("x1").pvalue, fit.pvalues[2])
    assert_allclose(fit.wald_test("x1", fit.conf_int()[2, 1]).pvalue, 0.05)
    assert_allclose(fit.predict(X), expit(eta))
    assert_allclose(fit.predict_interval(np.zeros((1, X.shape[1])))[0], expit(fit.conf_int()[0]), rtol=1e-6)
    assert_allclose(ml.marginal_effects(fit, "x1").effect, fit.coef[2] * np.mean(expit(eta) * expit(-eta)))
    light = pickle.loads(pickle.dumps(fit.without_data()))
    assert str(light.summary()) == str(fit.summary())
    assert_allclose(light.predict(X), expit(eta))


def test_the_default_is_the_mle_rescaled(data):
    X, y = data
    fit, plain = ml.fit(X, y), ml.fit(X, y, method="mle")
    assert_allclose(fit.inflation, ml.highdim_correct(plain).alpha)
    assert_allclose(fit.coef, ml.highdim_correct(plain).coef)
    assert_allclose(fit.cov * fit.inflation**2, plain.cov)
    assert_allclose(fit.pvalues[1:], plain.pvalues[1:])
    assert_allclose(fit.wald_test().pvalue, plain.wald_test().pvalue)
    assert (fit.method, fit.loglik, fit.aic, fit.tic) == ("mle", plain.loglik, plain.aic, plain.tic)
    assert f"{fit.inflation:.4g}" in repr(fit)
    assert f"{fit.inflation:.4g}" in str(fit.summary())
    assert "overstates" in str(plain.summary())
    assert_consistent(fit, X)
    assert np.abs((fit.conf_int(method="profile") - fit.conf_int()) / fit.se[:, None]).max() < 0.8


@pytest.mark.parametrize(
    "options", [{"method": "mle"}, {"cov": "model"}, {"cov": "hc2"}, {"cov": None}, {"rescale": False}]
)
def test_explicit_options_give_the_plain_mle(data, options):
    X, y = data
    fit = ml.fit(X, y, **options)
    assert fit.inflation == 1
    assert np.abs(np.c_[np.ones(400), X].T @ (y - fit.predict(X))).max() < 1e-8


def test_few_predictors_are_rescaled_only_on_request(data):
    X, y = data
    assert ml.fit(X[:, :19], y).inflation == 1 < ml.fit(X[:, :19], y, rescale=True).inflation
    assert ml.fit(X[:, :20], y).inflation > 1
    assert_allclose(ml.fit(X, y, cov=None, rescale=True).coef, ml.fit(X, y).coef)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rescale": "yes"}, "True or False"),
        ({"rescale": True, "method": "firth"}, "maximum likelihood and mDYPL"),
        ({"rescale": True, "cov": "model"}, "robust"),
        ({"rescale": True, "link": "cauchit"}, "concave"),
        ({"method": "mdypl", "link": "probit"}, "logit link"),
        ({"method": "mdypl", "cov": "hc0"}, "hc0"),
        ({"method": "mdypl", "cluster": np.arange(400) // 4}, "clusters"),
        ({"method": "mdypl", "offset": 1}, "offset"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ml.InputError, match=message):
        ml.fit(*data, **options)


@pytest.mark.parametrize("method", ["auto", "mdypl"])
def test_counts_equal_the_rows_written_out(data, method):
    X, y = data
    counts = np.arange(400) % 3
    grouped = ml.fit(X, y, freq_weights=counts, method=method)
    written = ml.fit(X.repeat(counts, axis=0), y.repeat(counts), method=method)
    assert_allclose(grouped.conf_int(), written.conf_int(), rtol=1e-5)
    assert_allclose(grouped.lr_test().pvalue, written.lr_test().pvalue, rtol=1e-5)


def test_invariances_of_the_default(data):
    X, y = data
    fit, moved = ml.fit(X, y), np.linspace(-0.2, 0.2, 41)
    assert_allclose(ml.fit(X, 1 - y).coef, -fit.coef, rtol=1e-5)
    assert_allclose(ml.fit(X, y, offset=moved[0] + X @ moved[1:]).coef + moved, fit.coef, rtol=1e-5)
    assert_allclose(ml.fit(X, y, sampling_weights=np.full(400, 7.0)).coef, fit.coef, rtol=1e-5)
    assert_allclose(ml.fit(X, y, cluster=np.arange(400) // 4).coef, fit.coef)
    assert ml.fit(X, y, link="cloglog").inflation > 1 == ml.fit(X, y, link="cauchit").inflation


def test_a_wild_row_is_not_a_strong_signal(data):
    X, y = data
    fit = ml.fit(X, y)
    X[np.argmax(fit.predict(X) * y)] *= 1e4
    assert_allclose(ml.fit(X, y).inflation, fit.inflation, rtol=0.01)


def test_an_uneven_design_is_not_rescaled():
    X, y, *_ = simulate(np.random.default_rng(0), 800, 0.075, 1.5, active=1, design="blocks")
    assert ml.fit(X, y).inflation == 1 < ml.fit(X, y, rescale=True).inflation


def test_mdypl_fits_the_shrunken_response():
    X, y = logistic_data(120, 70, intercept=-0.5, seed=1).values()
    fit, Z = ml.fit(X, y, method="mdypl"), np.c_[np.ones(120), X]
    shrunken, corrected = 0.5 + (y - 0.5) * 120 / 190, ml.highdim_correct(fit)
    assert np.abs(Z.T @ (shrunken - fit.predict(X))).max() < 1e-8
    assert_allclose(fit.loglik, log_expit((2 * y - 1) * (Z @ fit.coef)).sum())
    assert_allclose(fit.conf_int(), corrected.conf_int())
    assert_allclose(fit.pvalues, corrected.pvalues)
    assert_allclose(fit.to_frame()["rescaled"], corrected.coef)
    assert_allclose(fit.lr_test("x3").scale, corrected.lrt_scale)
    assert_allclose(fit.lr_test().statistic[3], fit.lr_test("x3").statistic, atol=1e-6)
    assert fit.separation.kind == "complete"
    assert_allclose(ml.fit(np.c_[X, X[:, :9]], y, method="mdypl", collinear="drop").coef, fit.coef)
    with pytest.raises(ml.CollinearityError):
        ml.fit(np.c_[X, X[:, 0]], y, method="mdypl")
    X[0] += 1
    with pytest.raises(ml.InputError, match="changed"):
        fit.lr_test()


def test_wide_separated_data_get_rescaled_mdypl():
    X, y = logistic_data(300, 120, 5, seed=1).values()
    with pytest.warns(ml.SeparationWarning, match="mDYPL"):
        fit = ml.fit(X, y)
    assert (fit.method, fit.separation.kind) == ("mdypl", "complete")
    assert_allclose(fit.coef, ml.fit(X, y, method="mdypl", rescale=True).coef, rtol=1e-6)
    assert_consistent(fit, X)
    assert fit.wald_test().pvalue < 0.01
    assert fit.lr_test(list(fit.names[1:])).pvalue < 0.01
    for options, name in (
        ({"rescale": False}, "Firth"),
        ({"offset": X[:, 0]}, "Firth"),
        ({"link": "probit"}, "mDYPL"),
    ):
        with pytest.warns(ml.SeparationWarning, match=name):
            ml.fit(X, y, **options)


def test_a_wide_firth_fallback_profiles_only_what_diverges():
    X, y = with_separating_dummy(logistic_data(800, 110, seed=1)).values()
    with pytest.warns(ml.SeparationWarning, match="Firth"):
        fit = ml.fit(X, y)
    assert_allclose(fit.pvalues[:-1], chi2.sf((fit.coef / fit.se) ** 2, 1)[:-1])
    assert_allclose(fit.conf_int()[:-1], fit.conf_int(method="wald")[:-1])
    assert_allclose([fit.lr_test("x109").pvalue, fit.wald_test("x109").pvalue], fit.pvalues[-1], rtol=1e-6)
    assert_allclose(fit.wald_test("x109", fit.conf_int()[-1, 0]).pvalue, 0.05, rtol=1e-4)
    assert "only x109 had one" in str(fit.without_data().summary())
    with pytest.raises(ml.SeparationError, match="mdypl"):
        ml.fit(X[:, -30:], y, rescale=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"link": "probit"}, {"link": "cloglog"}, {"offset": np.linspace(-2, 2, 400)}, {"intercept": False}],
)
@pytest.mark.parametrize("layout", [np.asarray, csr_array, lambda X: 1e7 + 1e3 * X.cumsum(axis=1)])
def test_all_tests_at_once_equal_one_at_a_time(data, options, layout):
    X, y = data
    X[:, 0] += 1.5 * y
    fit = ml.fit(layout(X), y, method="mle", threads=2, **options)
    held = [[j] for j in range(len(fit.coef))][-40:]
    expected = lr_statistics(*solution_of(fit).maximum(), held)
    assert_allclose(fit.lr_test().statistic, expected, rtol=5e-7, atol=2e-7)


def test_tests_that_the_batch_does_not_finish_are_refitted(data, monkeypatch):
    fit = ml.fit(*data)
    expected = fit.lr_test().statistic
    monkeypatch.setattr(all_lr_tests, "MAX_STEPS", 2)
    assert_allclose(fit.lr_test().statistic, expected, atol=1e-6)


def test_corrections(data):
    X, y = data
    fit, Z = ml.fit(X, y), np.c_[np.ones(400), X]
    tests = {name: fit.lr_test(correction=name) for name in ("none", "bartlett", "highdim", "auto")}
    for test in tests.values():
        assert_allclose(test.statistic, tests["none"].statistic)
        assert_allclose(test.pvalue, chi2.sf(test.statistic / test.scale, 1))
    assert_allclose(tests["none"].scale, 1)
    assert_allclose([tests["auto"].scale, tests["highdim"].scale], ml.highdim_correct(fit).lrt_scale)
    assert_allclose(tests["bartlett"].scale, [highdim.bartlett_scale(Z, [j]) for j in range(1, 41)])
    assert_allclose(fit.lr_test(["x0", "x5"], "bartlett").scale, highdim.bartlett_scale(Z, [1, 6]))
    assert ml.fit(X[:, :19], y).lr_test("x0").scale == 1


def test_a_test_of_every_slope_holds_its_level():
    fits = (ml.fit(*logistic_data(300, 75, 0, seed=seed).values(), cov=None) for seed in range(100))
    tests = [fit.lr_test(list(fit.names[1:])) for fit in fits]
    assert abs(np.mean([test.statistic / test.scale for test in tests]) - 75) < 3


def test_diagnose_places_the_data_against_the_boundary(data):
    def finding(fit):
        return next(f for f in ml.diagnose(fit).findings if f.kind == "too_many_predictors")

    limit = ml.highdim_correct(fit := ml.fit(*data)).constants
    boundary = ml.existence_boundary(limit.gamma, limit.intercept)
    assert f"inside the existence boundary, which is at about {boundary:.2g}" in finding(fit).message
    assert "already corrected" in finding(fit).message
    assert "rescale=True" in finding(ml.fit(*data, method="mle", link="cloglog")).next_call
    X, y = logistic_data(150, 75, 3).values()
    for method, call in (("firth", "mdypl"), ("mdypl", "highdim_correct")):
        found = finding(ml.fit(X, y, method=method))
        assert "past the existence boundary" in found.message
        assert call in found.next_call


def test_the_bootstrap_of_a_rescaled_fit_covers_a_strong_effect():
    covered, ratios = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((300, 30))
        fit = ml.fit(X + 3, rng.logistic(size=300) < 2 * X[:, 0] - 1)
        result = ml.bootstrap(fit, 100, seed=0)
        assert result.kind == "resized"
        assert_allclose(result.coef, fit.coef)
        assert (np.abs(result.bias) < 0.6 * result.se).all()
        low, high = result.conf_int()[1]
        covered.append(low < 2 < high)
        ratios.append(np.median(result.se / fit.se))
    assert sum(covered) >= 10
    assert 0.85 < np.mean(ratios) < 1.15


def test_rows_are_not_redrawn_silently_with_many_predictors():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((300, 40))
    y = rng.logistic(size=300) < 2 * X[:, 0]
    with pytest.raises(ml.InputError, match=r"many predictors.*leave out kind"):
        ml.bootstrap(ml.fit(X, y), kind="pairs")
    with pytest.raises(ml.InputError, match="many predictors"):
        ml.bootstrap(ml.fit(X, y, cluster=np.arange(300) // 3))
    assert "A bias exceeds" in str(ml.bootstrap(ml.fit(X, y, method="mle"), 50, seed=0))
