"""Rows projected along one pivot row after another, with bounds on their rounding errors."""

import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs

from mislogit._core.simd cimport active_path


@cython.final
cdef class Elimination:
    """Level 0 holds the given columns, and each further level has one column fewer.

    A row in the span of the pivots so far is exactly zero. `affine` says that column 0 is all ones.
    """

    def __init__(self, const double[:, ::1] columns, const double[:, ::1] noise, bint affine):
        self.given, self.given_noise, self.affine = columns, noise, affine
        self.width, self.rows = columns.shape[0], columns.shape[1]
        self.work, self.work_noise = np.empty((2, self.width * (self.width - 1) // 2, self.rows))
        self.ratios = np.empty((self.width, self.width))
        self.leads = np.empty(self.width, np.intp)

    cdef const double* column(self, Py_ssize_t level, Py_ssize_t j) noexcept nogil:
        return &self.work[start_of(self.width - level) + j, 0] if level else &self.given[j, 0]

    cdef const double* noise(self, Py_ssize_t level, Py_ssize_t j) noexcept nogil:
        return &self.work_noise[start_of(self.width - level) + j, 0] if level else &self.given_noise[j, 0]

    cdef bint is_zero(self, Py_ssize_t level, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.width - level):
            if self.column(level, j)[row] != 0:
                return False
        return True

    cdef const double* project(self, Py_ssize_t level, Py_ssize_t pivot, Py_ssize_t spared) noexcept nogil:
        """Fill the next level by eliminating a column other than the last `spared`.

        Returns that column, or NULL if the pivot is zero in all of those.
        """
        cdef Py_ssize_t j, lead = 0, width = self.width - level
        cdef double ratio, ratio_noise
        # Eliminating the ones takes plain differences, which are exact for decimal data.
        if level or not self.affine:
            for j in range(1, width - spared):
                if fabs(self.column(level, j)[pivot]) > fabs(self.column(level, lead)[pivot]):
                    lead = j
        cdef const double* column = self.column(level, lead)
        cdef const double* noise = self.noise(level, lead)
        if column[pivot] == 0:
            return NULL
        self.leads[level] = lead
        for j in range(width):
            if j == lead:
                continue
            ratio = self.column(level, j)[pivot] / column[pivot]
            ratio_noise = (self.noise(level, j)[pivot] + fabs(ratio) * noise[pivot]) / fabs(column[pivot])
            if level or not self.affine:
                ratio_noise += 2 * DBL_EPSILON * fabs(ratio)
            self.ratios[level, j] = ratio
            geometry_kernels(active_path()).eliminate(
                self.rows, self.column(level, j), self.noise(level, j), column, noise, ratio, ratio_noise,
                <double*>self.column(level + 1, j - (j > lead)),
                <double*>self.noise(level + 1, j - (j > lead)),
            )
        return column

    cdef void normal(self, double* out) noexcept nogil:
        """The combination of the given columns that the last level holds. The pivots lie on its plane."""
        cdef Py_ssize_t level, j, lead
        out[0] = 1
        for level in range(self.width - 2, -1, -1):
            lead = self.leads[level]
            for j in range(self.width - level - 1, lead, -1):
                out[j] = out[j - 1]
            out[lead] = 0
            for j in range(self.width - level):
                if j != lead:
                    out[lead] -= self.ratios[level, j] * out[j]


cdef inline Py_ssize_t start_of(Py_ssize_t width) noexcept nogil:
    """The levels are stored narrowest first."""
    return width * (width - 1) // 2
