import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import mislogit as ml
from mislogit.model.result import solution_of
from mislogit.sklearn import DeepestClassifier, GICSelector, LogisticRegression

ESTIMATORS = [LogisticRegression(), GICSelector(), DeepestClassifier(budget=1e5)]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((240, 4))
    return X, (X @ [1.5, 0, -1.5, 0] + rng.logistic(size=240) > 0.5).astype(int)


@pytest.mark.filterwarnings("ignore::mislogit.MislogitWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learns_own_checks_pass(estimator):
    check_estimator(estimator)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 1, 1: 2.5}])
@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix])
def test_agrees_with_scikit_learn_without_its_penalty(data, intercept, class_weight, container):
    X, y = container(data[0]), data[1]
    options = {"fit_intercept": intercept, "class_weight": class_weight}
    ours = LogisticRegression(**options).fit(X, y)
    theirs = linear_model.LogisticRegression(C=1e12, tol=1e-10, solver="newton-cholesky", **options).fit(X, y)
    for name in ("coef_", "intercept_", "classes_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6, strict=True)
    for name in ("decision_function", "predict_proba", "predict_log_proba", "predict"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-5, strict=True)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_names_and_labels_reach_the_fit(data, frame):
    X, y = frame(dict(zip(["a", "y", "c d", "$"], data[0].T, strict=True))), np.where(data[1], "ill", "well")
    if not hasattr(StandardScaler().fit(X), "feature_names_in_"):
        pytest.skip("this scikit-learn reads no names from this frame, as 1.7 reads none from polars 2")
    model = LogisticRegression().fit(X, y)
    assert model.fit_.names == ("Intercept", "a", "y", "c d", "$")
    assert "y = well" in str(model.fit_.summary())
    assert_allclose(model.fit_.pvalues, ml.fit(*data).pvalues)
    assert_allclose(model.predict_proba(X)[:, 0], ml.fit(*data).predict(data[0]))
    assert DeepestClassifier(exact=False).fit(X, y).fit_.names == model.fit_.names


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (3.0, 7.0), ("no", "Yes"), ("A", "a")])
def test_the_second_sorted_class_is_the_event(data, labels):
    X, y = data[0], np.array(labels)[data[1]]
    model = LogisticRegression().fit(X, y)
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert_allclose(model.predict_proba(X)[:, 1], ml.fit(X, y == model.classes_[1]).predict(X))


def test_full_dummies_and_constant_columns_get_zeros(data):
    frame = pd.DataFrame({"x": data[0][:, 0], "site": np.resize([*"abc"], 240), "same": 1.0})
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["site"]), (StandardScaler(), ["same", "x"])
    ).set_output(transform="pandas")
    pipeline = make_pipeline(encode, LogisticRegression()).fit(frame, data[1])
    model, columns = pipeline[-1], pipeline[0].transform(frame).to_numpy()
    assert model.fit_.dropped_columns == ("onehotencoder__site_c", "standardscaler__same")
    assert_allclose(pipeline.predict_proba(frame)[:, 1], ml.fit(frame[["x", "site"]], data[1]).predict(frame))
    assert_allclose(columns @ model.coef_[0] + model.intercept_, pipeline.decision_function(frame))
    deepest = DeepestClassifier(exact=False).fit(columns, data[1])
    assert deepest.fit_.names == ("Intercept", "x0", "x1", "x4")
    assert_allclose(columns @ deepest.coef_[0] + deepest.intercept_, deepest.decision_function(columns))
    with pytest.raises(ml.CollinearityError):
        LogisticRegression(collinear="raise").fit(columns, data[1])


