import pickle
import tracemalloc

import numpy as np
import pytest
from baselines.checks import hosmer_lemeshow, score_test
from check_data import arithmetic_data, grouped, sample, with_ones, with_separating_dummy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import mislogit as ml
from mislogit.diagnostics.specification import score_test as prepare
from mislogit.diagnostics.subject import subject_of

SCORE_KINDS = ("information", "link", "quadratic")
KINDS = (*SCORE_KINDS, "hosmer_lemeshow")


def chi2_test(fit, kind="information", **options):
    test = ml.specification_test(fit, kind, reference="chi2", **options)
    return test.statistic, test.df, test.pvalue


def test_information_test_matches_rao_test_of_r():
    fit = ml.fit(*arithmetic_data())
    assert chi2_test(fit) == pytest.approx((12.4089493834, 9, 0.191223890299), rel=1e-8)
    default = ml.specification_test(fit, seed=0)
    assert (default.reference, default.n_resamples) == ("bootstrap", 999)
    assert default.chi2_pvalue == pytest.approx(0.191223890299)
    assert 0.05 < default.pvalue < 0.3


@pytest.mark.parametrize("kind", SCORE_KINDS)
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize(("intercept", "shift"), [(True, 0), (True, 0.3), (False, 0)])
def test_score_tests_match_the_baseline(kind, link, intercept, shift):
    X, y = sample(530)
    X[:, 2] = X[:, 2] > 0
    offset = shift * np.cos(np.arange(530))
    fit = ml.fit(X, y, link=link, intercept=intercept, offset=offset if shift else None)
    Z = with_ones(X) if intercept else X
    statistic, df, excess = score_test(Z, y, Z @ fit.coef + offset, kind, link)
    assert chi2_test(fit, kind)[:2] == pytest.approx((statistic, df), rel=1e-5)
    subject = subject_of(fit, 1)
    assert prepare(subject, kind).kernel.excess_variance(subject.estimate.theta) == pytest.approx(
        excess, rel=1e-4
    )


def test_hosmer_lemeshow_matches_the_baseline():
    X, y = sample(503)
    fit = ml.fit(X, y)
    for groups in (10, 7):
        expected = hosmer_lemeshow(y, fit.predict(X), groups), groups - 2
        assert chi2_test(fit, "hosmer_lemeshow", groups=groups)[:2] == pytest.approx(expected)


def test_hosmer_lemeshow_on_few_patterns_is_pearsons_test():
    X, events = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 0], [2, 1]]), np.array([5, 9, 12, 20, 14, 27])
    fit = ml.fit(X, events, trials=30)
    expected = 30 * fit.predict(X)
    pearson = ((events - expected) ** 2 / (expected * (1 - expected / 30))).sum()
    test = ml.specification_test(fit, "hosmer_lemeshow")
    assert (test.statistic, test.df) == pytest.approx((pearson, 3))
    assert "6 of 10" in test.notes[0]


@pytest.mark.parametrize("kind", KINDS)
@settings(derandomize=True, max_examples=10, deadline=None)
@given(seed=st.integers(0, 1000))
def test_counts_equal_their_rows_in_any_order(kind, seed):
    (X, events, trials), (rows, y) = grouped(seed=seed)
    order = np.random.default_rng(seed).permutation(len(y))
    expected = chi2_test(ml.fit(rows[order], y[order]), kind)
    assert chi2_test(ml.fit(X, events, trials=trials), kind) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_units_storage_and_estimator_do_not_matter(kind):
    X, y = sample(600, 4)
    X[:, 2:] = X[:, 2:] > 1.5
    expected = pytest.approx(chi2_test(ml.fit(X, y), kind), rel=1e-5)
    holed = np.r_[X, np.full((1, 4), np.nan)]
    for fit in (
        ml.fit(X * [1e6, 1e-6, 1, 1] + [1.7e9, 0, 0, 2000], y),
        ml.fit(sparse.csr_array(X), y),
        ml.fit(np.c_[X, X[:, 0]], y, collinear="drop"),
        ml.fit(holed, np.r_[y, 1], missing="drop"),
        ml.fit(np.c_[X[:, 0], X[:, 0] + 1e-4 * X[:, 1], X[:, 2:]], y),
        *(ml.fit(X, y, method=method) for method in ("firth", "flic", "flac")),
    ):
        assert chi2_test(fit, kind) == expected


def test_sparse_dummies_equal_dense_ones():
    rng = np.random.default_rng(0)
    X = np.c_[np.eye(30)[rng.integers(30, size=3000), 1:], rng.standard_normal(3000)]
    y = rng.logistic(size=3000) < X @ rng.normal(0, 0.5, 30)
    for kind in KINDS:
        assert chi2_test(ml.fit(sparse.csr_array(X), y), kind) == pytest.approx(chi2_test(ml.fit(X, y), kind))


