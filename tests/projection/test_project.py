import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from baselines import projection as baseline
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.special import expit, ndtr, roots_genlaguerre

import mislogit as ml
from mislogit import responses as r

COV = np.array([[1.0, 0.3, 0.5], [0.3, 2.0, -0.4], [0.5, -0.4, 1.5]])
MEAN = np.array([0.5, -1.0, 0.2])
BETA = np.array([0.4, 0.5, -0.3, 0.8])
NORMAL = ml.Gaussian(1.0)
NOISY = r.mislabelled(r.probit, 0.05, 0.15)


def assert_matches_rows(result, X, probs, q, rtol):
    expected = baseline.on_rows(X[:, list(result.keep)], probs, q)
    found = result.coef, result.cov, result.divergence, result.linear_coef
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, atol=rtol * np.abs(theirs).max())


@pytest.mark.parametrize("response", [r.q1, r.q2, r.q3, r.q4, r.q4_continuous, r.q5, r.cloglog], ids=repr)
def test_ruud_against_quad(response):
    result = ml.project(response, [-0.4, 1.3], NORMAL)
    assert_allclose(
        [result.coef[0], result.eta], baseline.ruud(response, -0.4, 1.3, response.breaks), atol=1e-8
    )
    assert result.error < 1e-9
    assert result.exact


@pytest.mark.parametrize("keep", [None, [2, 0], [1], []], ids=str)
def test_gaussian_against_a_grid(keep):
    X, probs = baseline.normal_grid(MEAN, COV)
    result = ml.project(NOISY, BETA, ml.Gaussian(COV, MEAN), keep)
    assert_matches_rows(result, X, probs, NOISY(BETA[0] + X @ BETA[1:]), 1e-7)


@pytest.mark.parametrize("keep", [None, [1]], ids=str)
def test_student_against_a_mixture_of_scales(keep):
    halves, shares = roots_genlaguerre(40, 12 / 2 - 1)
    X, probs = baseline.normal_grid(np.zeros(2), COV[:2, :2])
    X = np.concatenate([MEAN[:2] + X * np.sqrt(6 / half) for half in halves])
    probs = np.outer(shares / shares.sum(), probs).ravel()
    result = ml.project(NOISY, BETA[:3], ml.StudentT(COV[:2, :2], 12, MEAN[:2]), keep)
    assert_matches_rows(result, X, probs, NOISY(BETA[0] + X @ BETA[1:3]), 1e-5)


@pytest.mark.parametrize("df", [2.05, 3, 1e9])
@pytest.mark.parametrize("keep", [None, [1]], ids=str)
def test_student_tails_hold_the_whole_variance(df, keep):
    law = ml.StudentT(np.eye(2), df)
    flat = ml.project(lambda s: np.full(len(s), 0.5), [0, 1, 1], law, keep)
    assert_allclose(flat.cov.diagonal()[1:], 4 / law.cov[0, 0], rtol=1e-8)
    assert flat.active == ()


@pytest.mark.parametrize("keep", [None, [2, 0], []], ids=str)
def test_mixture_against_grids(keep):
    means, covs, shares = [MEAN, -2 * MEAN], [COV / 2, 0.3 * np.eye(3)], [0.3, 0.7]
    grids = [baseline.normal_grid(mean, cov, 30) for mean, cov in zip(means, covs, strict=True)]
    X, probs = np.r_[grids[0][0], grids[1][0]], np.r_[0.3 * grids[0][1], 0.7 * grids[1][1]]
    result = ml.project(NOISY, BETA, ml.GaussianMixture(means, covs, shares), keep)
    assert_matches_rows(result, X, probs, NOISY(BETA[0] + X @ BETA[1:]), 1e-7)


@pytest.mark.parametrize("scale", [0.1, 1, 60])
def test_one_component_is_a_gaussian(scale):
    laws = ml.Gaussian(COV, MEAN), ml.GaussianMixture([MEAN], COV)
    one, other = (ml.project(r.q4, scale * BETA, law) for law in laws)
    assert np.all(np.abs(one.coef - other.coef) <= one.coef_error + other.coef_error)
    assert one.eta == pytest.approx(other.eta)
    assert_allclose(one.cov, other.cov, rtol=1e-7)


