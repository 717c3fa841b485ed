import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from mislogit import InputError
from mislogit.data import as_offset, as_predictors, as_problem, require_finite

X = np.arange(24.0).reshape(8, 3) % 7
Y = np.array([0, 1, 1, 0, 1, 0, 0, 1])


def with_cell(value, dtype=float):
    changed = X.astype(dtype)
    changed[5, 2] = value
    return changed


@pytest.mark.parametrize("dtype", ["f8", "f4", "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda a: a[::-1, ::2]])
def test_native_arrays_are_not_copied(dtype, layout):
    given = layout(X.astype(dtype))
    given.flags.writeable = False
    for options in ({}, {"offset": Y}):
        problem = as_problem(given, Y.astype(dtype)[::-1], **options)
        assert problem.X is given
        assert problem.y.dtype == np.float64
        assert problem.y.flags.c_contiguous
        assert_array_equal(problem.y, Y[::-1])


def test_memmap_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(as_problem(mapped, Y).X, mapped)


@pytest.mark.parametrize(
    "given",
    [
        *(X.astype(dtype) for dtype in (">f8", ">i4", "f2", np.longdouble, object, "M8[D]", "m8[D]")),
        np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
        [[Decimal(v) for v in row] for row in X],
        X.tolist(),
        np.ma.masked_array(X),
    ],
)
def test_other_arrays_become_float64(given):
    matrix = as_problem(given, Y[:, None]).X
    assert (type(matrix), matrix.dtype, matrix.flags.aligned) == (np.ndarray, np.float64, True)
    assert_array_equal(matrix, X)


def test_one_column_and_none():
    assert as_problem(X[:, 0], Y).X.shape == (8, 1)
    assert as_problem(X[:, :0], Y).encoding.names == ()
    with pytest.raises(InputError, match="no columns"):
        as_problem(X[:, :0], Y, intercept=False)


MISSING = [
    with_cell(np.nan),
    with_cell(np.nan, "f4"),
    np.asfortranarray(with_cell(np.nan)),
    *(np.repeat(with_cell(np.nan, dtype), 2, axis=1)[:, ::2] for dtype in ("f4", "f8")),
    with_cell(None, object).tolist(),
    with_cell(pd.NA, object),
    with_cell("", object),
    np.ma.masked_equal(with_cell(99, int), 99),
    sparse.csr_array(with_cell(np.nan)),
    sparse.csc_matrix(with_cell(np.nan)),
]


@pytest.mark.parametrize("given", MISSING)
def test_missing_cells(given):
    with pytest.raises(InputError, match=r"column 'x2' has a missing value .* row 5\. .*missing='drop'"):
        as_problem(given, Y)
    with pytest.raises(InputError, match=r"'x2'.* row 5\b"):
        require_finite(as_problem(given, Y, check_finite=False))
    problem = as_problem(given, Y, missing="drop", check_finite=False)
    require_finite(problem)
    assert_array_equal(sparse.csr_array(problem.X).toarray(), np.delete(X, 5, 0))
    assert_array_equal(problem.y, np.delete(Y, 5))
    assert (problem.dropped_rows.tolist(), problem.kept_rows.tolist()) == ([5], [0, 1, 2, 3, 4, 6, 7])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (with_cell(-np.inf), "'x2' is infinite in row 5"),
        (sparse.csc_array(with_cell(np.inf)), "'x2' is infinite in row 5"),
        (with_cell("1,5", object), "'x2' holds text, such as '1,5' in row 5"),
        (X.astype(str), "'x0' holds text"),
        (X + 1j, "complex"),
        (with_cell(1j, object), "complex"),
        (with_cell(10**400, object), "too large"),
        (with_cell({}, object), "dict in row 5"),
        ([[1, 2], [3, 4], [5]], "ragged: row 2"),
        (X[:7], "y has 8 rows but the predictors have 7"),
        (X[:0], "no rows"),
        (X[:, :, None], "shape"),
        (None, "matrix or a frame"),
        (X * np.nan, "no rows are left"),
    ],
)
def test_bad_matrices(given, message):
    with pytest.raises(InputError, match=message):
        as_problem(given, Y, missing="drop")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("dtype", [float, np.int8])
def test_sparse_formats(form, container, dtype):
    given = container(X.astype(dtype)).asformat(form)
    matrix = as_problem(given, Y).X
    assert type(matrix) is (sparse.csc_array if form == "csc" else sparse.csr_array)
    assert matrix.dtype == np.float64
    assert_array_equal(matrix.toarray(), X)
    if form in ("csr", "csc"):
        assert np.shares_memory(matrix.indices, given.indices)
        assert np.shares_memory(matrix.data, given.data) == (dtype is float)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=5))
def test_unsorted_and_repeated_entries_are_summed_in_a_copy(lines):
    indices = [j for line in lines for j in line]
    indptr = np.cumsum([0, *map(len, lines)])
    given = sparse.csr_array((np.ones(len(indices)), np.array(indices, int), indptr), shape=(len(lines), 4))
    matrix = as_predictors(given)[0]
    assert (matrix is given) == all(line == sorted(set(line)) for line in lines)
    assert given.indices.tolist() == indices
    assert matrix.indices.tolist() == [j for line in lines for j in sorted(set(line))]
    assert_array_equal(matrix.toarray(), given.toarray())


@pytest.mark.parametrize(
    ("form", "part", "position", "value"),
    [
        ("csr", "indices", 4, 3),
        ("csc", "indices", 0, -1),
        ("csr", "indptr", 2, 999),
        ("csr", "indptr", -1, 999),
        ("csc", "indptr", 0, 1),
        ("coo", "row", 3, 8),
        ("bsr", "indices", 0, 50),
    ],
)
def test_malformed_sparse(form, part, position, value):
    given = sparse.csr_array(X).asformat(form)
    getattr(given, part)[position] = value
    with pytest.raises(InputError, match="malformed"):
        as_problem(given, Y)


def test_encode():
    encoding = pickle.loads(pickle.dumps(as_problem(X, Y).encoding))
    assert encoding.terms == {"x0": (0,), "x1": (1,), "x2": (2,)}
    assert encoding.encode(X) is X
    assert_array_equal(encoding.encode(X[1]), X[1:2])
    assert_array_equal(encoding.encode(pd.DataFrame(X)), X)
    assert_array_equal(encoding.encode({f"x{j}": X[:, j] for j in (2, 0, 1)}), X)
    with pytest.raises(InputError, match="2 columns but the model has 3"):
        encoding.encode(X[:, :2])
    with pytest.raises(InputError, match=r"'x2'.* row 5"):
        encoding.encode(with_cell(np.nan))


def test_offset_of_new_rows():
    assert_array_equal(as_offset("t", {"t": [1, 2]}, 2), [1.0, 2.0])
    assert_array_equal(as_offset(0.5, X, 2), [0.5, 0.5])
    for offset, message in (([1], "1 rows"), ([1, np.nan], "row 1"), ("t", "not a frame")):
        with pytest.raises(InputError, match=message):
            as_offset(offset, X[:2], 2)
