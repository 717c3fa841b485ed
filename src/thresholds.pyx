"""Cuts of a single predictor. They are thresholds, so sorted values and comparisons decide everything."""

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, fabs

from mislogit._core.memory cimport borrow, new_vector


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


cdef struct Walk:
    # A merge of two sorted lists, and the extremes of how many more it has taken from the first.
    Py_ssize_t first, second, least, most, least_at, most_at


cdef inline void advance(Walk* walk, bint from_first) noexcept nogil:
    walk.first += from_first
    walk.second += 1 - from_first
    cdef Py_ssize_t lead = walk.first - walk.second
    walk.least_at = walk.second if lead < walk.least else walk.least_at
    walk.most_at = walk.first if lead > walk.most else walk.most_at
    walk.least, walk.most = min(walk.least, lead), max(walk.most, lead)


def cheapest_thresholds(first, second):
    """The fewest values to remove from two sorted lists so that one lies below the other.

    Returns (that count, whether `first` lies below, the lower list's last value) if they may not touch, and
    the same if they may. Such a value is minus infinity if the whole lower list goes.
    """
    cdef Py_ssize_t m = len(first), n = len(second)
    cdef const double* a = borrow(first, m)
    cdef const double* b = borrow(second, n)
    # Equal values leave `early` from the first list first, and `late` from the second.
    cdef Walk early = Walk(0, 0, 0, 0, 0, 0), late = early
    with nogil:
        for _ in range(m + n):
            advance(&early, early.second == n or (early.first < m and a[early.first] <= b[early.second]))
            advance(&late, late.second == n or (late.first < m and a[late.first] < b[late.second]))
    return cheaper(a, b, m, n, late, early), cheaper(a, b, m, n, early, late)


cdef tuple cheaper(const double* a, const double* b, Py_ssize_t m, Py_ssize_t n, Walk rising, Walk falling):
    if m - rising.most <= n + falling.least:
        return m - rising.most, True, a[rising.most_at - 1] if rising.most_at else -INFINITY
    return n + falling.least, False, b[falling.least_at - 1] if falling.least_at else -INFINITY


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
