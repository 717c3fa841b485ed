from libc.math cimport INFINITY, fabs


# A vector (u, v) of the plane, up to its sign.
cdef struct Direction:
    double key  # u / v, and minus infinity where v = 0
    double slack  # how far rounding may have moved the key
    Py_ssize_t row


cdef inline bint points_backward(double u, double v) noexcept nogil:
    return v < 0 or (v == 0 and u > 0)


cdef inline Direction direction_of(
    double u, double v, double u_noise, double v_noise, Py_ssize_t row
) noexcept nogil:
    if v == 0:
        return Direction(-INFINITY, 0, row)
    cdef double key = u / v
    return Direction(key, (u_noise + fabs(key) * v_noise) / fabs(v), row)


cdef inline Py_ssize_t end_of_tie(const Direction* items, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """The end of the run of sorted directions that could all be the same one."""
    cdef double reach = items[start].key + items[start].slack
    start += 1
    while start < count and items[start].key - items[start].slack <= reach:
        reach = min(reach, items[start].key + items[start].slack)
        start += 1
    return start


cdef void sort_directions(Direction* items, Py_ssize_t count) noexcept nogil
