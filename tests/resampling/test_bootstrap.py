import pickle
import warnings

import numpy as np
import pytest
from check_data import grouped, sample, with_separating_dummy
from scipy import sparse

import mislogit as ml
from mislogit.model.result import solution_of
from mislogit.resampling.draws import draw_pairs, map_batches


def resampled_rows(fit, count, seed):
    problem = solution_of(fit).model.problem
    batches = map_batches(draw_pairs(problem), count, len(problem.y), np.random.default_rng(seed), 1)
    times = np.concatenate([weights for _, weights in batches]).astype(int)
    return [np.repeat(np.arange(len(row)), row) for row in times]


@pytest.mark.parametrize(
    "options",
    [{}, {"link": "probit"}, {"link": "cloglog"}, *({"method": m} for m in ("firth", "flic", "flac"))],
)
def test_each_replicate_is_the_fit_of_its_resample(options):
    X, y = sample(30, 2, seed=1, extra=lambda X: 1.5 * X[:, 0])
    offset = np.sin(np.arange(30))
    fit = ml.fit(X, y, offset=offset, **options)
    result = ml.bootstrap(fit, 150, seed=3)
    with warnings.catch_warnings(action="ignore"):
        fits = [
            ml.fit(X[r], y[r], offset=offset[r], cov=None, **options) for r in resampled_rows(fit, 150, 3)
        ]
    assert result.separated.tolist() == [each.separation.kind != "none" for each in fits]
    assert result.n_separated > 0
    assert result.replicates == pytest.approx(np.array([each.coef for each in fits]), abs=1e-3)
    assert "Separated" in repr(result)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_level_that_is_not_drawn_costs_only_its_own_coefficient(store):
    X, y = sample(80, 2)
    X = np.c_[X * (abs(X) > 1.2), np.isin(np.arange(80), [y.argmin(), y.argmax()])]
    fit = ml.fit(store(X), y)
    result, resamples = ml.bootstrap(fit, 60, seed=0), resampled_rows(fit, 60, 0)
    absent = np.array([not X[rows, 2].any() for rows in resamples])
    assert result.n_collinear == absent.sum() > 0
    assert np.array_equal(np.isnan(result.replicates), np.outer(absent, [0, 0, 0, 1]))
    rows = resamples[absent.argmax()]
    assert result.replicates[absent.argmax(), :3] == pytest.approx(ml.fit(X[rows, :2], y[rows]).coef)
    assert np.isfinite(result.conf_int()).all()


def test_spreads_agree_with_the_matching_covariance():
    X, y = sample(1500, 2, extra=lambda X: 2 * X[:, 0] * X[:, 1])
    cluster, weights = np.arange(3000) // 2, np.exp(X[:, 0] / 2)
    for fit, kind in [
        (ml.fit(X, y), None),
        (ml.fit(X, y, cov="model"), "parametric"),
        (ml.fit(X, y, sampling_weights=weights), None),
        (ml.fit(np.repeat(X, 2, axis=0), np.repeat(y, 2), cluster=cluster), None),
        (ml.fit(X * 1e5 + 1.7e9, y), None),
    ]:
        result = ml.bootstrap(fit, kind=kind, seed=0)
        assert result.se == pytest.approx(fit.se, rel=0.08)
        assert np.diag(result.cov) == pytest.approx(result.se**2)
        for method in ("bc", "percentile", "basic", "normal"):
            assert (abs(result.conf_int(method=method) - fit.conf_int()) < 0.5 * fit.se[:, None]).all()


@pytest.mark.parametrize("kind", ["pairs", "parametric"])
def test_counts_are_resampled_as_people(kind):
    (X, events, trials), people = grouped()
    fits = ml.fit(X, events, trials=trials), ml.fit(*people)
    counted, written = (ml.bootstrap(fit, 3000, kind=kind, seed=0).se for fit in fits)
    assert counted == pytest.approx(written, rel=0.07)


@pytest.mark.parametrize("kind", ["pairs", "cluster", "parametric"])
def test_a_seed_fixes_the_result_for_any_threads(kind):
    X, y = sample(3000)
    before = X.copy(), y.copy()
    fit = ml.fit(X, y, cluster=np.arange(3000) % 40 if kind == "cluster" else None)
    one, three, other = (
        ml.bootstrap(fit, 100, kind=kind, seed=seed, threads=threads).replicates
        for seed, threads in [(5, 1), (np.random.default_rng(5), 3), (6, 1)]
    )
    assert np.array_equal(one, three)
    assert len(np.unique(np.r_[one, other], axis=0)) == 200
    assert all(map(np.array_equal, before, (X, y)))


def test_separated_data_get_the_parametric_kind_only():
    X, y = sample(100)
    fit = ml.fit(with_separating_dummy(X, y), y, method="firth")
    result = pickle.loads(pickle.dumps(ml.bootstrap(fit, 100, seed=0)))
    assert result.kind == "parametric"
    assert np.isfinite(result.to_frame().to_numpy()).all()
    with pytest.raises(ml.SeparationError, match="parametric"):
        ml.bootstrap(fit, kind="pairs")


def test_refusals():
    X, y = sample()
    fit = ml.fit(X, y)
    with pytest.warns(ml.MislogitWarning):
        fractional = ml.fit(X, y, freq_weights=1.5 + y)
    for message, subject, options in [
        ("ignore this fit's clusters", ml.fit(X, y, cluster=np.arange(300) % 20), {"kind": "pairs"}),
        ("made with cluster", fit, {"kind": "cluster"}),
        ("sampling weights", ml.fit(X, y, sampling_weights=1 + y), {"kind": "parametric"}),
        ("whole numbers", fractional, {"kind": "parametric"}),
        ("n_resamples", fit, {"n_resamples": 1}),
        ("n_resamples", fit, {"n_resamples": 10**9}),
        ("seed", fit, {"seed": -1}),
        ("without_data", fit.without_data(), {}),
    ]:
        with pytest.raises(ml.InputError, match=message):
            ml.bootstrap(subject, **options)


def test_a_coefficient_that_rests_on_one_cluster_gets_no_error():
    X, y = sample()
    cluster = np.arange(300) // 15
    result = ml.bootstrap(ml.fit(np.c_[X, cluster == 0], y, cluster=cluster, cov=None), 50, seed=0)
    assert np.isnan(result.se).tolist() == [False] * 4 + [True]
    assert "resampled: x3" in repr(result)


def test_an_mdypl_fit_is_sent_to_its_own_intervals():
    with pytest.raises(ml.InputError, match=r"rescaling.*conf_int"):
        ml.bootstrap(ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40, method="mdypl"))
