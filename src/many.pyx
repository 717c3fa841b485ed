"""The loop of `fit_many`."""

import numpy

from libc.math cimport NAN, fabs

from mislogit._core.dense cimport DenseDesign
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.scaling cimport Scaling, scale_for
from mislogit._core.settle cimport OK, ONE_CLASS, SEPARATED, UNSETTLED, Settler

cdef enum:
    SAMPLE = 32


cdef class Stack(DenseDesign):
    """One slice at a time of a 3-D array. It changes, so unlike other designs it serves one thread."""

    cdef const char* first
    cdef Py_ssize_t slice_stride, slices

    def __init__(self, X, bint intercept):
        slopes = X.shape[2]
        scaling = Scaling(intercept, None, numpy.zeros(slopes), numpy.ones(slopes))
        DenseDesign.__init__(self, X[0], scaling=scaling)
        self.first, self.slice_stride, self.slices = self.data, X.strides[0], len(X)
        self.reads_in_place = False

    cdef void select(self, Py_ssize_t index, double* contrasts) noexcept nogil:
        """Scale that slice, and write the matrix that turns the solver's coefficients into the user's."""
        cdef double* centres = <double*>self.scaling.centres
        cdef double* scales = <double*>self.scaling.scales
        cdef Py_ssize_t i, j, start, rows, shift = self.scaling.intercept
        cdef double[SAMPLE] values
        cdef double spread
        self.data = self.first + index * self.slice_stride
        for j in range(self.scaling.slopes):
            start, spread, centres[j] = 0, 0, 0
            while scale_for(centres[j], spread) == 0 and start < self.n:
                rows = min(SAMPLE, self.n - start)
                self.pack.column(self.type, self.column(j) + start * self.row_stride, self.row_stride, rows,
                                 0, 1, values)
                if shift and not start:
                    centres[j] = self.kernels.sum(rows, values) / rows
                for i in range(rows):
                    spread = max(spread, fabs(values[i] - centres[j]))
                start += rows
            scales[j] = scale_for(centres[j], spread)
            contrasts[(j + shift) * (self.k + 1)] = scales[j]
            if shift:
                contrasts[j + 1] = -centres[j] * scales[j]


def fit_each(Settler settler not None, contrasts, responses, weights, Py_ssize_t first, bint firth):
    """A row of coefficients, errors and degrees of freedom, a log-likelihood and a status for each response.

    Under a `Stack`, response i goes with slice `first + i`.
    """
    cdef Likelihood likelihood = settler.likelihood
    cdef Py_ssize_t i, j, n = likelihood.design.n, k = likelihood.k, count = len(responses)
    cdef Stack stack = likelihood.design if isinstance(likelihood.design, Stack) else None
    cdef const double* y = borrow(responses, count * n)
    cdef const double* weight = borrow(weights, count * n)
    cdef const double* own_y = likelihood.y
    cdef const double* own_weight = likelihood.weight
    if stack is not None and not 0 <= first <= stack.slices - count:
        raise IndexError("there are more responses than slices")
    contrasts = new_matrix(borrow(contrasts, k * k), k, k)
    table = new_matrix(NULL, count, 3 * k)
    logliks, statuses = new_vector(NULL, count), new_vector(NULL, count)
    cdef double* to_user = borrow(contrasts, k * k)
    cdef double* row = borrow(table, count * 3 * k)
    cdef double* loglik = borrow(logliks, count)
    cdef double* status = borrow(statuses, count)
    cdef bint penalised
    try:
        with nogil:
            for i in range(count):
                likelihood.y = y + i * n
                likelihood.weight = own_weight if weight == NULL else weight + i * n
                if stack is not None:
                    stack.select(first + i, to_user)
                    likelihood.sweep.forget()
                    likelihood.sampled = likelihood.surveyed = False
                likelihood.tally()
                if not 0 < likelihood.events < likelihood.total * (1 - 1e-14):
                    status[i] = ONE_CLASS
                else:
                    status[i] = settler.settle(firth) if likelihood.weighted_rows >= k else UNSETTLED
                if status[i] == OK or status[i] == SEPARATED:
                    penalised = firth or status[i] == SEPARATED
                    loglik[i] = settler.plain.value
                    if penalised:
                        loglik[i] = likelihood.value + likelihood.design.kernels.dot(
                            k, likelihood.gradient, settler.penalised.step)
                    settler.describe(penalised, to_user, k, row, row + k, row + 2 * k)
                else:
                    loglik[i] = NAN
                    for j in range(3 * k):
                        row[j] = NAN
                row += 3 * k
    finally:
        likelihood.y, likelihood.weight = own_y, own_weight
    return table.reshape(count, 3, k), logliks, statuses