@pytest.mark.parametrize(
    "form", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_matrix, pd.DataFrame]
)
def test_discrete_against_numpy(form):
    rng = np.random.default_rng(0)
    X, probs = rng.poisson(1, (60, 3)).astype(float), np.r_[0, rng.dirichlet(np.ones(59))]
    result = ml.project(NOISY, BETA, ml.Discrete(form(X), probs), keep=[2, 0])
    assert_matches_rows(result, X, probs, NOISY(BETA[0] + X @ BETA[1:]), 1e-10)
    whole = ml.project(lambda x: expit(x[:, 0] * x[:, 2] - 1), None, form(X))
    assert_matches_rows(whole, X, np.full(60, 1 / 60), expit(X[:, 0] * X[:, 2] - 1), 1e-10)
    assert (whole.true_active, whole.relation) == ((0, 2), "superset")


LAWS = [
    ml.Gaussian(COV, MEAN),
    ml.StudentT(COV, 7, MEAN),
    ml.GaussianMixture([MEAN, -MEAN], [COV, np.eye(3)], [0.4, 0.6]),
    ml.Discrete(np.random.default_rng(0).standard_normal((30, 3))),
    ml.Sampled([stats.expon(), stats.uniform(-2, 4), stats.bernoulli(0.3)]),
]


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_a_large_sample_converges_with_the_sandwich(law):
    result, n = ml.project(r.q4, BETA, law, keep=[0, 2], draws=2**15), 300_000
    X, y = law.simulate(r.q4, BETA, n, seed=1)
    fit = ml.fit(X[:, [0, 2]], y)
    gap = fit.coef - result.coef
    assert n * gap @ np.linalg.solve(result.cov, gap) < stats.chi2.isf(0.001, 3)
    assert_allclose(n * fit.cov, result.cov, atol=0.03 * result.cov.max())
    assert_allclose(ml.linear_direction(X[:, [0, 2]], y).linear_coef, result.linear_coef, atol=0.005)


def test_estimates_scatter_as_the_sandwich_says():
    def truth(x):
        return ndtr(-0.5 + x[:, 0] + x[:, 0] ** 2 / 2)

    result, rng = ml.project(truth, None, NORMAL), np.random.default_rng(0)
    estimates = [ml.fit(*NORMAL.simulate(truth, None, 2000, seed=rng)).coef for _ in range(1000)]
    assert_allclose(2000 * np.cov(estimates, rowvar=False), result.cov, rtol=0.15)
    assert (result.method, result.true_active) == ("quadrature", (0,))


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_a_right_model_is_its_own_projection(law):
    beta = np.array([0.4, 0.5, 0, 0.8])
    result = ml.project(r.logistic, beta, law, draws=2**12)
    assert np.all(np.abs(result.coef - beta) <= result.coef_error)
    assert result.error < 1e-9
    assert (result.active, result.relation, result.eta) == ((0, 2), "equal", pytest.approx(1))
    assert result.divergence < 1e-12


@settings(max_examples=60)
@given(st.floats(-15, 15), st.floats(-6, 4), st.sampled_from([2.5, 5, None]))
@example(-14.3029457, -5.86633835, 2.5)
@example(1.0, 3.0, 2.5)
@example(1.0, -30.0, None)
def test_the_error_bounds_hold_at_any_scale(intercept, power, df):
    beta = np.array([intercept, 10.0**power])
    result = ml.project(r.logistic, beta, ml.StudentT(1.0, df) if df else NORMAL)
    assert np.all(np.abs(result.coef - beta) <= result.coef_error)
    assert np.all(result.coef_error < 1e-5 * max(1, beta[1]))


@settings(max_examples=60)
@given(st.floats(-3, 3), st.floats(-9, -0.5), st.booleans())
def test_undeclared_breaks_are_found(place, power, jump):
    def response(s):
        return 0.1 + 0.5 * ndtr(s) + 10**power * (s > place if jump else np.tanh(np.maximum(s - place, 0)))

    told, untold = (ml.project(response, [0.2, 1.5], NORMAL, breaks=breaks) for breaks in ([place], ()))
    assert np.all(np.abs(told.coef - untold.coef) <= told.coef_error + untold.coef_error)
    assert untold.error < 1e-9


def test_a_staircase_has_its_closed_form_moments():
    steps = np.linspace(-3, 3, 200)
    result = ml.project(lambda s: np.searchsorted(steps, s) / 200, [0, 1], NORMAL)
    assert_allclose(result.linear_coef, [ndtr(-steps).mean(), stats.norm.pdf(steps).mean()], atol=1e-9)


def test_a_rough_response_reports_a_larger_error():
    single, double = (ml.project(q, [0.2, 1], NORMAL) for q in (lambda s: ndtr(s.astype("f4")), ndtr))
    assert np.abs(single.coef - double.coef).max() < single.error < 1e-5


