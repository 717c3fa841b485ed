"""Arrays in unusual layouts, through every public call."""

import warnings
from functools import cache

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from public_calls import CALLS, MATRICES, arguments, figures

import mislogit as ml


def read_only(array):
    array.flags.writeable = False
    return array


def spaced(array):
    return np.repeat(np.repeat(array, 2, axis=0), 3, axis=-1)[::2][..., ::3]


def backwards(array):
    return np.flip(np.flip(array).copy(order="F"))


def unaligned(array):
    """As a field of packed records, so that the strides are no multiple of the item's size either."""
    records = np.zeros(array.shape, [("flag", "i1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


def sparse(container, lay_out):
    def convert(array):
        matrix = container(array)
        matrix.indices, matrix.indptr = (lay_out(a.astype(np.int64)) for a in (matrix.indices, matrix.indptr))
        matrix.data = lay_out(matrix.data)
        return matrix

    return convert


LAYOUTS = {layout.__name__: layout for layout in (read_only, spaced, backwards, unaligned, swapped)}
SPARSE = {
    "64-bit CSR": sparse(scipy.sparse.csr_array, read_only),
    "64-bit CSC": sparse(scipy.sparse.csc_matrix, lambda array: backwards(unaligned(array))),
}
# The figures take most of the time, and they read their arrays as the other calls do.
QUICK = [name for name in CALLS if not name.startswith("plot.")]


def contents(given):
    parts = [(a,) if isinstance(a, np.ndarray) else (a.data, a.indices, a.indptr) for a in given.values()]
    return [(a.tobytes(), a.dtype, a.shape, a.strides, a.flags.writeable) for part in parts for a in part]


def outcome(name, given):
    """The numbers or the refusal, once the arguments are seen to be unchanged."""
    before = contents(given)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            found = figures(CALLS[name](**given))
    except ml.InputError as error:
        found = str(error)
    except ValueError as error:
        if not name.startswith("sklearn."):  # whose conventions call for its own checks
            raise
        found = str(error)
    assert contents(given) == before
    return found


@cache
def clean(name):
    return figures(CALLS[name](**arguments(CALLS[name])))


def test_the_table_covers_every_public_function():
    functions = {name for name in ml.__all__ if name.islower()}
    assert functions <= {name.partition(",")[0] for name in CALLS}


@pytest.mark.parametrize("name", CALLS)
def test_the_layout_does_not_matter(name):
    assert clean(name).size
    for label, layout in LAYOUTS.items() if name in QUICK else [("all", lambda a: backwards(swapped(a)))]:
        found = outcome(name, {key: layout(array) for key, array in arguments(CALLS[name]).items()})
        assert not isinstance(found, str), f"{label}: {found}"
        assert_allclose(found, clean(name), rtol=1e-6, atol=1e-9, err_msg=label)


@pytest.mark.parametrize("name", [name for name in QUICK if {*arguments(CALLS[name])} & {*MATRICES}])
def test_sparse_matrices_with_64_bit_indices(name):
    for label, convert in SPARSE.items():
        given = {key: convert(a) if key in MATRICES else a for key, a in arguments(CALLS[name]).items()}
        found = outcome(name, given)
        assert not isinstance(found, str), f"{label}: {found}"
        assert_allclose(found, clean(name), rtol=1e-5, atol=1e-7, err_msg=label)


@pytest.mark.parametrize("name", QUICK)
def test_a_zero_stride_acts_as_repeated_values(name):
    given = arguments(CALLS[name])
    for key, array in given.items():
        for first in [array[:1], array[..., :1]][: array.ndim]:
            repeated = np.broadcast_to(first, array.shape)
            found, wanted = (outcome(name, given | {key: a}) for a in (repeated, repeated.copy()))
            if isinstance(wanted, str):
                assert found == wanted
            else:
                assert_allclose(found, wanted, rtol=1e-6, atol=1e-9, err_msg=key)


@pytest.mark.parametrize("name", CALLS)
def test_empty_arrays_are_handled_or_refused(name):
    given = arguments(CALLS[name])
    rows = {key: array[:0] for key, array in given.items() if len(array) > 10}
    changes = [{key: array[:0]} for key, array in given.items()] + [rows] * (len(rows) > 1)
    changes += [{key: array[..., :0]} for key, array in given.items() if array.ndim > 1]
    for change in changes:
        found = outcome(name, given | change)
        if isinstance(found, str):
            assert len(found.split()) > 3
        elif ".predict" in name and change is rows:
            assert_array_equal(found, [])


@pytest.mark.parametrize(
    ("name", "key", "shape", "cause"),
    [
        ("fit", "X", (0, 3), "no rows"),
        ("Fit tests", "X", (80, 0), "It has no predictors"),
        ("Fit.wald_test", "contrasts", (0, 4), "has no rows"),
        ("fit_many, stack", "stack", (0, 80, 2), "no slices"),
        ("select", "X", (80, 0), "no columns"),
        ("plot.decision_boundaries", "pair", (80, 0), "got no columns"),
    ],
)
def test_the_refusal_of_an_empty_array_names_the_cause(name, key, shape, cause):
    assert cause in outcome(name, arguments(CALLS[name]) | {key: np.zeros(shape)})
