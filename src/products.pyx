"""Whole-design products for the Python layer."""

from libc.string cimport memcpy

from mislogit._core.design cimport Design
from mislogit._core.linalg cimport mirror_upper
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.sweep cimport Sweep, Worker

ctypedef struct Job:
    void* design
    const double* given
    double* out


cdef double* padded_rows(Job* job, Worker* worker) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(worker.block.padded):
        worker.buffers[0][i] = job.given[worker.block.start + i] if i < worker.block.rows else 0
    return worker.buffers[0]


cdef void keep_rows(Job* job, Worker* worker) noexcept nogil:
    memcpy(job.out + worker.block.start, worker.buffers[0], worker.block.rows * sizeof(double))


cdef void multiply_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    (<Design>job.design).multiply(&worker.block, job.given, worker.buffers[0])
    keep_rows(job, worker)


cdef void quadratic_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    (<Design>job.design).quadratic(&worker.block, job.given, worker.buffers[0])
    keep_rows(job, worker)


cdef void correlate_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    (<Design>job.design).correlate(&worker.block, padded_rows(job, worker), worker.sums)


cdef void gram_block(void* address, Worker* worker) noexcept nogil:
    cdef Job* job = <Job*>address
    (<Design>job.design).gram(&worker.block, padded_rows(job, worker), worker.sums)


def multiply(Sweep sweep not None, theta):
    """Z theta"""
    result = new_vector(NULL, sweep.design.n)
    cdef Job job = Job(<void*>sweep.design, borrow(theta, sweep.design.k), borrow(result, sweep.design.n))
    with nogil:
        sweep.run(multiply_block, &job, 0, 0)
    return result


def quadratic(Sweep sweep not None, root):
    """The diagonal of Z T T' Z', for an upper triangular T."""
    cdef Py_ssize_t k = sweep.design.k
    form, result = new_matrix(borrow(root, k * k), k, k), new_vector(NULL, sweep.design.n)
    cdef Job job = Job(<void*>sweep.design, borrow(form, k * k), borrow(result, sweep.design.n))
    with nogil:
        sweep.design.prepare_form(<double*>job.given)
        sweep.run(quadratic_block, &job, 0, 1)
    return result


def correlate(Sweep sweep not None, r):
    """Z'r"""
    cdef Job job = Job(<void*>sweep.design, borrow(r, sweep.design.n), NULL)
    with nogil:
        sweep.run(correlate_block, &job, sweep.design.k, 0)
    return new_vector(sweep.sums, sweep.design.k)


def gram(Sweep sweep not None, w):
    """Z' diag(w) Z"""
    cdef Py_ssize_t k = sweep.design.k
    cdef Job job = Job(<void*>sweep.design, borrow(w, sweep.design.n), NULL)
    with nogil:
        sweep.run(gram_block, &job, k * k, 1)
        mirror_upper(sweep.sums, k)
    return new_matrix(sweep.sums, k, k)
