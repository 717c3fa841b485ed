"""Sums over groups of rows, and the row moments that degrees of freedom need."""

import numpy as np

from libc.string cimport memset

from mislogit._core.design cimport Design
from mislogit._core.kernels cimport MOMENT_COLUMNS
from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.sweep cimport Sweep, Worker

ctypedef struct Job:
    void* design
    const double* weights
    const double* mixing
    const Py_ssize_t* bounds
    Py_ssize_t runs, run
    double* out


def sort_by_group(const Py_ssize_t[::1] codes, Py_ssize_t count):
    """A stable order of codes 0..count-1, and the count + 1 bounds of the groups in it."""
    order, starts = np.empty(len(codes), np.intp), np.zeros(count + 2, np.intp)
    cdef Py_ssize_t[::1] place = order, start = starts
    cdef Py_ssize_t i
    with nogil:
        for i in range(codes.shape[0]):
            start[codes[i] + 2] += 1
        for i in range(count):
            start[i + 2] += start[i + 1]
        for i in range(codes.shape[0]):
            place[start[codes[i] + 1]] = i
            start[codes[i] + 1] += 1
    return order, starts[:count + 1]


cdef void add_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    cdef Py_ssize_t i, j, start = worker.block.start
    cdef Py_ssize_t* run = <Py_ssize_t*>worker.buffers[0]
    cdef const double* column
    cdef double* sums
    for i in range(worker.block.rows):
        while job.bounds[job.run + 1] <= start + i:
            job.run += 1
        run[i] = job.run
    for j in range(worker.block.tile.columns):
        column, sums = worker.block.tile.values + j * worker.block.tile.pitch, job.out + j * job.runs
        for i in range(worker.block.rows):
            sums[run[i]] += job.weights[start + i] * column[i]


def add_runs(Sweep sweep not None, weights, const Py_ssize_t[::1] bounds):
    """Column g is the weighted sum of rows bounds[g]:bounds[g + 1] of a dense design. One thread."""
    cdef Design design = sweep.design
    cdef Py_ssize_t runs = len(bounds) - 1
    if design.is_sparse or sweep.threads != 1 or bounds[runs] != design.n:
        raise ValueError("expected a dense design, one thread, and bounds that end with the rows")
    result = np.zeros((design.k, runs))
    cdef double* out = borrow(result, result.size)
    cdef Job job = Job(NULL, borrow(weights, design.n), NULL, &bounds[0], runs, 0, out)
    with nogil:
        sweep.run(add_block, &job, 0, 1)  # any Gram cost makes the sweep fill its tiles
    return result


cdef void moments_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    cdef Py_ssize_t i
    cdef double* weights = worker.buffers[0]
    memset(weights, 0, worker.block.padded * sizeof(double))
    for i in range(worker.block.rows):
        weights[i] = job.weights[worker.block.start + i]
    (<Design>job.design).moments(&worker.block, job.mixing, weights, weights,
                                 worker.sums + (<Design>job.design).k + MOMENT_COLUMNS, worker.sums)


def fourth_moments(Sweep sweep not None, weights, mixing):
    """weights' (Z M)^4 for a k x k matrix M."""
    cdef Py_ssize_t k = sweep.design.k
    borrow(mixing, k * k)
    mixing = sweep.design.prepare_mixing(mixing)
    cdef Job job = Job(<void*>sweep.design, borrow(weights, sweep.design.n), borrow(mixing, mixing.size),
                       NULL, 0, 0, NULL)
    with nogil:
        sweep.run(moments_block, &job, 2 * (k + MOMENT_COLUMNS), 2)
    return new_vector(sweep.sums, k)
