"""Cuts of a single predictor. They are thresholds, so sorted values and comparisons decide everything."""

from libc.math cimport INFINITY

from mislogit._core.memory cimport borrow

# A threshold just after `kept` values of `lower` gains those, and loses the values of `upper` before it.
ctypedef struct Search:
    const double* lower
    const double* upper
    bint may_touch
    Py_ssize_t gain, kept


cdef Py_ssize_t try_threshold(
    Search* search, Py_ssize_t kept, Py_ssize_t least, Py_ssize_t most
) noexcept nogil:
    """Returns the number of values lost, which is known to lie from `least` to `most`."""
    cdef double value = search.lower[kept - 1]
    cdef Py_ssize_t middle
    cdef bint is_lost
    while least < most:
        middle = (least + most) // 2
        is_lost = search.upper[middle] < value if search.may_touch else search.upper[middle] <= value
        least, most = middle + 1 if is_lost else least, most if is_lost else middle
    if kept - least > search.gain:
        search.gain, search.kept = kept - least, kept
    return least


cdef void explore(
    Search* search, Py_ssize_t low, Py_ssize_t high, Py_ssize_t lost_low, Py_ssize_t lost_high
) noexcept nogil:
    """Branch and bound over the thresholds strictly between two that were tried."""
    if high - low < 2 or high - 1 - lost_low <= search.gain:
        return
    cdef Py_ssize_t middle = (low + high) // 2, lost = try_threshold(search, middle, lost_low, lost_high)
    if middle - lost_low >= high - lost:
        explore(search, low, middle, lost_low, lost)
        explore(search, middle, high, lost, lost_high)
    else:
        explore(search, middle, high, lost, lost_high)
        explore(search, low, middle, lost_low, lost)


cdef tuple keep_below(lower, upper, bint may_touch):
    cdef Py_ssize_t m = len(lower), n = len(upper)
    cdef Search search = Search(borrow(lower, m), borrow(upper, n), may_touch, 0, 0)
    if m:
        with nogil:
            explore(&search, 0, m, 0, try_threshold(&search, m, 0, n))
    return m - search.gain, search.lower[search.kept - 1] if search.kept else -INFINITY


def cheapest_threshold(first, second, bint may_touch):
    """The fewest values to remove from two sorted lists so that one lies below the other.

    Also whether `first` is the lower, and the last value that the lower keeps: minus infinity if none.
    """
    rising, falling = keep_below(first, second, may_touch), keep_below(second, first, may_touch)
    return (rising[0], True, rising[1]) if rising[0] <= falling[0] else (falling[0], False, falling[1])
