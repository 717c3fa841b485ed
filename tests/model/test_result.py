import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from simulate import logistic_data

import mislogit as ml


@pytest.fixture
def frame(small):
    X, _, y = small
    site = np.array(["<b>north</b>", "south", "west"])[np.arange(300) % 3]
    return pd.DataFrame({"ill": np.where(y, "yes", "no"), "age": X[:, 0], "site": site})


def test_summary_states_how_the_table_was_made(frame):
    frame.loc[[3, 8], "age"] = np.nan
    result = ml.fit("ill ~ age + site", frame, missing="drop")
    text = str(result.summary())
    for fact in ("ill = yes", "298 observations", "maximum likelihood", "HC2", "Satterthwaite", "at 3, 8"):
        assert fact in text
    assert "site = <b>north</b>" in text
    assert result.dropped_rows.tolist() == [3, 8]
    html = result.summary()._repr_html_()
    assert "&lt;b&gt;north" in html
    assert "<b>" not in html


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_to_frame(frame, backend):
    result = ml.fit("ill ~ age + site", frame)
    table = result.to_frame(0.9, backend)
    assert_array_equal(np.asarray(table["pvalue"]), result.pvalues)
    assert_array_equal(np.asarray(table["upper"]), result.conf_int(0.9)[:, 1])


def test_predict_matches_columns_by_name(frame):
    result = ml.fit(frame, "ill")
    assert_allclose(result.predict(frame.iloc[5:7, ::-1]), result.predict(frame)[5:7])
    with pytest.raises(ml.InputError, match="east"):
        result.predict(frame.assign(site="east"))


def test_a_fit_with_an_offset_needs_one_to_predict(small):
    X, _, y = small
    with pytest.raises(ml.InputError, match="offset"):
        ml.fit(X, y, offset=X[:, 0]).predict(X)


@pytest.mark.parametrize("method", ["mle", "firth"])
def test_pickles_and_light_copies(frame, method):
    result = ml.fit("ill ~ age + site", frame, method=method)
    whole, light = pickle.dumps(result), pickle.dumps(result.without_data())
    assert len(light) < len(whole) / 2
    for copy in map(pickle.loads, (whole, light)):
        assert str(copy.summary()) == str(result.summary())
        assert (copy.null_deviance, copy.separation.kind) == (result.null_deviance, "none")
        assert_array_equal(copy.predict(frame), result.predict(frame))
    with pytest.raises(ml.InputError, match="without_data"):
        pickle.loads(light).lr_test()


@pytest.mark.parametrize("change", ["X", "y"])
def test_changed_data_are_noticed(small, change):
    X, _, y = small
    result, firth = ml.fit(X, y), ml.fit(X, y, method="firth")
    expected = ml.fit(X, y).pvalues
    if change == "X":
        X[17, 2] += 1e-3
    else:
        y[17] = 1 - y[17]
    assert_array_equal(result.pvalues, expected)
    for call in (result.lr_test, firth.conf_int, lambda: firth.pvalues):
        with pytest.raises(ml.InputError, match="data have changed"):
            call()


def test_a_fit_is_frozen(small):
    result = ml.fit(small[0], small[2])
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.coef = 0
    with pytest.raises(ValueError, match="read-only"):
        result.coef[0] = 0


def test_what_a_fit_cannot_give_is_refused(small):
    X, _, y = small
    bare = ml.fit(X, y, cov=None)
    assert "x3" in str(bare.summary())
    with pytest.raises(ml.InputError, match="cov=None"):
        bare.conf_int()
    with pytest.raises(ml.InputError, match="not log odds"):
        ml.fit(X, y, link="probit").odds_ratios()
    with pytest.raises(ml.InputError, match="level"):
        ml.fit(X, y).conf_int(95)


@pytest.mark.parametrize("light", [False, True])
def test_a_fit_with_dropped_columns_pickles(small, light):
    X, _, y = small
    X = np.c_[X[:, 0], X]
    result = ml.fit(X, y, collinear="drop")
    copy = pickle.loads(pickle.dumps(result.without_data() if light else result))
    assert_array_equal(copy.predict(X), result.predict(X))
    assert copy.null_deviance == result.null_deviance


@pytest.mark.parametrize("options", [{"cov": "hc1"}, {"method": "firth"}])
def test_a_sampling_weight_of_zero_leaves_the_row_out(small, options):
    X, _, y = small
    weights = np.arange(300) % 3 * 50.0
    used = weights > 0
    result = ml.fit(X, y, sampling_weights=weights, **options)
    subset = ml.fit(X[used], y[used], sampling_weights=weights[used], **options)
    assert result.n_obs == 200
    for name in ("coef", "pvalues", "tic"):
        assert_allclose(getattr(result, name), getattr(subset, name), rtol=1e-6)


def test_the_summary_says_when_a_robust_test_has_no_power(small):
    steep = ml.fit(np.arange(30), np.r_[np.zeros(14), 1, 0, np.ones(14)])
    assert steep.pvalues[1] > 1e6 * steep.lr_test("x0").pvalue
    assert any("little power" in note for note in steep.summary().notes)
    assert not ml.fit(small[0], small[2]).summary().notes


@pytest.mark.parametrize("unit", [1e200, 1e-200])
@pytest.mark.parametrize("cov", ["robust", "model"])
def test_standard_errors_in_units_whose_squares_overflow(small, unit, cov):
    X, _, y = small
    units = np.r_[1, unit, np.ones(X.shape[1] - 1)]
    plain, extreme = ml.fit(X, y, cov=cov), ml.fit(X * units[1:], y, cov=cov)
    assert_allclose([extreme.se * units, extreme.pvalues], [plain.se, plain.pvalues])
    assert_allclose(ml.marginal_effects(extreme).pvalues, ml.marginal_effects(plain).pvalues)
    assert_allclose(ml.influence(extreme).dfbetas, ml.influence(plain).dfbetas, atol=1e-9)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, pd.DataFrame, scipy.sparse.csr_array])
@pytest.mark.parametrize("column", [0, 8, 9])
@pytest.mark.parametrize("width", [9, 10])
def test_predict_refuses_a_bad_value_in_any_column(bad, convert, column, width):
    X, y = logistic_data(400, 9).values()
    X = np.c_[X, X[:, 0]][:, :width]
    result = ml.fit(X, y, collinear="drop")
    X = X.copy()
    X[300, min(column, width - 1)] = bad
    with pytest.raises(ml.InputError, match="row 300"):
        result.predict(convert(X))


def test_a_light_copy_keeps_the_directions_of_separation():
    X = np.c_[np.arange(8), np.eye(8)[:, :2]]
    y = [1, 0, 1, 0, 0, 1, 1, 0]
    with pytest.warns(ml.SeparationWarning):
        light = ml.fit(X, y).without_data()
    assert light.separation.direction.tolist() == [0, 0, 1, -1]
