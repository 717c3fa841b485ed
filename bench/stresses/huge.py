"""Arrays of more than 2^31 elements give the answers of the small blocks that they repeat. Needs 5 GB.

The last block differs from the rest, so an offset that wraps around reads the wrong values.
"""

from functools import partial

import numpy as np
import scipy.sparse
from numpy.testing import assert_allclose
from stresses.workloads import dense

import mislogit as ml

ELEMENTS = 2**31 * 1.05
BLOCK = 4096


def repeated(columns, order):
    """A tall matrix with its response, and the same as two blocks with frequencies."""
    X, y = dense(2 * BLOCK, columns, np.int8)
    copies = int(ELEMENTS / BLOCK / columns)
    counts = np.repeat([copies - copies // 30, copies // 30], BLOCK)
    tall, split = np.empty((copies * BLOCK, columns), np.int8, order), counts[0] * BLOCK
    for start in range(0, len(tall), BLOCK):
        tall[start : start + BLOCK] = X[:BLOCK] if start < split else X[BLOCK:]
    assert split * columns > 2**31
    return tall, np.r_[np.tile(y[:BLOCK], counts[0]), np.tile(y[BLOCK:], counts[-1])], X, y, counts


def fit_and_predict(order):
    tall, outcomes, X, y, counts = repeated(60, order)
    found, wanted = ml.fit(tall, outcomes, cov="model"), ml.fit(X, y, freq_weights=counts, cov="model")
    assert_allclose([found.coef, found.se], [wanted.coef, wanted.se], rtol=1e-6, atol=1e-10)
    predicted = wanted.predict(tall)
    assert_allclose(np.r_[predicted[:BLOCK], predicted[-BLOCK:]], wanted.predict(X), rtol=1e-12)


def wide(order):
    """Many repeated candidates, and at the far end the few that matter."""
    X, y = dense(BLOCK, 2 * BLOCK, np.int8)
    noise, last = np.asarray(X[:, BLOCK:], order=order), X[:, BLOCK - 1 :: -1]
    matrix = np.empty((BLOCK, int(ELEMENTS / BLOCK**2) * BLOCK), np.int8, order)
    for start in range(0, matrix.shape[1], BLOCK):
        matrix[:, start : start + BLOCK] = noise
    matrix[:, -BLOCK:] = last
    return matrix, np.c_[noise, last], y


def scan(order):
    matrix, ends, y = wide(order)
    found, wanted = (ml.scan(candidates, y, method="score").statistic for candidates in (matrix, ends))
    assert_allclose(np.r_[found[:BLOCK], found[-BLOCK:]], wanted, rtol=1e-8, atol=1e-12)
    assert_allclose(ml.scan(matrix[:, ::-1000], y).coef, ml.scan(matrix[:, ::-1000].copy(), y).coef)


def lasso(order):
    """On every fourth column, which span the same addresses: a working copy of them all takes 9 GB."""
    matrix, ends, y = wide(order)
    matrix = matrix[:, 3::4]
    found, wanted = (ml.lasso_path(X, y, lambdas=[0.1]).coef[0] for X in (matrix, ends))
    assert np.flatnonzero(found[1:]).tolist() == [matrix.shape[1] - 1]
    assert_allclose(found[-1], wanted[-1], rtol=1e-2)


def select(order):
    matrix, _, y = wide(order)
    matrix = matrix[:, 3::4]
    assert np.flatnonzero(ml.select(matrix, y).full_coef[1:]).tolist() == [matrix.shape[1] - 1]


def far_strides():
    """Float64 columns are read in place, here with over 2^31 numbers from the first to the last."""
    X, y = dense(1000, 20)
    for order in "CF":
        shape = (1000, 2**31 // 990) if order == "C" else (2**31 // 18, 20)
        view = np.zeros(shape, order=order)[:1000, :20]  # untouched pages take no memory
        view[:] = X
        assert_allclose(ml.fit(view, y).se, ml.fit(X, y).se, rtol=1e-9)
        del view


def sparse_cells():
    """Few stored entries, whose positions are past 2^31."""
    X, y = dense(100_000, 1)
    cells = np.arange(len(y)), np.full(len(y), 99_999)
    matrix = scipy.sparse.coo_array((X[:, 0], cells), shape=(len(y), 100_000)).tocsr()
    found, wanted = (ml.lasso_path(X, y, lambdas=[0.05]).coef[0, -1] for X in (matrix, X))
    assert_allclose(found, wanted, rtol=1e-2)


def check(case):
    case()
    return "right"


CASES = {
    f"{job.__name__}, order {order}": partial(job, order)
    for job in (fit_and_predict, scan, lasso, select)
    for order in "CF"
} | {"far strides": far_strides, "sparse cells": sparse_cells}