def test_quasi_monte_carlo_is_within_its_error():
    law, exact = LAWS[1], ml.project(r.q2, [0.4, 0.5, 0, 0.8], LAWS[1])
    result = ml.project(lambda x: r.q2(0.4 + x @ [0.5, 0, 0.8]), None, law, draws=2**15)
    assert np.all(np.abs(result.coef - exact.coef) < result.coef_error)
    assert result.error < 0.01
    assert (result.exact, result.active, result.relation) == (False, (0, 2), "equal")


def test_effects_that_cancel_are_inactive():
    even = ml.project(lambda s: 0.2 + 0.5 * np.exp(-(s**2)), [0, 1, 2], ml.Gaussian(np.eye(2)))
    assert (even.active, even.relation) == ((), "subset")
    masked = np.r_[0.4, -0.8 * np.linalg.solve(COV[:2, :2], COV[:2, 2]), 0.8]
    result = ml.project(r.probit, masked, ml.Gaussian(COV), keep=[0, 1])
    assert result.active == ()
    assert np.isnan(result.eta)
    assert ml.project(r.q4, [0.3, 0, 0, 0], LAWS[0]).coef[0] == pytest.approx(np.log(1 / (1 / r.q4(0.3) - 1)))


def test_units_do_not_matter():
    units = np.array([1e-8, 1, 1e7])
    plain = ml.project(r.q3, BETA, ml.Gaussian(COV), keep=[0, 2])
    result = ml.project(r.q3, BETA / [1, *units], ml.Gaussian(COV * np.outer(units, units)), keep=[0, 2])
    factors = np.array([1, 1e-8, 1e7])
    assert_allclose(result.coef * factors, plain.coef, rtol=1e-11)
    assert_allclose(result.cov * np.outer(factors, factors), plain.cov, rtol=1e-9)


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_a_result_pickles_and_prints(law):
    result = pickle.loads(pickle.dumps(ml.project(lambda s: ndtr(s), BETA, law, ["x2", 0], draws=1024)))
    assert result.to_frame().index.tolist() == ["Intercept", "x2", "x0"]
    assert "some true ones are lost" in str(result.summary())
    assert repr(result).startswith("<Projection of <lambda>")