def test_coef_matches_predictions_when_rescaled():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 30))
    model = LogisticRegression().fit(X, X[:, 0] + rng.logistic(size=300) > 0)
    assert model.fit_.inflation > 1
    assert_allclose(X @ model.coef_[0] + model.intercept_, model.decision_function(X))


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"fit_intercept": False}])
def test_more_columns_than_rows_are_selected_from(container, options):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1120, 200))
    y = 2 * X[:, 150] - 2 * X[:, 199] + rng.logistic(size=1120) > 0
    with pytest.warns(ml.MislogitWarning, match="chose 2 of the 200, and there are no p-values"):
        model = LogisticRegression(**options).fit(container(X[:120]), y[:120])
    assert model.fit_.names[-2:] == ("x150", "x199")
    assert "pvalue" not in model.fit_.to_frame()
    assert model.score(container(X[120:]), y[120:]) > 0.75
    assert_allclose(X @ model.coef_[0] + model.intercept_, model.decision_function(container(X)))
    with pytest.raises(ml.InputError, match="more columns than rows"):
        LogisticRegression(collinear="raise").fit(X[:120], y[:120])


def test_wide_noise_predicts_the_share_of_events():
    X, y = np.random.default_rng(0).standard_normal((120, 200)), np.arange(120) % 4 == 0
    with pytest.warns(ml.MislogitWarning, match="chose 0 of"):
        model = LogisticRegression().fit(X, y)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X)[:, 1], 0.25)


def test_sparse_columns_keep_their_numbers_when_others_are_dropped(data):
    X = scipy.sparse.csr_array(data[0][:, [0, 0, 2]])
    assert DeepestClassifier(exact=False).fit(X, data[1]).fit_.names == ("Intercept", "x0", "x2")


def test_the_scale_of_sampling_weights_does_not_change_a_selection(data):
    weights = np.arange(240) % 3 + 1
    small = GICSelector().fit(*data, sample_weight=weights / 480)
    large = GICSelector(weighting="sampling").fit(*data, sample_weight=weights * 1000)
    assert small.get_support(indices=True).tolist() == [0, 2]
    assert_allclose(small.selection_.criterion, large.selection_.criterion)
    equal = GICSelector().fit(*data, sample_weight=0.3)
    assert_allclose(equal.selection_.criterion, ml.select(*data).criterion)


def test_a_clusters_name_cannot_take_a_predictor_away(data):
    with pytest.raises(ml.InputError, match="a label for each row"):
        LogisticRegression().fit(pd.DataFrame(data[0][:, :2], columns=["a", "b"]), data[1], cluster="a")


def test_an_estimator_in_place_of_its_fit_gets_a_hint(data):
    with pytest.raises(ml.InputError, match="its fit_ attribute"):
        ml.diagnose(LogisticRegression().fit(*data))


