"""Rows as points: the decimals that they were written in, and which of them coincide."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, rint
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


def decimal_scale(const double[::1] column):
    """The least power of ten that makes every value whole, but for rounding; 0 if there is none."""
    cdef double scale = 1
    cdef bint single = True
    cdef Py_ssize_t row
    for row in range(column.shape[0]):
        if <float>column[row] != column[row]:
            single = False
            break
    while scale <= 1e22:  # the last power of ten that a double holds exactly
        if lies_on_grid(column, scale, single):
            return scale
        scale *= 10
    return 0.0


cdef bint lies_on_grid(const double[::1] column, double scale, bint single) noexcept nogil:
    cdef double value, whole, size, first = rint(column[0] * scale)
    cdef bint varies = False, varies_on_grid = False
    cdef Py_ssize_t row
    for row in range(column.shape[0]):
        value = column[row]
        whole = rint(value * scale)
        size = fabs(whole)
        # As read from text; as computed, like 0.1 * 3; as stored in single precision.
        if not (
            (size <= (4e15 if scale == 1 else 1e15) and whole / scale == value)
            or (size <= 1e12 and fabs(value * scale - whole) <= 4 * DBL_EPSILON * size + 1e-13)
            or (single and size <= 2e6 and <float>(whole / scale) == value)
        ):
            return False
        varies |= value != column[0]
        varies_on_grid |= whole != first
    return varies == varies_on_grid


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