@pytest.mark.parametrize("kind", KINDS)
def test_bootstrap_repeats_for_any_threads_and_is_near_chi2(kind):
    fit = ml.fit(*sample(500, 2))
    one, two = (ml.specification_test(fit, kind, n_resamples=399, seed=1, threads=t) for t in (1, 3))
    assert one.pvalue == two.pvalue == pytest.approx(one.chi2_pvalue, abs=0.15)


@pytest.mark.parametrize("kind", KINDS)
def test_an_omitted_square_is_rejected(kind):
    fit = ml.fit(*sample(1000, 2, extra=lambda X: 2 * X[:, 0] + X[:, 0] ** 2))
    assert ml.specification_test(fit, kind, seed=0).pvalue < 0.01


def test_large_problems_are_cut_down_and_say_so():
    X, y = sample(20_000, 70)
    fit = ml.fit(X, y)
    tracemalloc.start()
    test = ml.specification_test(fit, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (test.reference, test.df) == ("scaled chi2", 103)
    assert "50 strongest" in test.notes[0]
    assert "asymptotic" in test.notes[1]
    assert test.pvalue > 0.01
    assert test.statistic == pytest.approx(ml.specification_test(fit, threads=1).statistic)
    assert peak < X.nbytes / 3


def test_separated_data_are_tested_at_firths_estimate():
    X, y = sample(150, 2)
    X = with_separating_dummy(X, y)
    fit, Z = ml.fit(X, y, method="firth"), with_ones(X)
    test = ml.specification_test(fit, "link", seed=0)
    assert test.statistic == pytest.approx(score_test(Z, y, Z @ fit.coef, "link")[0])
    assert test.reference == "bootstrap"
    assert "separated" in test.notes[0]
    with pytest.raises(ml.SeparationError, match="cannot be tested"):
        ml.specification_test(ml.fit(X, X[:, 0] > 0, method="firth"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("levels", [1, 2, 3, 12, 40])
def test_a_saturated_model_is_refused(kind, levels):
    X = np.eye(levels)[np.arange(2000) % levels, 1:]
    with pytest.raises(ml.InputError, match="saturated"):
        ml.specification_test(ml.fit(X, sample(2000)[1]), kind)


def test_other_refusals():
    X, y = sample()
    fit = ml.fit(X, y)
    for message, subject, options in [
        ("sampling weights", ml.fit(X, y, sampling_weights=1 + y), {}),
        ("clusters", ml.fit(X, y, cluster=np.arange(300) // 10), {}),
        ("without_data", fit.without_data(), {}),
        ("mislogit.fit", X, {}),
        ("kind must be", fit, {"kind": "opg"}),
        ("groups applies", fit, {"groups": 5}),
        ("n_resamples", fit, {"n_resamples": 5}),
        ("does not apply", fit, {"n_resamples": 99, "reference": "chi2"}),
    ]:
        with pytest.raises(ml.InputError, match=message):
            ml.specification_test(subject, **options)
    X[0] += 1
    with pytest.raises(ml.InputError, match="changed"):
        ml.specification_test(fit)


def test_the_result_prints_and_pickles():
    test = pickle.loads(pickle.dumps(ml.specification_test(ml.fit(*sample()), "Hosmer_Lemeshow")))
    assert "on 8 df" in repr(test)
    assert test.groups["size"].sum() == 300
    assert test.to_frame().loc["hosmer_lemeshow", "pvalue"] == test.pvalue


def test_a_crowded_model_is_not_left_to_plain_chi2():
    assert ml.specification_test(ml.fit(*sample(200, 20)), "link", seed=0).reference == "bootstrap"
    test = ml.specification_test(ml.fit(*sample(2000, 300)), "link", seed=0)
    assert "20 resamples" in test.notes[0]
    assert test.pvalue > test.chi2_pvalue


@pytest.mark.filterwarnings("ignore::mislogit.SeparationWarning")
@pytest.mark.parametrize("separated", [False, True])
def test_an_mdypl_fit_is_tested_as_any_other(separated):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    y = rng.logistic(size=200) < X[:, 0]
    if separated:
        X[:, 2] = y & (np.arange(200) < 20)
    tests = [ml.specification_test(ml.fit(X, y, method=m), n_resamples=39, seed=0) for m in ("auto", "mdypl")]
    assert tests[1].statistic == pytest.approx(tests[0].statistic, rel=1e-5)
    assert (tests[1].pvalue, tests[1].notes) == (tests[0].pvalue, tests[0].notes)
