import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import mislogit as ml
from mislogit.data import as_problem
from mislogit.selection.folds import deal
from mislogit.selection.split import combine


def simulate(n=300, p=100, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, (rng.random(n) < 0.05 + 0.85 * expit(3 * X[:, 0] - 3 * X[:, 2])).astype(float)


X, Y = simulate()


def test_finds_the_signal_and_little_else():
    found = np.array(
        [ml.split_pvalues(*simulate(seed=seed), n_splits=8, seed=0).pvalues < 0.05 for seed in range(20)]
    )
    assert found[:, [0, 2]].all()
    assert np.delete(found, [0, 2], axis=1).any(axis=1).sum() <= 1


def test_one_split_is_the_robust_test_on_the_second_half():
    result = ml.split_pvalues(X, Y, n_splits=1, seed=5)
    rng = np.random.default_rng(np.random.default_rng(5).integers(2**63))
    second, columns = deal(as_problem(X, Y), 2, None, rng).of_row == 0, np.flatnonzero(result.frequency)
    expected = ml.fit(X[second][:, columns], Y[second]).pvalues[1:] * len(columns)
    assert_allclose(result.pvalues[columns], np.minimum(expected, 1), rtol=1e-6)
    assert (np.delete(result.pvalues, columns) == 1).all()


def test_splits_combine_by_their_best_quantile():
    table = np.random.default_rng(0).random((40, 3)) ** 9 / 10
    levels = np.linspace(0.05, 1, 39)
    quantiles = np.quantile(table, levels - 1e-9, axis=0, method="inverted_cdf")
    assert_allclose(combine(table), (1 - np.log(0.05)) * (quantiles / levels[:, None]).min(axis=0))


def test_the_same_seed_gives_the_same_answer_however_the_data_come():
    first = ml.split_pvalues(X, Y, n_splits=6, seed=1, threads=1)
    assert_array_equal(ml.split_pvalues(X, Y, n_splits=6, seed=1, threads=3).pvalues, first.pvalues)
    assert_allclose(
        ml.split_pvalues(scipy.sparse.csr_array(X), Y, n_splits=6, seed=1).pvalues, first.pvalues, 1e-6
    )


def test_constant_repeated_and_separating_columns():
    pvalues = ml.split_pvalues(np.c_[X, np.ones(300), X[:, 0]], Y, n_splits=6, seed=0).pvalues
    assert np.flatnonzero(pvalues < 0.05).tolist() == [0, 2]
    assert ml.split_pvalues(np.c_[X, Y], Y, n_splits=4, seed=0).pvalues[-1] < 1e-6
    assert ml.split_pvalues(X[:, 0], Y, n_splits=4, seed=0).pvalues[0] < 1e-3
    assert ml.split_pvalues(np.ones(300), Y, n_splits=4, seed=0).pvalues.tolist() == [1]


def test_a_stand_in_for_the_true_columns_is_not_credited():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 80))
    X[:, 2] = (X[:, 0] + X[:, 1]) / 1.5 + X[:, 2] / 3
    y = rng.random(1000) < expit(0.7 * X[:, 0] + 0.7 * X[:, 1])
    result = ml.split_pvalues(X, y, n_splits=10, seed=0)
    assert result.frequency[2] > 0.5
    assert result.pvalues[2] > 0.05


def test_kept_columns_pass_every_screen():
    assert ml.split_pvalues(X, Y, n_splits=4, keep=[50], seed=0).frequency[50] == 1


def test_counted_rows_are_split_person_by_person():
    design = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(float)
    events = np.random.default_rng(0).binomial(100, expit(design[:, 1] - 0.5))
    result = ml.split_pvalues(design, events, trials=np.full(16, 100), n_splits=6, seed=0)
    assert np.flatnonzero(result.pvalues < 0.05).tolist() == [1]


def test_result():
    result = pickle.loads(pickle.dumps(ml.split_pvalues(X, Y, n_splits=6, seed=0)))
    assert_array_equal(result.to_frame()["pvalue"], result.pvalues)
    assert set(result.summary().table["column"][:2]) == {"x0", "x2"}
    assert "x2" in repr(result)


def test_too_few_events():
    with pytest.raises(ml.InputError, match="at least 4 of each class"):
        ml.split_pvalues(X, np.arange(300) < 3)
