import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import mannwhitneyu

import mislogit as ml
from mislogit.data import as_problem
from mislogit.selection.folds import deal

RNG = np.random.default_rng(0)
X = RNG.standard_normal((120, 40)) * (RNG.random((120, 40)) < 0.6)
Y = (RNG.random(120) < expit(2 * X[:, 0] - 2 * X[:, 1] - 0.5)).astype(float)
LABELS = np.arange(120) % 4
GRID = {"n_lambdas": 10, "min_ratio": 0.05}

MEASURES = {
    "deviance": lambda y, mu: -2 * np.mean(np.log(np.where(y, mu, 1 - mu))),
    "brier": lambda y, mu: np.mean((y - mu) ** 2),
    "error": lambda y, mu: np.mean((mu > 0.5) != y),
    "auc": lambda y, mu: mannwhitneyu(mu[y == 1], mu[y == 0]).statistic / (y.sum() * (1 - y).sum()),
}


def by_hand(X, lambdas, measure, offset, **options):
    """Each fold's scores, from separate paths on the training rows alone."""
    scores = []
    for fold in range(4):
        out = fold == LABELS
        path = ml.lasso_path(X[~out], Y[~out], lambdas=lambdas, offset=offset[~out], **options)
        scores.append([MEASURES[measure](Y[out], mu) for mu in path.predict(X[out], offset[out]).T])
    return np.array(scores)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csc_array])
def test_curve_equals_separate_fits(measure, layout):
    offset, options = X[:, 5], {"tol": 1e-8, "penalty_factor": {3: 0}}
    cv = ml.lasso_cv(layout(X), Y, folds=LABELS, measure=measure, offset=offset, **GRID, **options)
    scores = by_hand(X, cv.lambdas, measure, offset, **options)
    assert_allclose(cv.curve, scores.mean(axis=0), rtol=1e-6)
    assert_allclose(cv.curve_se, scores.std(axis=0, ddof=1) / 2, rtol=1e-5)
    loss = -cv.curve if measure == "auc" else cv.curve
    assert cv.lambda_min == cv.lambdas[loss.argmin()]
    assert cv.lambda_1se == cv.lambdas[np.argmax(loss <= loss.min() + cv.curve_se[loss.argmin()])]


def test_a_held_out_outlier_does_not_blur_its_column():
    wild = X.copy()
    wild[0, 0] = 1e10
    cv = ml.lasso_cv(wild, Y, folds=LABELS, measure="brier", tol=1e-3, **GRID)
    assert_allclose(cv.curve, by_hand(wild, cv.lambdas, "brier", 0 * Y, tol=1e-8).mean(axis=0), rtol=1e-3)


def test_a_seed_fixes_the_result_on_any_number_of_threads():
    one, three, other = (ml.lasso_cv(X, Y, seed=s, threads=t, **GRID) for s, t in [(1, 1), (1, 3), (2, 1)])
    assert_array_equal(one.curve, three.curve)
    assert (one.curve != other.curve).any()


@pytest.mark.parametrize("counts", [None, np.arange(120) % 5])
def test_folds_share_out_each_class_evenly(counts):
    problem = as_problem(X, Y, freq_weights=counts)
    folds = deal(problem, 7, None, np.random.default_rng(0))
    parts = [folds.split(fold) for fold in range(7)]
    assert np.ptp([held.weight @ held.y for _, held in parts]) <= 1
    assert np.ptp([held.weight.sum() for _, held in parts]) <= 2
    whole = np.ones(120) if counts is None else counts
    assert_array_equal(sum(held.weight for _, held in parts), whole)
    assert_array_equal(parts[0][0].weight + parts[0][1].weight, whole)


def test_groups_stay_whole_so_copies_of_a_row_do_not_leak():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((60, 100))).add_prefix("v").assign(y=rng.random(60) < 0.5)
    frame = pd.concat([frame.assign(who=[f"p{i}" for i in range(60)])] * 4, ignore_index=True)
    assert ml.lasso_cv(frame, "y", groups="who", seed=0, **GRID).curve.min() > 1.2
    assert ml.lasso_cv(frame.drop(columns="who"), "y", seed=0, **GRID).curve.min() < 0.5


def test_two_events_are_enough_and_one_is_not():
    assert np.isfinite(ml.lasso_cv(X, np.arange(120) < 2, seed=0, **GRID).curve).all()
    with pytest.raises(ml.InputError, match="each class in at least two folds"):
        ml.lasso_cv(X, np.arange(120) < 1)


def test_result():
    cv = pickle.loads(pickle.dumps(ml.lasso_cv(X, Y, seed=0, **GRID)))
    assert_allclose(cv.predict(X), expit(cv.coef[0] + X @ cv.coef[1:]))
    assert_array_equal(cv.coef_at("min"), cv.path.coef[cv.curve.argmin()])
    assert_array_equal(cv.to_frame()["deviance"], cv.curve)
    assert "10-fold" in str(cv.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 121}, "only 120"),
        ({"folds": np.zeros(120)}, "different labels"),
        ({"folds": LABELS, "groups": LABELS}, "not both"),
        ({"groups": LABELS}, "as many groups"),
        ({"folds": 120, "measure": "auc"}, "both classes"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ml.InputError, match=message):
        ml.lasso_cv(X, Y, **options)
