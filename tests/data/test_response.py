from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mislogit import InputError, MislogitWarning
from mislogit.data import as_problem

X = np.arange(4.0)[:, None]
Y = [0, 1, 1, 0]


@pytest.mark.parametrize(
    "container", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame, pl.Series, pl.DataFrame, pa.array]
)
@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (False, True), (-1, 1), (1, 2), ("No", "YES"), ("FALSE", "true "), ("0", "1")]
)
def test_known_pairs(container, no, yes):
    problem = as_problem(X, container([no, yes, yes, no]))
    assert_array_equal(problem.y, Y)
    assert problem.event.endswith(f" = {yes}")


@pytest.mark.parametrize(
    ("y", "event"),
    [
        (["b", "a", "a", "b"], "a"),
        (["b", "A", "A", "b"], "a"),
        ([1, 0, 0, 1], 0),
        ([True, False, False, True], 0),
        ([7.0, 3, 3, 7], "3"),
    ],
)
def test_event(y, event):
    assert_array_equal(as_problem(X, y, event=event).y, Y)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 1, 1, 1], {}, "only one class"),
        (["Yes", "yes ", "Yes", "Yes"], {}, "only one class"),
        (["Yes", "yes ", "No", "No"], {"event": "Yes"}, "'No', 'Yes', 'yes '"),
        (["a", "b", "a", "b"], {}, "event='b'"),
        (Y, {"event": 2}, "event=2 is not a class"),
        (Y, {"event": [0, 1]}, "is not a class"),
        ([0.1, 0.5, 1, 0], {}, "proportions.*trials="),
        ([0, 1, None, 1], {}, "y has a missing value.* row 2"),
        (["yes", "no", np.nan, "no"], {}, "missing value.* row 2"),
        (np.ma.masked_array(Y, [0, 0, 1, 0]), {}, "missing value.* row 2"),
        ([0, 1, np.inf, 1], {"missing": "drop"}, "infinite in row 2"),
        (np.ones((4, 2)), {}, "one value for each row"),
        (None, {}, "one value for each row"),
        ("y", {}, "not a frame"),
        (Y, {"missing": "omit"}, "missing must be"),
        (Y, {"intercept": "no"}, "intercept must be"),
        (Y, {"freq_weights": [1, 1, -2, 1]}, "freq_weights is -2 in row 2.*negative"),
        (Y, {"sampling_weights": [np.nan, 1, -2, 1], "missing": "drop"}, "in row 2.*negative"),
        (Y, {"sampling_weights": [0, 0, 0, 0]}, "zero in every row"),
        (Y, {"freq_weights": [1, 0, 0, 1]}, "one class among the rows with positive weight"),
        (Y, {"freq_weights": [1, 1, 0, 0], "sampling_weights": [0, 0, 1, 1]}, "zero weight"),
        (Y, {"freq_weights": [1e308] * 4}, "float64"),
        (Y, {"freq_weights": ["1", "2", "n/a", "1"]}, "'n/a' in row 2"),
        (Y, {"offset": [1, 2]}, "offset has 2 rows"),
        ([0, 5, 1, 0], {"trials": [4] * 4}, "more events than trials in row 1"),
        ([0, 0.5, 1, 0], {"trials": [4] * 4}, "0.5 in row 1.*proportions"),
        ([0, -1, 1, 0], {"trials": [4] * 4}, "-1 in row 1"),
        (Y, {"trials": [2, 2.5, 2, 2]}, "2.5 in row 1.*whole"),
        ([2] * 4, {"trials": [2] * 4}, "no non-events"),
        (Y, {"trials": [2] * 4, "event": 1}, "event="),
        (Y, {"labels": {"cluster": ["a", "", "b", "b"]}}, "cluster has a missing value.* row 1"),
        (["a", "b", "c", "d"], {"response": "real"}, "holds text"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(InputError, match=message):
        as_problem(X, y, **options)


def test_trials_and_both_weights():
    sampling = np.array([1e307, 2e307, 3e307, 1e308])
    problem = as_problem(
        X, [1, 0, 3, 2], trials=[2, 0, 4, 2], freq_weights=[1, 5, 2, 1], sampling_weights=sampling
    )
    assert_array_equal(problem.y, [0.5, 0, 0.75, 1])
    assert_array_equal(problem.counts, [2, 0, 8, 2])
    assert_allclose(problem.sampling, np.array([1, 2, 3, 10]) * 12 / 46)
    assert_allclose(problem.weight, problem.counts * problem.sampling)
    assert sampling[3] == 1e308


def test_fractional_frequency_weights_warn():
    with pytest.warns(MislogitWarning, match="row 1.*sampling_weights") as caught:
        assert_array_equal(as_problem(X, Y, freq_weights=[1, 1.5, 1, 1]).counts, [1, 1.5, 1, 1])
    assert caught[0].filename == __file__


def test_real_response():
    assert_array_equal(as_problem(X, [3, 3, 3, 3], response="real").y, [3.0] * 4)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "b", None],
        [1, "1", 1, np.nan],
        [2**62, 2**62 + 1, 2**62, None],
        pd.array([2**62, 2**62 + 1, 2**62, None]),
        pl.Series([2**62, 2**62 + 1, 2**62, None]),
        [0.5, 7.0, 0.5, np.nan],
        [date(2020, 1, 1), date(2020, 1, 2), date(2020, 1, 1), None],
        np.array([10**18, 10**18 + 10**3, 10**18, "NaT"], "M8[ns]"),
        pd.Series([(1, 2), (1, 3), (1, 2), None]),
        pd.Categorical(["z", "x", "z", None], ["x", "y", "z"]),
    ],
)
def test_labels_become_codes(labels):
    problem = as_problem(X, Y, labels={"cluster": labels, "unused": None}, missing="drop")
    assert list(problem.labels) == ["cluster"]
    assert problem.labels["cluster"].dtype == np.intp
    assert problem.labels["cluster"].tolist() in ([0, 1, 0], [1, 0, 1])


def test_one_number_stands_for_every_row():
    problem = as_problem(X, [0, 1, 2, 4], trials=4, offset=0.5)
    assert_array_equal(np.c_[problem.y, problem.offset].T, [[0, 0.25, 0.5, 1], [0.5] * 4])
