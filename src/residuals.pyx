"""The signs of a linear fit's residuals. A fitted value that overflows raises OverflowError."""

import numpy as np

from libc.limits cimport INT_MAX

from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.simd cimport active_path


cdef extern from "simd/geometry.h" nogil:
    enum:
        SIGN_BLOCK

    ctypedef struct GeometryKernels:
        int (*residual_signs)(Py_ssize_t, Py_ssize_t, const double*, Py_ssize_t, const double*, double,
                              const double*, double, int*) noexcept nogil

    const GeometryKernels* geometry_kernels(int path)


ctypedef struct Rows:
    Py_ssize_t count, width
    const double* columns
    const double* y
    double tol


cdef Py_ssize_t sign_block(
    Rows rows, Py_ssize_t start, double level, const double* slopes, int* signs
) except -1 nogil:
    """Returns the number of rows in the block."""
    cdef Py_ssize_t size = min(SIGN_BLOCK, rows.count - start)
    if not geometry_kernels(active_path()).residual_signs(
        size, rows.width, rows.columns + start, rows.count, rows.y + start, level, slopes, rows.tol, signs
    ):
        with gil:
            raise OverflowError
    return size


def residual_costs(columns, y, fits, double tol, const Py_ssize_t[::1] point_of_row, Py_ssize_t n_points):
    """For each fit and point, its residuals that are >= 0 and those that are <= 0."""
    cdef Py_ssize_t i, k, start, size, n = len(y), width = len(columns), count = len(fits)
    cdef Rows rows = Rows(n, width, borrow(columns, width * n), borrow(y, n), tol)
    cdef const double* coef = borrow(fits, count * width)
    cdef double[:, :, ::1] costs = np.zeros((count, n_points, 2))
    cdef int[SIGN_BLOCK] signs
    with nogil:
        for k in range(count):
            start = 0
            while start < n:
                size = sign_block(rows, start, 0, coef + k * width, signs)
                for i in range(size):
                    costs[k, point_of_row[start + i], 0] += signs[i] >= 0
                    costs[k, point_of_row[start + i], 1] += signs[i] <= 0
                start += size
    return np.asarray(costs)


def split_by_residual(x, y, fit, double tol):
    """The x of the rows whose residuals from a line are >= 0, and of those whose residuals are <= 0."""
    cdef Py_ssize_t i, size, n = len(x), start = 0, n_over = 0, n_under = 0
    over, under = new_vector(NULL, n), new_vector(NULL, n)
    cdef Rows rows = Rows(n, 1, borrow(x, n), borrow(y, n), tol)
    cdef const double* line = borrow(fit, 2)
    cdef double* first = borrow(over, n)
    cdef double* second = borrow(under, n)
    cdef int[SIGN_BLOCK] signs
    with nogil:
        while start < n:
            size = sign_block(rows, start, line[0], line + 1, signs)
            for i in range(size):
                first[n_over] = second[n_under] = rows.columns[start + i]
                n_over += signs[i] >= 0
                n_under += signs[i] <= 0
            start += size
    return over[:n_over], under[:n_under]


def depths_in_order(x, y, fits, double tol):
    """The regression depth of each line, for rows in order of x."""
    cdef Py_ssize_t i, k, start, size, n = len(x), count = len(fits)
    result = new_vector(NULL, count)
    cdef Rows rows = Rows(n, 1, borrow(x, n), borrow(y, n), tol)
    cdef const double* lines = borrow(fits, 2 * count)
    cdef double* out = borrow(result, count)
    cdef int[::1] barred = np.zeros(n, np.intc)  # no cut parts a value from an equal one after it
    cdef int[SIGN_BLOCK] signs, leads
    cdef int lead, least, most, signed_rows
    with nogil:
        for i in range(n - 1):
            barred[i] = (INT_MAX // 2) * (rows.columns[i] == rows.columns[i + 1])
        for k in range(count):
            start = lead = least = most = signed_rows = 0
            while start < n:
                size = sign_block(rows, start, lines[2 * k], lines + 2 * k + 1, signs)
                for i in range(size):
                    lead += signs[i]
                    leads[i] = lead
                for i in range(size):
                    least = min(least, leads[i] + barred[start + i])
                    most = max(most, leads[i] - barred[start + i])
                    signed_rows += signs[i] & 1
                start += size
            out[k] = n + min(least - (signed_rows + lead) // 2, -most - (signed_rows - lead) // 2)
    return result
