"""Cuts of a single predictor. They are thresholds, so sorted values and comparisons decide everything."""

from libc.math cimport INFINITY

from mislogit._core.memory cimport borrow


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
