"""Roots of a few smooth equations: damped Newton steps, with Broyden's update while that serves."""

from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.string cimport memcpy

cdef double DIFFERENCE = 1e-6
cdef double LONGEST_STEP = 1  # the unknowns are logarithms, or on a like scale

ctypedef double Jacobian[MAX_UNKNOWNS][MAX_UNKNOWNS]


cdef double length(const double* x, int size) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(size):
        total += x[i] * x[i]
    return sqrt(total) if isfinite(total) else INFINITY


cdef bint differentiate(Residuals residuals, void* context, double* x, const double* at, Jacobian jacobian,
                        int size) noexcept nogil:
    cdef double moved[MAX_UNKNOWNS]
    cdef double kept
    cdef bint found
    cdef int i, j
    for j in range(size):
        kept = x[j]
        x[j] += DIFFERENCE
        found = residuals(context, x, moved)
        x[j] = kept
        if not found:
            return False
        for i in range(size):
            jacobian[i][j] = (moved[i] - at[i]) / DIFFERENCE
    return True


cdef double newton_step(Jacobian jacobian, const double* at, double* step, int size) noexcept nogil:
    """Gauss-Jordan elimination with row pivots. Returns the step's length."""
    cdef Jacobian a
    cdef int i, j, column, pivot
    cdef double factor
    for i in range(size):
        memcpy(a[i], jacobian[i], size * sizeof(double))
        step[i] = -at[i]
    for column in range(size):
        pivot = column
        for i in range(column + 1, size):
            if fabs(a[i][column]) > fabs(a[pivot][column]):
                pivot = i
        for j in range(size):
            a[column][j], a[pivot][j] = a[pivot][j], a[column][j]
        step[column], step[pivot] = step[pivot], step[column]
        for i in range(size):
            if i != column:
                factor = a[i][column] / a[column][column]
                step[i] -= factor * step[column]
                for j in range(size):
                    a[i][j] -= factor * a[column][j]
    for i in range(size):
        step[i] /= a[i][i]
    return length(step, size)


cdef bint find_root(Residuals residuals, void* context, double* x, int size, double tol) noexcept nogil:
    """Move x until the residuals' length is under `tol`. False means that x is no root."""
    cdef double at[MAX_UNKNOWNS]
    cdef double after[MAX_UNKNOWNS]
    cdef double step[MAX_UNKNOWNS]
    cdef double trial[MAX_UNKNOWNS]
    cdef double rest[MAX_UNKNOWNS]
    cdef Jacobian jacobian
    cdef double full, share, left, miss
    cdef bint fresh = True
    cdef int i, j
    if not residuals(context, x, at):
        return False
    for _ in range(150):
        if length(at, size) < tol:
            return True
        if fresh and not differentiate(residuals, context, x, at, jacobian, size):
            return False
        full = newton_step(jacobian, at, step, size)
        share = min(1, LONGEST_STEP / full)
        # Progress is judged by the next step's length, which does not depend on the equations' scales.
        while share > 1e-5:
            for i in range(size):
                trial[i] = x[i] + share * step[i]
            left = newton_step(jacobian, after, rest, size) if residuals(context, trial, after) else INFINITY
            if left < (1 - share / 4) * full:
                break
            share = share / 2 if fresh else 0
        else:
            if fresh:
                return False
            fresh = True
            continue
        for i in range(size):
            miss = (after[i] - (1 - share) * at[i]) / (share * full * full)
            for j in range(size):
                jacobian[i][j] += miss * step[j]
        memcpy(x, trial, size * sizeof(double))
        memcpy(at, after, size * sizeof(double))
        fresh = share < 1 or left > 0.5 * full
    return False
