"""The signs of a linear fit's residuals. One is zero if within `tol` of the terms that were summed."""

import numpy as np

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, fabs

from mislogit._core.memory cimport borrow, new_vector


def residual_costs(
    const double[:, ::1] columns,
    const double[::1] y,
    const double[:, ::1] fits,
    double tol,
    const Py_ssize_t[::1] point_of_row,
    Py_ssize_t n_points,
):
    """For each fit and point, its residuals that are >= 0 and those that are <= 0. None on overflow."""
    cdef double[:, :, ::1] costs = np.zeros((fits.shape[0], n_points, 2))
    cdef double residual, size, term
    cdef bint overflow = False
    cdef Py_ssize_t k, row, j
    with nogil:
        for k in range(fits.shape[0]):
            for row in range(y.shape[0]):
                residual, size = y[row], fabs(y[row])
                for j in range(columns.shape[0]):
                    term = columns[j, row] * fits[k, j]
                    residual -= term
                    size += fabs(term)
                overflow |= size == INFINITY
                costs[k, point_of_row[row], 0] += residual >= -tol * size
                costs[k, point_of_row[row], 1] += residual <= tol * size
    return None if overflow else np.asarray(costs)


cdef inline int sign_of_residual(double x, double y, const double* fit, double tol) noexcept nogil:
    cdef double term = x * fit[1]
    cdef double residual = y - fit[0] - term, slack = tol * (fabs(y) + fabs(fit[0]) + fabs(term))
    return (residual > slack) - (residual < -slack)


def may_overflow(x, y, fits):
    cdef Py_ssize_t i, n = len(x), count = len(fits)
    cdef const double* across = borrow(x, n)
    cdef const double* up = borrow(y, n)
    cdef const double* lines = borrow(fits, 2 * count)
    cdef double widest = 0, highest = 0
    for i in range(n):
        widest, highest = max(widest, fabs(across[i])), max(highest, fabs(up[i]))
    for i in range(count):
        if highest + fabs(lines[2 * i]) + widest * fabs(lines[2 * i + 1]) == INFINITY:
            return True
    return False


def split_by_residual(x, y, fit, double tol):
    """The x of the rows whose residuals are >= 0, and of those whose residuals are <= 0."""
    cdef Py_ssize_t i, n = len(x), n_over = 0, n_under = 0
    over, under = new_vector(NULL, n), new_vector(NULL, n)
    cdef const double* across = borrow(x, n)
    cdef const double* up = borrow(y, n)
    cdef double[2] line = [borrow(fit, 2)[0], borrow(fit, 2)[1]]
    cdef double* first = borrow(over, n)
    cdef double* second = borrow(under, n)
    cdef int sign
    with nogil:
        for i in range(n):
            sign = sign_of_residual(across[i], up[i], line, tol)
            first[n_over] = second[n_under] = across[i]
            n_over += sign >= 0
            n_under += sign <= 0
    return over[:n_over], under[:n_under]


def depths_in_order(x, y, fits, double tol):
    """The regression depth of each line, for rows in order of x."""
    cdef Py_ssize_t i, k, n = len(x), count = len(fits)
    result = new_vector(NULL, count)
    cdef const double* across = borrow(x, n)
    cdef const double* up = borrow(y, n)
    cdef const double* lines = borrow(fits, 2 * count)
    cdef double* out = borrow(result, count)
    cdef int sign, barred, lead, least, most, signed_rows
    with nogil:
        for k in range(count):
            lead = least = most = signed_rows = 0
            for i in range(n):
                # No cut parts equal values.
                barred = (INT_MAX // 2) * (across[i] == across[i - (i > 0)])
                least, most = min(least, lead + barred), max(most, lead - barred)
                sign = sign_of_residual(across[i], up[i], lines + 2 * k, tol)
                lead += sign
                signed_rows += sign & 1
            least, most = min(least, lead), max(most, lead)
            out[k] = n + min(least - (signed_rows + lead) // 2, -most - (signed_rows - lead) // 2)
    return result
