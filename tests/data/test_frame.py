import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import mislogit as ml
from mislogit import InputError, MislogitWarning
from mislogit.data import as_predictors, as_problem

Y = [0, 1, 1, 0]
COLUMNS = {"a": [1.5, 2, 3, 4], "g": ["b", "a", "c", "b"], "k": [4, 3, 2, 1], "t": [True, False, True, True]}
MATRIX = [[1.5, 1, 0, 4, 1], [2, 0, 0, 3, 0], [3, 0, 1, 2, 1], [4, 1, 0, 1, 1]]

BACKENDS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas object": lambda d: pd.DataFrame(d, dtype=object),
    "pandas nullable": lambda d: pd.DataFrame(d).convert_dtypes(),
    "pandas arrow": lambda d: pa.table(d).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "arrow": pa.table,
    "arrow chunks": lambda d: pa.concat_tables([pa.table(d)[:1], pa.table(d)[1:]]),
    "arrow batch": pa.record_batch,
    "narwhals": lambda d: nw.from_native(pl.DataFrame(d)),
}


@pytest.fixture(params=BACKENDS)
def frame(request):
    return BACKENDS[request.param]


def test_columns_are_encoded_as_in_a_formula(frame):
    data = frame({**COLUMNS, "y": Y})
    for problem in (
        as_problem(data, "y"),
        as_problem("y ~ a + g + k + t", data),
        as_problem(frame(COLUMNS), Y),
    ):
        assert_array_equal(problem.X, MATRIX)
        assert problem.X.flags.f_contiguous
        encoding = pickle.loads(pickle.dumps(problem.encoding))
        assert encoding.names == ("a", "g[T.b]", "g[T.c]", "k", "t")
        assert (encoding.terms["g"], encoding.references) == ((1, 2), {"g": "a"})


def test_encode_matches_by_name(frame):
    encoding = as_predictors(pd.DataFrame(COLUMNS))[1]
    new = {"extra": [None, "x"], **{name: values[2:] for name, values in reversed(COLUMNS.items())}}
    assert_array_equal(encoding.encode(frame(new)), MATRIX[2:])
    for change, message in (
        ({"g": ["a", "B"]}, "column 'g' has the level 'B' in row 1.*Did you mean 'b'"),
        ({"a": ["1", "x"]}, "column 'a' holds text, such as 'x' in row 1"),
        ({"a": [1.0, None]}, "column 'a' has a missing value.* row 1"),
        ({"a": [date(2020, 1, 1)] * 2}, "column 'a' holds dates"),
    ):
        with pytest.raises(InputError, match=message):
            encoding.encode(frame(new | change))
    with pytest.raises(InputError, match="no column 'g'"):
        encoding.encode(frame({"a": [1.0]}))


def test_encode_other_shapes():
    encoding = as_predictors(COLUMNS)[1]
    assert_array_equal(encoding.encode({name: values[0] for name, values in COLUMNS.items()}), MATRIX[:1])
    assert_array_equal(encoding.encode(COLUMNS | {"g": "c"})[:, 2], [1] * 4)
    assert_array_equal(encoding.encode(pd.DataFrame(COLUMNS).iloc[1]), MATRIX[1:2])
    assert encoding.encode(pd.DataFrame(COLUMNS)[:0]).shape == (0, 5)
    with pytest.raises(InputError, match="pass a frame"):
        encoding.encode(np.array(MATRIX))
    assert_array_equal(as_predictors({"a": [1], "b": [2]})[1].encode([[3, 4]]), [[3, 4]])


@pytest.mark.parametrize(
    ("name", "cell"), [("a", None), ("k", None), ("t", None), ("g", None), ("g", ""), ("g", " ")]
)
def test_missing_cells(frame, name, cell):
    data = frame({**COLUMNS, name: [*COLUMNS[name][:2], cell, COLUMNS[name][3]]})
    with pytest.raises(InputError, match=f"column '{name}' has a missing value.* row 2"):
        as_problem(data, Y)
    problem = as_problem(data, Y, missing="drop")
    assert problem.encoding.names == ("a", "g[T.b]", "k", "t")
    assert_array_equal(problem.X, np.delete(np.delete(MATRIX, 2, 0), 2, 1))


@pytest.mark.parametrize(
    ("values", "days"),
    [
        ([date(1970, 1, 3), date(1969, 12, 31)], [2, -1]),
        ([datetime(2024, 1, 1, 6), datetime(1970, 1, 1)], [19723.25, 0]),
        ([datetime(2024, 1, 1, 6, tzinfo=UTC), datetime(1970, 1, 1, tzinfo=UTC)], [19723.25, 0]),
        ([timedelta(hours=36), timedelta(hours=-6)], [1.5, -0.25]),
        ([Decimal("1.5"), Decimal("2.0")], [1.5, 2]),
    ],
)
def test_times_and_decimals(frame, values, days):
    problem = as_problem(frame({"x": [*values, None]}), [0, 1, 1], missing="drop")
    assert_array_equal(problem.X[:, 0], days)
    assert ("days" in problem.encoding.units.get("x", "")) != isinstance(values[0], Decimal)


