"""A cheap cut where the cheapest is out of reach: exact line searches along given directions."""

import numpy as np

from libc.math cimport INFINITY, M_PI, atan2, cos, fabs, sin, sqrt

from mislogit._core.directions cimport points_backward
from mislogit._core.pencil cimport Cost, Pencil, Plane
from mislogit._core.pulse cimport Pulse, beat

cdef enum:
    BLOCK = 1024  # rows whose scores stay in cache while the columns are added in


def descend(
    const double[:, ::1] columns,
    const double[::1] noise,
    const double[:, ::1] costs,
    const double[::1] start,
    const double[:, ::1] directions,
    bint moving,
    report,
):
    """For each direction, the best unit normal in its plane with the last normal, and that cut's cost.

    Unless `moving`, every search sets out from `start`. `noise` bounds the error of each row's score.
    A row within it of a cut pays for its dearer side, so every cost is a true upper bound.
    """
    cdef Py_ssize_t k, j, row, width = columns.shape[0], rows = columns.shape[1]
    cdef double[:, ::1] normals = np.empty((directions.shape[0], width))
    cdef double[::1] paid = np.empty(directions.shape[0])
    cdef double[::1] normal = np.array(start), step = np.empty(width)
    cdef double[::1] u = np.empty(rows), v = np.empty(rows)
    cdef const Cost* cost = <const Cost*>&costs[0, 0]
    cdef Pencil pencil = Pencil(rows, False)
    cdef Plane plane = Plane(&u[0], &v[0], &noise[0], &noise[0])
    cdef Pulse pulse = Pulse(0, <void*>report)
    cdef double angle, along, across
    cdef Cost total
    with nogil:
        score(columns, &normal[0], &u[0])
        for k in range(directions.shape[0]):
            angle = 0
            if make_orthonormal(&directions[k, 0], &normal[0], width, &step[0]):
                score(columns, &step[0], &v[0])
                pencil.sweep(plane, cost, INFINITY)
                angle = middle_of_widest_gap(pencil, plane)
            else:
                score(columns, &normal[0], &v[0])
            along, across = cos(angle), -sin(angle)
            total = price(plane, along, across, cost, rows)
            if total.below < total.above:
                along, across = -along, -across
            paid[k] = min(total.above, total.below)
            for j in range(width):
                normals[k, j] = along * normal[j] + across * step[j]
            if moving:
                normal[:] = normals[k]
                for row in range(rows):
                    u[row] = along * u[row] + across * v[row]
            beat(&pulse, rows * (2 + width / 4.0))
    return np.asarray(normals), np.asarray(paid)


cdef void score(const double[:, ::1] columns, const double* normal, double* out) noexcept nogil:
    cdef Py_ssize_t j, row, stop, start = 0
    cdef const double* column
    cdef double weight
    while start < columns.shape[1]:
        stop = min(start + BLOCK, columns.shape[1])
        for row in range(start, stop):
            out[row] = 0
        for j in range(columns.shape[0]):
            column, weight = &columns[j, 0], normal[j]
            for row in range(start, stop):
                out[row] += weight * column[row]
        start = stop


cdef bint make_orthonormal(
    const double* direction, const double* normal, Py_ssize_t width, double* out
) noexcept nogil:
    """False if the direction is the normal's own."""
    cdef double overlap = 0, length = 0
    cdef Py_ssize_t j
    for j in range(width):
        overlap += direction[j] * normal[j]
    for j in range(width):
        out[j] = direction[j] - overlap * normal[j]
        length += out[j] * out[j]
    length = sqrt(length)
    if length <= 1e-3 * fabs(overlap):
        return False
    for j in range(width):
        out[j] /= length
    return True


cdef double middle_of_widest_gap(Pencil pencil, Plane plane) noexcept nogil:
    cdef double low, high, widest = 0, middle = 0
    cdef Py_ssize_t hit
    for hit in range(pencil.n_hits):
        if pencil.stays_cheapest[hit]:
            low = angle_of(plane, pencil.hits[hit])
            if hit + 1 < pencil.n_hits:
                high = angle_of(plane, pencil.hits[hit + 1])
            else:
                high = angle_of(plane, pencil.hits[0]) + M_PI
            if high - low > widest:
                widest, middle = high - low, (low + high) / 2
    return middle


cdef inline double angle_of(Plane plane, Py_ssize_t row) noexcept nogil:
    cdef double u = plane.u[row], v = plane.v[row]
    return atan2(-u if points_backward(u, v) else u, fabs(v))


cdef Cost price(Plane plane, double along, double across, const Cost* costs, Py_ssize_t rows) noexcept nogil:
    """The cost of a cut (`above`) and of its reverse."""
    cdef Cost total = Cost(0, 0)
    cdef const double* sides
    cdef double value
    cdef Py_ssize_t row
    for row in range(rows):
        value = along * plane.u[row] + across * plane.v[row]
        sides = <const double*>&costs[row]
        if fabs(value) > plane.u_noise[row]:
            total.above += sides[value < 0]
            total.below += sides[value > 0]
        else:
            total.above += max(sides[0], sides[1])
            total.below += max(sides[0], sides[1])
    return total