def test_the_meaning_of_weights(data):
    counts = np.arange(240) % 3 + 1

    def errors(weights, **options):
        return LogisticRegression(**options).fit(*data, sample_weight=weights).fit_.se

    assert_allclose(errors(counts), ml.fit(*(np.repeat(part, counts, axis=0) for part in data)).se)
    sampled = ml.fit(*data, sampling_weights=counts).se
    assert_allclose(errors(counts / 7), sampled)
    assert_allclose(errors(counts, weighting="sampling"), sampled)
    assert_allclose(
        errors(None, class_weight={0: 100, 1: 100}), ml.fit(*data, sampling_weights=np.ones(240)).se
    )
    balanced = LogisticRegression(class_weight="balanced")
    repeated = clone(balanced).fit(*(np.repeat(part, counts, axis=0) for part in data))
    assert_allclose(balanced.fit(*data, sample_weight=counts).coef_, repeated.coef_)
    clustered = LogisticRegression().fit(*data, cluster=np.arange(240) // 4)
    assert_allclose(clustered.fit_.se, ml.fit(*data, cluster=np.arange(240) // 4).se)


def test_separated_data_with_class_weights_still_predict(data):
    X, y = data[0], data[0][:, 0] > 1
    with pytest.warns(ml.SeparationWarning), pytest.warns(ml.MislogitWarning, match="no p-values"):
        model = LogisticRegression(class_weight="balanced").fit(X, y)
    assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.95
    with pytest.raises(ml.SeparationError):
        LogisticRegression(class_weight="balanced", method="mle").fit(X, y)


@pytest.mark.parametrize("method", ["mle", "firth", "flac"])
def test_pvalues_and_pickles_survive_a_change_to_the_callers_array(data, method):
    X, y = data
    expected, rows = ml.fit(X, y, method=method).pvalues, X.copy()
    model = LogisticRegression(method=method).fit(rows, y)
    rows[:] = 0
    for each in (pickle.loads(pickle.dumps(model)), model):
        assert_allclose(each.fit_.pvalues, expected)
        assert_allclose(each.predict_proba(X)[:, 1], ml.fit(X, y, method=method).predict(X))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("named", [False, True])
def test_the_data_are_not_copied(data, order, named):
    X = np.asarray(data[0], order=order)
    model = LogisticRegression().fit(pd.DataFrame(X, columns=[*"abcd"], copy=False) if named else X, data[1])
    assert np.shares_memory(solution_of(model.fit_).data().problem.X, X)


@pytest.mark.parametrize("estimator", [*ESTIMATORS, LogisticRegression(cov=None)], ids=repr)
def test_a_saved_estimator_holds_no_rows(data, estimator, tmp_path):
    X, y = np.tile(data[0][:, :1], (20, 1)), np.tile(data[1], 20)
    model = clone(estimator).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    assert X[5].tobytes() not in (tmp_path / "model").read_bytes()
    method = "transform" if isinstance(model, GICSelector) else "predict_proba"
    assert_array_equal(getattr(joblib.load(tmp_path / "model"), method)(X), getattr(model, method)(X))
    if isinstance(model, LogisticRegression):
        assert solution_of(model.fit_).model is not None


def test_selector_passes_on_names(data):
    X, y = pd.DataFrame(data[0], columns=[*"abcd"]), data[1]
    pipeline = make_pipeline(GICSelector(keep="d"), LogisticRegression()).set_output(transform="pandas")
    assert pipeline.fit(X, y)[-1].fit_.names == ("Intercept", "a", "c", "d")
    assert pipeline[0].get_feature_names_out().tolist() == ["a", "c", "d"]
    selector = GICSelector(method="sscv", random_state=np.random.RandomState(0))
    assert selector.fit_transform(scipy.sparse.csr_array(data[0]), y).shape == (240, 2)


def test_an_empty_selection_does_not_break_a_pipeline(data):
    X, y = data[0][:, [1, 3]], data[1]
    with pytest.warns(ml.MislogitWarning, match="chose 0 columns, and 1 are passed on"):
        assert make_pipeline(GICSelector(), LogisticRegression()).fit(X, y)[-1].coef_.shape == (1, 1)
    assert not GICSelector(min_size=0).fit(X, y).get_support().any()


def test_searches_agree_across_processes(data):
    pipeline = make_pipeline(StandardScaler(), GICSelector(), LogisticRegression())
    grid = {"logisticregression__method": ["auto", "firth"]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss", n_jobs=2, error_score="raise")
    search.fit(*data)
    get_reusable_executor().shutdown()  # its threads would outlive this test
    serial = cross_val_score(pipeline, *data, cv=3, scoring="neg_log_loss")
    assert_allclose(search.cv_results_["mean_test_score"][0], serial.mean())
    assert search.best_estimator_[-1].fit_.pvalues.shape == (3,)


def test_extras_load_on_request_and_name_their_packages():
    script = """
import sys
sys.modules["sklearn"] = sys.modules["matplotlib"] = None
from mislogit import *
import mislogit
for name in ("sklearn", "plot"):
    try:
        getattr(mislogit, name)
    except ImportError as error:
        print(error)
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "pip install scikit-learn" in printed
    assert "pip install matplotlib" in printed
    assert ml.sklearn.GICSelector is GICSelector
