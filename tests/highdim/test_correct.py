import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from baselines import highdim as baseline
from calibration.highdim import replicate
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.stats import norm
from simulate import logistic_data

import mislogit as ml
from mislogit.model import wide


@pytest.fixture
def data():
    return logistic_data(400, 60, intercept=-0.7, seed=2).values()


def test_against_numpy(data):
    X, y = data
    fit, Z = ml.fit(X, y, method="mle"), np.c_[np.ones(400), X]
    result = ml.highdim_correct(fit)
    limit = ml.highdim_constants(0.15, result.gamma, result.constants.intercept)
    assert_allclose(limit.eta, baseline.left_out_predictors(Z, y, fit.coef).std(), rtol=1e-5)
    assert_allclose(limit.fitted_intercept, (Z @ fit.coef).mean(), rtol=1e-5)
    assert_allclose(
        [result.alpha, result.sigma, result.lrt_scale], [limit.alpha, limit.sigma, limit.lrt_scale], 1e-5
    )
    assert_allclose(result.coef[1:] * result.alpha, fit.coef[1:])
    assert_allclose((Z @ result.coef).mean(), limit.intercept)
    information = Z.T * baseline.score_and_weight(Z @ fit.coef, y, "logit")[1] @ Z
    assert_allclose(result.cov * result.alpha**2, result.lrt_scale * np.linalg.inv(information), 1e-5, 1e-8)
    theirs = result.sigma / result.alpha * np.sqrt(0.85 * np.diag(np.linalg.inv(Z.T @ Z)))
    assert np.median(result.se / theirs) == pytest.approx(1, abs=0.03)
    assert_allclose(np.diag(result.cov), result.se**2)
    assert_allclose(result.pvalues, 2 * norm.sf(np.abs(result.coef / result.se)))
    assert_allclose(result.conf_int(0.9)[:, 1], result.coef + norm.isf(0.05) * result.se)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_form_of_the_fit_does_not_matter(data, link):
    X, y = data
    expected = ml.highdim_correct(ml.fit(X, y, method="mle", link=link))
    for fit, unit in (
        (ml.fit(X, y, link=link), 1),
        (ml.fit(X, y, link=link, cov="model"), 1),
        (ml.fit(csr_array(X), y, link=link, cov=None), 1),
        (ml.fit(1e6 + 100 * X, y, link=link), 100),
        (ml.fit(np.c_[np.ones(400), X + 3], y, link=link, intercept=False), 1),
        (ml.fit(np.c_[X, X[:, 0]], y, link=link, collinear="drop"), 1),
    ):
        result = ml.highdim_correct(fit)
        assert_allclose(unit * result.coef[1:], expected.coef[1:], rtol=1e-5)
        assert_allclose(unit * result.se[1:], expected.se[1:], rtol=1e-5)


def test_no_signal():
    results = [
        ml.highdim_correct(ml.fit(*logistic_data(300, 60, 0, seed=seed).values())) for seed in range(12)
    ]
    assert min(result.gamma for result in results) == 0
    assert_allclose([result.lrt_scale for result in results], ml.highdim_constants(0.2).lrt_scale, rtol=0.03)


@pytest.mark.parametrize(
    ("estimator", "measure", "count", "band", "setting"),
    [
        ("lr_test", "size", 80, (0.04, 0.06), {}),
        ("highdim_correct", "coverage", 80, (0.935, 0.965), {"gamma": 1, "intercept": -1.5}),
        ("highdim_correct", "coverage", 400, (0.92, 0.98), {"active": 2}),
        ("highdim_correct", "coverage", 150, (0.92, 0.99), {"active": 2, "design": "lognormal"}),
        # Separated. The Monte Carlo error is 0.02, and without the error in alpha the rate is about 0.87.
        ("default", "coverage", 150, (0.91, 1), {"active": 1, "kappa": 0.2, "gamma": 4, "twist": "probit"}),
        ("default", "coverage", 100, (0.93, 1), {"active": 2}),
        ("mdypl", "coverage", 15, (0.93, 0.975), {"kappa": 0.5}),
    ],
)
@pytest.mark.filterwarnings("ignore::mislogit.SeparationWarning")
def test_error_rates(estimator, measure, count, band, setting):
    rng = np.random.default_rng(0)
    rate = np.concatenate([replicate(rng, estimator, measure, n=400, **setting) for _ in range(count)]).mean()
    assert band[0] < rate < band[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": np.arange(400) // 4}, "clusters"),
        ({"sampling_weights": 1 + np.arange(400) % 2}, "sampling weights"),
        ({"freq_weights": 1 + np.arange(400) % 2}, "frequency weights"),
        ({"trials": 2}, "trials"),
        ({"offset": np.linspace(0, 1, 400)}, "an offset"),
        ({"link": "cloglog"}, "cloglog link"),
        ({"method": "firth"}, 'method="firth"'),
    ],
)
def test_fits_outside_the_theory_are_refused(data, options, message):
    fit = ml.fit(*data, **options)
    for call in (ml.highdim_correct, *(lambda f, c=c: f.lr_test("x0", c) for c in ("highdim", "bartlett"))):
        with pytest.raises(ml.InputError, match=message):
            call(fit)


def test_past_the_boundary_is_refused():
    samples = (logistic_data(40, 20, 0, seed=seed).values() for seed in range(50))
    lucky = next(ml.fit(X, y) for X, y in samples if ml.detect_separation(X, y).kind == "none")
    assert lucky.inflation == 1
    with pytest.raises(ml.InputError, match="past the existence boundary"):
        ml.highdim_correct(lucky)


def test_a_missing_root_is_reported_but_does_not_stop_a_default(data, monkeypatch):
    monkeypatch.setattr(wide, "find_rescaling", lambda *arguments: None)
    fit = ml.fit(*data)
    assert fit.inflation == fit.lr_test("x0").scale == 1
    assert "overstates" in str(fit.summary())
    with pytest.raises(ml.ConvergenceError, match="No signal strength"):
        ml.highdim_correct(fit)
    with pytest.warns(ml.SeparationWarning, match="Firth"):
        assert ml.fit(*logistic_data(100, 60).values()).method == "firth"


def test_result_prints_and_pickles(data):
    result = pickle.loads(pickle.dumps(ml.highdim_correct(ml.fit(*data))))
    assert "p / n = 0.15" in str(result.summary())
    assert "kappa=0.15" in repr(result)
    assert_allclose(result.to_frame()["pvalue"], result.pvalues)


def test_example(capsys):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "many_predictors.py")
    example["main"](["--rows", "400", "--data-sets", "40"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("   5.00%")]
    assert_allclose([float(row[1][:-1]) for row in rows], [11.1, 7.0, 5.0], atol=1)