def step(s):
    return s > 0.3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ml.Gaussian([[1, 2], [2, 1]]), "not positive definite"),
        (lambda: ml.Gaussian(np.ones((2, 2))), "not positive definite"),
        (lambda: ml.Gaussian([[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: ml.Gaussian(COV, [0, 1]), "mean has 2"),
        (lambda: ml.Gaussian([[np.nan]]), "missing"),
        (lambda: ml.StudentT(COV, 2), "df must be"),
        (lambda: ml.GaussianMixture([0, 1], [1, -1]), r"covs\[1\] is not positive"),
        (lambda: ml.GaussianMixture([0, 1], 1, [0.5, 0.6]), "sum to one"),
        (lambda: ml.Discrete([0, 1, 2], [0.5, 0.5, 0.5]), "sum to one"),
        (lambda: ml.Discrete([0, 1], [1.5, -0.5]), "negative"),
        (lambda: ml.Sampled(lambda u: u), "dim must be"),
        (lambda: ml.Sampled(lambda u: u[:1], 2), "one row for each"),
        (lambda: ml.project(lambda s: 0.5 + s / 10, [0, 1], NORMAL), r"in \[0, 1\]"),
        (lambda: ml.project(lambda s: s * np.nan, [0, 1], NORMAL), "it is nan"),
        (lambda: ml.project(lambda s: 0.2 if s > 0 else 0.5, [0, 1], NORMAL), "vectorize"),
        (lambda: ml.project(ndtr, None, LAWS[3]), "a probability for each"),
        (lambda: ml.project("probit", [0, 1], NORMAL), "must be a function"),
        (lambda: ml.project(ndtr, [0, 1e120], NORMAL), "too large"),
        (lambda: ml.project(ndtr, [1], NORMAL), "beta must have 2"),
        (lambda: ml.project(ndtr, BETA, LAWS[0], keep=[3]), "from 0 to 2"),
        (lambda: ml.project(ndtr, BETA, LAWS[0], keep=[1, 1]), "twice"),
        (lambda: ml.project(ndtr, [0, 1], stats.norm()), "predictors must be"),
        (lambda: ml.project(ndtr, [0, 1, 1], [[0, 0], [1, 1], [2, 2], [3, 3]]), "no unique.*'x1'"),
        (lambda: ml.project(ndtr, [0, 1, 1], [[0, 0], [1, 2]]), "no unique"),
        (lambda: ml.project(np.zeros_like, [0, 1], NORMAL), "no finite"),
        *[(lambda law=law: ml.project(step, BETA, law, draws=1024), "no finite") for law in LAWS],
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ml.InputError, match=message):
        call()


def test_a_threshold_with_an_omitted_predictor_is_a_probit():
    result = ml.project(step, [0, 1, 1], ml.Gaussian(np.eye(2)), keep=[0])
    probit = ml.project(ndtr, [-0.3, 1], NORMAL)
    assert_allclose(result.coef, probit.coef, rtol=1e-10)
    assert_allclose(result.cov, probit.cov, rtol=1e-9)


def test_labelled_coefficients_and_means_are_matched_by_name():
    law = ml.Gaussian(pd.DataFrame(COV, columns=list("abc")), pd.Series(MEAN, list("abc"))[::-1])
    beta = pd.Series(BETA, ["const", *"abc"])[::-1]
    assert_allclose(law.mean, MEAN)
    assert_allclose(ml.project(r.logistic, beta, law).coef, BETA)
    assert_allclose(law.simulate(r.probit, beta, 50, seed=0)[1], law.simulate(r.probit, BETA, 50, seed=0)[1])
    numbered = ml.Gaussian(pd.DataFrame(COV))
    assert_allclose(ml.project(r.logistic, pd.Series(BETA), numbered).coef, BETA)


def test_a_vectorized_response_that_starts_with_a_whole_number_is_not_truncated():
    scalar = np.vectorize(lambda s: 0 if s < -1 else 1 if s > 1 else (s + 1) / 2)
    expected = ml.project(r.mislabelled(lambda s: np.clip((s + 1) / 2, 0, 1), 0.1), [0, 1], NORMAL)
    assert_allclose(ml.project(r.mislabelled(scalar, 0.1), [0, 1], NORMAL).eta, expected.eta)
    assert scalar.otypes is None


def test_failures_of_a_users_function_name_their_cause():
    with pytest.raises(ml.InputError, match="overflowed"):
        ml.project(np.vectorize(lambda s: 1 / (1 + math.exp(-s))), [0, 1], ml.StudentT(1, 5))
    with pytest.raises(ml.InputError, match="NumPy matrix"):
        ml.project(lambda x: expit(x.dose), None, pd.DataFrame({"dose": [0, 1, 2]}))
    with pytest.raises(ml.InputError, match="its parameters"):
        ml.Sampled([stats.gamma])
    with pytest.raises(ml.InputError, match="Check dim"):
        ml.Sampled(lambda u: u[:, 1], dim=1)


OWN = [r.q2, r.q4, r.q4_continuous, r.q6, r.cloglog, NOISY, r.clipped(r.cauchy, 0.01, 0.7)]


@settings(max_examples=150)
@given(st.sampled_from(OWN), st.floats(-4, 4), st.floats(-2, 2), st.sampled_from([2.5, 8, None]))
def test_our_own_responses_lose_nothing_by_their_fewer_panels(response, intercept, power, df):
    beta, law = [intercept, 10.0**power], ml.StudentT(1.0, df) if df else NORMAL
    own = ml.project(response, beta, law)
    unknown = ml.project(lambda s: response(s), beta, law, breaks=response.breaks)
    assert np.all(np.abs(own.coef - unknown.coef) <= own.coef_error + unknown.coef_error)
    assert_allclose(own.coef, unknown.coef, rtol=1e-10, atol=1e-10)
    assert own.divergence == pytest.approx(unknown.divergence, abs=1e-11)
    assert_allclose(own.cov, unknown.cov, atol=1e-9 * unknown.cov.max())


def test_an_altered_copy_of_our_response_is_checked_again():
    with pytest.raises(ml.InputError, match=r"in \[0, 1\]"):
        ml.project(replace(r.probit, function=np.tanh), [0, 1], NORMAL)
    bare = ml.project(replace(r.q4, breaks=()), BETA, LAWS[0])
    assert_allclose(bare.coef, ml.project(r.q4, BETA, LAWS[0]).coef, atol=1e-10)


def test_the_wave_has_its_formula():
    s = np.linspace(-30, 9, 1560).reshape(-1, 3).T
    wave, inside = 0.5 * np.cos(4 * np.pi * s), np.abs(s) <= 1
    assert_allclose(r.q4(s), np.where(inside, 0.5 + wave * ndtr(s), ndtr(s)), rtol=1e-12)
    assert_allclose(r.q4_continuous(s), np.where(inside, 0.5 + wave, 1) * ndtr(s), rtol=1e-12)
    assert_allclose(r.q4([-np.inf, np.nan, np.inf]), [0, np.nan, 1])
    assert isinstance(pickle.loads(pickle.dumps(r.q4))(0), float)