def test_times_ignore_resolution_and_zone():
    times = pd.Series(pd.to_datetime(["2024-05-06 07:08:09", "1931-01-01 00:00:01"]))
    variants = [times.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")]
    variants.append(times.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    variants += [pl.from_pandas(variants[-1]), pa.array(variants[-1])]
    assert len({as_predictors({"t": variant})[0].tobytes() for variant in variants}) == 1


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(COLUMNS["g"], ["z", "c", "b", "a"]),
        pl.Series(COLUMNS["g"], dtype=pl.Enum(["z", "c", "b", "a"])),
        pa.DictionaryArray.from_arrays([2, 3, 1, 2], ["z", "c", "b", "a"]),
        pa.chunked_array(
            [
                pa.DictionaryArray.from_arrays(k, v)
                for k, v in (([1], ["c", "b"]), ([0, 1, 2], ["a", "c", "b"]))
            ]
        ),
    ],
)
def test_declared_order_is_kept_without_unused_levels(column):
    matrix, encoding = as_predictors({"g": column})
    assert encoding.names == ("g[T.b]", "g[T.a]")
    assert_array_equal(matrix, [[1, 0], [0, 1], [0, 0], [1, 0]])


def test_long_text_columns(frame):
    problem = as_problem(frame({"g": [*COLUMNS["g"], None, ""] * 300}), [*Y, 0, 0] * 300, missing="drop")
    assert_array_equal(problem.X, np.tile(MATRIX, (300, 1))[:, 1:3])


def test_polars_categorical_is_sorted():
    assert as_predictors(pl.Series("g", COLUMNS["g"], pl.Categorical))[1].names == ("g[T.b]", "g[T.c]")


@pytest.mark.parametrize("order", ["C", "F"])
def test_float_frames_are_not_copied(order):
    values = np.array(np.c_[Y, MATRIX], order=order)
    data = pd.DataFrame(values, columns=list("yabcde"), copy=False)
    for problem in (as_problem(data, "y"), as_problem("y ~ a + b + c + d + e", data)):
        assert np.shares_memory(problem.X, values)
        assert_array_equal(problem.X, MATRIX)
    assert_array_equal(as_problem("y ~ e + c + a", data).X, values[:, [5, 3, 1]])
    assert_array_equal(as_problem("y ~ a + b + e", data).X, values[:, [1, 2, 5]])


def test_option_columns_are_not_predictors(frame):
    problem = as_problem(frame(COLUMNS), "t", freq_weights="k", labels={"cluster": "g"})
    assert (problem.encoding.names, problem.event) == (("a",), "t = True")
    assert_array_equal(problem.counts, COLUMNS["k"])
    assert_array_equal(problem.labels["cluster"], [1, 0, 2, 1])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "1,5", "4"], "looks like numbers, with '1,5' in row 2"),
        (["1", "n/a", "1", "n/a"], "looks like numbers, with 'n/a' in row 1"),
        (["1", "2", " 3", "4"], "looks like numbers"),
        (["1", "2", "1", "2"], r"looks like numbers.*C\("),
        (["$1,200", "$3", "$4.50", "$3"], "looks like numbers"),
        (["2020-01-01", "2020-01-02"] * 2, "looks like dates"),
        (["Male", "female", "male", "Male"], "'Male' in row 0 and 'male' in row 2"),
        (["a", "a ", "b", "b"], "letter case or spaces"),
        (["a"] * 4, "constant"),
    ],
)
def test_suspect_text(frame, values, message):
    with pytest.raises(InputError, match=f"column 'x'.*{message}"):
        as_problem(frame({"x": values}), Y)


@pytest.mark.parametrize("levels", [["40-65", "<40", ">65"], ["<40", ">=40"], ["10 mg", "5 mg"]])
def test_bands_and_doses_are_factors(levels):
    assert as_predictors({"x": levels * 2})[1].names == tuple(f"x[T.{level}]" for level in levels[1:])


@pytest.mark.parametrize(
    ("values", "what"),
    [
        (["<0.5", "0.7", "1.2"], "numbers"),
        ([f"{k} kg" for k in range(40, 140)], "numbers"),
        ([f"{k}.5 kg/m2" for k in range(15, 45)], "numbers"),
        ([f"{day:02}JAN2020" for day in range(1, 32)], "dates"),
        ([f"March {day}, 2020" for day in range(1, 32)], "dates"),
    ],
)
def test_measurements_never_become_dummies(values, what):
    with pytest.raises(InputError, match=f"looks like {what}"):
        as_predictors({"x": values * 3})


