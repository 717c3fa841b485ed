import pickle

import numpy as np
import pytest
from baselines.checks import posterior_on_grid
from check_data import arithmetic_data, grouped, sample, with_ones
from scipy import special, stats

import mislogit as ml

X, y = sample(40)
X = X[:, :1]
Z = with_ones(X)


def jeffreys(points):
    chance = special.expit(points @ Z.T)
    return 0.5 * np.linalg.slogdet(np.einsum("mi,ij,ik->mjk", chance * (1 - chance), Z, Z))[1]


def test_flat_prior_matches_gauss_hermite_quadrature():
    result = ml.posterior_mean(ml.fit(*arithmetic_data()), seed=0)
    assert (abs(result.coef - [0.5025, 1.1873, -1.4053, 1.0056]) < 4 * result.mc_error).all()
    assert (result.mc_error < 0.005).all()


@pytest.mark.parametrize(
    ("prior", "log_density"),
    [
        (0.3, lambda b: -0.5 * (b[:, 1] / 0.3) ** 2),
        ([0.2, np.inf], lambda b: -0.5 * (b[:, 0] / 0.2) ** 2),
        ("jeffreys", jeffreys),
        (stats.laplace(0, 0.2), lambda b: -abs(b[:, 1]) / 0.2),
        (stats.multivariate_normal([1, -1], 0.1), lambda b: -5 * np.square(b - [1, -1]).sum(axis=1)),
        (lambda b: -50 * (b[1] + 2) ** 2, lambda b: -50 * (b[:, 1] + 2) ** 2),
        (lambda b: 0 if b[1] < 0 else -np.inf, lambda b: np.where(b[:, 1] < 0, 0, -np.inf)),
    ],
)
def test_priors_match_a_grid(prior, log_density):
    mean, sd = posterior_on_grid(Z, y, log_density, [np.linspace(-3, 4, 50), np.arange(-3.99, 5, 0.02)])
    result = ml.posterior_mean(ml.fit(X, y), prior, seed=1)
    assert (abs(result.coef - mean) < 4 * result.mc_error + 5e-4).all()
    assert result.sd == pytest.approx(sd, rel=0.04)


@pytest.mark.parametrize("link", ["logit", "cauchit"])
def test_separated_data_need_a_prior_with_a_mean(link):
    split = X[:, 0] > 0
    fit = ml.fit(X, split, method="firth", link=link)
    axes = [np.linspace(-6, 6, 100), np.linspace(-2, 25, 150)]
    mean, _ = posterior_on_grid(Z, split, lambda b: -0.5 * (b[:, 1] / 3) ** 2, axes, link)
    assert ml.posterior_mean(fit, 3, seed=0).coef == pytest.approx(mean, abs=0.04)
    for prior in ("flat", stats.cauchy(0, 2.5)):
        with pytest.raises(ml.MislogitError, match="posterior mean"):
            ml.posterior_mean(fit, prior)


def test_monte_carlo_error_is_the_spread_over_seeds():
    fit = ml.fit(*arithmetic_data())
    results = [ml.posterior_mean(fit, n_draws=1000, seed=seed) for seed in range(100)]
    spread = np.std([result.coef for result in results], axis=0)
    assert np.mean([result.mc_error for result in results], axis=0) == pytest.approx(spread, rel=0.25)


def test_the_likelihood_alone_matters():
    (cells, events, trials), (rows, outcomes) = grouped()
    expected = ml.posterior_mean(ml.fit(rows, outcomes), seed=0, threads=1)
    assert np.array_equal(expected.coef, ml.posterior_mean(ml.fit(rows, outcomes), seed=0, threads=3).coef)
    for fit in (
        ml.fit(cells, events, trials=trials),
        ml.fit(rows + 1.7e9, outcomes),
        *(ml.fit(rows, outcomes, method=method) for method in ("firth", "flic", "flac")),
    ):
        result = pickle.loads(pickle.dumps(ml.posterior_mean(fit, seed=0)))
        assert result.to_frame()["coef"].to_numpy()[1:] == pytest.approx(expected.coef[1:], abs=0.004)


def test_refusals():
    fit = ml.fit(X, y)
    for prior in ("normal", -1, 0, np.nan, True, [1, 2, 3], {}, lambda b: b, lambda b: np.nan, stats.t):
        with pytest.raises(ml.InputError, match="prior"):
            ml.posterior_mean(fit, prior, n_draws=500)
    with pytest.raises(ml.ConvergenceError, match="support"):
        ml.posterior_mean(fit, lambda b: -np.inf, n_draws=500)
    for options in ({"sampling_weights": 1 + y}, {"cluster": np.arange(40) // 2}):
        with pytest.raises(ml.InputError, match="not valid"):
            ml.posterior_mean(ml.fit(X, y, **options))


def test_an_mdypl_fit_supplies_the_same_likelihood():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 6))
    y = rng.logistic(size=60) < 2 * X[:, 0]
    plain, shrunk = (ml.posterior_mean(ml.fit(X, y, method=m), 2.5, seed=0) for m in ("mle", "mdypl"))
    assert (np.abs(plain.coef - shrunk.coef) < 4 * np.hypot(plain.mc_error, shrunk.mc_error)).all()
