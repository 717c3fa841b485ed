"""What the four calls share: input, results, threads and Ctrl-C."""

import pickle
import runpy
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from simulate import logistic_data

import mislogit as ml
from mislogit.depth import effort

CALLS = {
    "regression_depth": lambda X, y, **options: ml.regression_depth(X, y, [0.5, 0.1, -0.1], **options),
    "deepest_regression": ml.deepest_regression,
    "count_overlap": ml.count_overlap,
    "deepest_logistic": ml.deepest_logistic,
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def decimals(n=30):
    X, y = logistic_data(n, 2, signal=3).values()
    return X.round(2), y


def numbers(result):
    return {
        k: np.asarray(v).tolist() for k, v in vars(result).items() if k not in ("names", "event", "_encoding")
    }


@each_call
def test_every_form_of_the_data_gives_one_answer(call):
    X, y = decimals()
    X.setflags(write=False)
    y.setflags(write=False)
    table = {"a": X[:, 0], "b": X[:, 1], "y": y}
    forms = [
        (np.asfortranarray(X), y.astype(np.int8)),
        (X.astype(np.float32), y.astype(bool)),
        (X.tolist(), y.tolist()),
        (scipy.sparse.csr_array(X), y),
        (pl.DataFrame(table), "y"),
        ("y ~ a + b", pd.DataFrame(table).astype({"a": "Float64"})),
    ]
    for form in forms:
        assert numbers(call(*form)) == numbers(call(X, y))


@each_call
def test_results_pickle_print_and_escape(call):
    X, y = decimals()
    result = call(pd.DataFrame(X, columns=["<b>", "c"]), y)
    copy = pickle.loads(pickle.dumps(result))
    assert (numbers(copy), repr(copy), str(copy.summary())) == (
        numbers(result),
        repr(result),
        str(result.summary()),
    )
    assert "<b>" not in result.summary()._repr_html_()
    assert len(result.to_frame()) == len(result.to_frame("polars")) > 0


@each_call
def test_threads_change_nothing(call, monkeypatch):
    monkeypatch.setattr(effort, "STEPS_PER_THREAD", 1)
    X, y = decimals(40)
    assert numbers(call(X.round(), y, threads=5)) == numbers(call(X.round(), y, threads=1))
    assert numbers(call(X, y, threads=3, exact=False)) == numbers(call(X, y, threads=1, exact=False))


def test_rows_are_numbered_as_the_user_gave_them():
    frame = pd.DataFrame({"x": [None, 1, 2, 3, 4, 5, 6, 7], "y": list("aabaabbb")})
    assert ml.count_overlap("y ~ x", frame, event="b", missing="drop").overlap_rows.tolist() == [2]
    assert ml.deepest_logistic("y ~ x", frame, event="b", missing="drop").misclassified.tolist() == [2]


@each_call
@pytest.mark.parametrize(
    "option", [{"budget": 0}, {"exact": "yes"}, {"seed": -1}, {"threads": 0}, {"progress": 2}]
)
def test_bad_options(call, option):
    with pytest.raises(ml.InputError, match=next(iter(option))):
        call(*decimals(), **option)


@each_call
def test_a_long_search_reports_progress_and_stops_on_ctrl_c(call, monkeypatch):
    class Bar:
        def __init__(self, total, label):
            assert label

        def __enter__(self):
            return self.advance

        def __exit__(self, *exception):
            pass

        def advance(self, count):
            if threading.current_thread() is threading.main_thread():
                raise KeyboardInterrupt

    monkeypatch.setattr(effort, "progress_bar", Bar)
    X, y = logistic_data(200_000, 2).values()
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        call(X, y, budget=np.inf, threads=2)
    assert threading.active_count() == threads


def test_the_example_reproduces_the_mle_and_firth_columns():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "fujiki.py"))
    rng = np.random.default_rng(0)
    for cell in [(50, 0, 0), (20, 1, 3), (100, 2, 5)]:
        slopes = np.array([example["slopes"](*example["generate"](rng, *cell))[:2] for _ in range(100)])
        # The paper's means are of 100 data sets too.
        z = (slopes.mean(axis=0) - example["TABLE_1"][cell][:2]) / (slopes.std(axis=0) * np.sqrt(2 / 100))
        assert abs(z[1]) < 3
        assert abs(z[0]) < 3 if cell[1] else np.isnan(slopes[:, 0]).all()


def test_labelled_fits_are_matched_whatever_the_intercept_is_called():
    X = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 0, 1, 0, 3]})
    coef = pd.Series({"const": 1, "b": 0, "a": 2})
    assert ml.regression_depth(X, 1 + 2 * X.a, coef).depth == 5
    assert ml.regression_depth(X, 1 + 2 * X.a, pd.DataFrame([coef[::-1]] * 2)).depth.tolist() == [5, 5]