def test_the_advice_on_a_numeric_looking_factor_can_be_typed():
    data = pd.DataFrame({"school grade": ["9", "10", "other", "9"], "y": Y})
    with pytest.raises(InputError) as refusal:
        as_problem(data, "y")
    assert "C(`school grade`)" in str(refusal.value)
    assert "frame.astype({'school grade': 'category'})" in str(refusal.value)
    assert as_problem("y ~ C(`school grade`)", data).X.shape == (4, 2)
    assert as_problem(data.astype({"school grade": "category"}), "y").X.shape == (4, 2)


def test_declaring_a_factor():
    assert as_problem("y ~ C(x)", {"y": Y, "x": ["1", "2", "1", "2"]}).encoding.names == ("C(x)[T.2]",)
    with pytest.warns(MislogitWarning, match="'AA' in row 0 and 'Aa' in row 1"):
        assert as_problem({"x": pd.Categorical(["AA", "Aa", "aa", "AA"])}, Y).X.shape == (4, 2)


def test_identifiers():
    with pytest.raises(InputError, match=r"column 'id' has 100 different values.*identifier"):
        as_predictors({"id": [f"P{k}" for k in range(100)]})
    with pytest.raises(InputError, match="past the limit of 100,000"):
        as_predictors({"id": pd.Categorical(np.arange(100_001))})


def test_pandas_indexes():
    data = pd.DataFrame({"a": [1, np.nan, 3, 4], "y": np.array(Y, float)}, index=[10, 11, 12, 13])
    with pytest.raises(InputError, match=r"row 1 \(index label 11\)"):
        as_problem(data, "y", check_finite=False)
    with pytest.raises(InputError, match=r"index of y disagrees.* row 0 is labelled 13 there and 10"):
        as_problem(data[["a"]], data.y[::-1])
    with pytest.raises(InputError, match=r"index of .* disagrees"):
        as_problem(np.eye(4), data.y, offset=pd.Series(Y))


def test_bad_frames():
    data = pd.DataFrame({**COLUMNS, "y": Y})
    for X, y, message in (
        (data, data.y, "response is among the predictors"),
        (data, data[["y"]], "response is among the predictors"),
        (pa.table(data), pa.table(data)["y"], "response is among the predictors"),
        (data, "Y", "no column 'Y'.*Did you mean 'y'"),
        (data[["a", "a", "y"]], "y", "duplicate columns named 'a'"),
        (data[:0], "y", "no rows"),
        (data.assign(a=1j), "y", "column 'a' has dtype complex"),
        (data.assign(a=[[1]] * 4), "y", "column 'a' holds a list in row 0"),
        (data.assign(a=[1, 2, "x", 4]), "y", "'x' in row 2"),
        ({"a": Y, "b": [1, 2]}, Y, "column 'b' has 2 rows"),
        ("y ~ a", np.eye(4), "needs a frame"),
    ):
        with pytest.raises(InputError, match=message):
            as_problem(X, y)


def test_names_that_are_not_text():
    assert as_predictors(pd.DataFrame(np.eye(2)))[1].names == ("0", "1")
    columns = pd.MultiIndex.from_tuples([(1, 2), (1, 3)])
    assert as_predictors(pd.DataFrame(np.eye(2), columns=columns))[1].names == ("(1, 2)", "(1, 3)")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"wage": [np.nan, 1, np.nan, 2, np.nan, 3]}, "only one class"),
        ({"wage": [1, 2, 3, np.nan, np.nan, np.nan], "arm": list("aaabbb")}, "only level"),
        ({"wage": [np.nan] * 4 + [1, 2], "age": [1, 2, 3, 4, np.nan, np.nan]}, "no rows are left"),
    ],
)
def test_an_error_after_dropping_rows_names_the_emptiest_column(changes, cause):
    with pytest.raises(ml.InputError, match=rf"{cause}.*left out \d of 6 rows.*missing in column 'wage'"):
        ml.fit({"age": [3, 1, 4, 1, 5, 9]} | changes, [0, 1, 0, 1, 0, 1], missing="drop")


def test_the_emptiest_column_of_a_matrix_is_named_too():
    X = np.array([[np.nan, 1, 2, 3, 4, 5], [np.nan, 1, np.nan, 2, np.nan, 3]]).T
    with pytest.raises(ml.InputError, match=r"missing in column 'x1' \(3\), column 'x0' \(1\)"):
        ml.fit(X, [0, 1, 0, 1, 0, 1], missing="drop")


def test_a_few_counts_with_an_open_top_are_a_factor():
    children = {"children": ["0", "1", "2", "3+"] * 2}
    assert ml.fit(children, [0] * 4 + [1] * 4).names[-1] == "children[T.3+]"
    with pytest.raises(ml.InputError, match="looks like numbers"):
        ml.fit({"age": [*map(str, range(61, 90)), "90+"] * 2}, [0] * 30 + [1] * 30)
