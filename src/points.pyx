"""Rows as points: the decimals that they were written in, and which of them coincide."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, frexp, ldexp, rint
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from mislogit._core.memory cimport borrow, new_vector

cdef enum:
    SAMPLE = 500  # values that set a column's centre and spread

# A column that is not decimal is trusted to this share of each value, plus this share of its spread.
cdef double VALUE_NOISE = 2.0 ** -51
cdef double SPREAD_NOISE = 2.0 ** -44

RELATIVE_NOISE = VALUE_NOISE


def restore_decimals(values):
    """Round a decimal column, in place, to what was written.

    Returns the least power of ten that makes every value whole, or 0 if there is none.
    """
    cdef Py_ssize_t row, rows = len(values)
    cdef double* column = borrow(values, rows)
    cdef double scale = 1
    cdef bint single = True, as_written = True
    for row in range(rows):
        if <float>column[row] != column[row]:
            single = False
            break
    while not lies_on_grid(column, rows, scale, single, &as_written):
        if scale == 1e22:  # the last power of ten that a double holds exactly
            return 0.0
        scale *= 10
    if not as_written:
        for row in range(rows):
            column[row] = rint(column[row] * scale) / scale
    return scale


cdef bint lies_on_grid(
    const double* column, Py_ssize_t rows, double scale, bint single, bint* as_written
) noexcept nogil:
    cdef bint exact = True
    cdef double value, whole, size, first = rint(column[0] * scale)
    cdef bint varies = False, varies_on_grid = False
    cdef Py_ssize_t row
    for row in range(rows):
        value = column[row]
        whole = rint(value * scale)
        size = fabs(whole)
        # As read from text; as computed, like 0.1 * 3; as stored in single precision.
        if not (size <= (4e15 if scale == 1 else 1e15) and (whole if scale == 1 else whole / scale) == value):
            exact = False
            if not (
                (size <= 1e12 and fabs(value * scale - whole) <= 4 * DBL_EPSILON * size + 1e-13)
                or (single and size <= 2e6 and <float>(whole / scale) == value)
            ):
                return False
        varies |= value != column[0]
        varies_on_grid |= whole != first
    as_written[0] = exact
    return varies == varies_on_grid


def standardise(values, noises, double scale, bint affine):
    """Centre and scale a column in place without rounding, and bound its errors. `scale` is its power of ten.

    Returns the origin and the unit of the new values, or None if they are too extreme.
    """
    cdef Py_ssize_t row, rows = len(values)
    cdef double* column = borrow(values, rows)
    cdef double* noise = borrow(noises, rows)
    if scale:
        for row in range(rows):
            column[row] = rint(column[row] * scale)
    sample = values[::rows // SAMPLE + 1].copy()
    sample.sort()
    cdef double centre = sample[len(sample) // 2] if affine else 0
    cdef double spread = typical_distance(values if sample[0] == sample[len(sample) - 1] else sample, centre)
    if not 1e-150 < spread < 1e150:
        return None
    # Subtracting a centre that is close to the values rounds nothing; any other would blur the small ones.
    if not scale and fabs(centre) <= 4 * spread:
        centre = 0
    cdef double inverse = 1 / spread, largest = 0
    for row in range(rows):
        noise[row] = 0 if scale else VALUE_NOISE * fabs(column[row]) * inverse + SPREAD_NOISE
        column[row] = (column[row] - centre) * inverse
        largest = max(largest, fabs(column[row]))
    return (centre / (scale or 1), spread / (scale or 1)) if largest < 1e60 else None


cdef double typical_distance(values, double centre) except -1:
    """The power of two just above the median distance of the values that differ from the centre."""
    cdef Py_ssize_t row, count = 0, rows = len(values)
    distances = new_vector(NULL, rows)
    cdef const double* given = borrow(values, rows)
    cdef double* distance = borrow(distances, rows)
    cdef int exponent = 0
    for row in range(rows):
        distance[count] = min(fabs(given[row] - centre), 1e300)
        count += distance[count] > 0
    if count:
        distances[:count].partition((count - 1) // 2)
        frexp(distance[(count - 1) // 2], &exponent)
    return ldexp(1, exponent)


def find_distinct(const double[:, ::1] columns):
    """The first row of each distinct point, and the point of each row."""
    cdef Py_ssize_t row, j, slot, count = 0, rows = columns.shape[1], width = columns.shape[0]
    cdef int bits = int(2 * rows).bit_length()
    cdef int[::1] table = np.zeros(<Py_ssize_t>1 << bits, np.intc)  # a row + 1, or 0 where empty
    cdef Py_ssize_t[::1] first = np.empty(rows, np.intp), point = np.empty(rows, np.intp)
    cdef uint64_t mixed, word = 0
    cdef double value
    with nogil:
        for row in range(rows):
            mixed = 0
            for j in range(width):
                value = columns[j, row] + 0.0  # turns -0.0 into 0.0
                memcpy(&word, &value, 8)
                mixed = (mixed ^ word ^ (mixed >> 29) ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
            point[row] = mixed >> (64 - bits)
        for row in range(rows):
            slot = point[row]
            while table[slot] and not are_equal(columns, row, table[slot] - 1):
                slot = (slot + 1) & (table.shape[0] - 1)
            if table[slot]:
                point[row] = point[table[slot] - 1]
            else:
                table[slot], first[count], point[row] = <int>row + 1, row, count
                count += 1
    return np.asarray(first[:count]), np.asarray(point)


cdef inline bint are_equal(const double[:, ::1] columns, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(columns.shape[0] - 1, -1, -1):
        if columns[j, row] != columns[j, other]:
            return False
    return True
