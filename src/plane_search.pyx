"""Every fit through as many points as it has coefficients, sifted by the cuts that sank earlier fits."""

import numpy as np

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memmove

from mislogit._core.elimination cimport Elimination
from mislogit._core.pulse cimport Pulse, beat

cdef enum:
    MOST_CUTS = 256


@cython.final
cdef class PlaneSearch:
    """One thread's search of distinct points, given as columns with the response last.

    A fit that no remembered cut shows to be shallower than `best[0]` goes to `judge(signs, pivots, subsets)`.
    That may raise `best[0]`, and returns the sides of the fit's cheapest cut, or None.
    """

    cdef Elimination levels
    cdef Py_ssize_t rows, n_pivots, n_cuts
    cdef const int[::1] weight
    cdef const double[::1] best
    cdef Py_ssize_t[::1] pivots
    cdef int[::1] signed_weight, order
    cdef signed char[:, ::1] cuts
    cdef object judge, report
    cdef Pulse pulse

    def __init__(self, columns, noise, bint affine, weight, best, judge, report):
        self.levels = Elimination(columns, noise, affine)
        self.rows, self.n_pivots = self.levels.rows, self.levels.width - 1
        self.weight, self.best, self.judge, self.report = weight, best, judge, report
        self.pivots = np.empty(self.n_pivots, np.intp)
        self.signed_weight = np.empty(self.rows, np.intc)
        self.order = np.arange(MOST_CUTS, dtype=np.intc)
        self.cuts = np.empty((MOST_CUTS, self.rows), np.int8)
        self.pulse = Pulse(0, <void*>report)

    def search(self, Py_ssize_t first, Py_ssize_t stride):
        """The subsets whose lowest point is `first`, `first + stride` and so on."""
        with nogil:
            self.visit(0, first, stride)

    cdef int visit(self, Py_ssize_t level, Py_ssize_t pivot, Py_ssize_t stride) except -1 nogil:
        while pivot <= self.rows - self.n_pivots + level:
            # Sparing the response leaves the residuals at the last level, and skips vertical planes.
            if self.levels.project(level, pivot, 1) != NULL:
                self.pivots[level] = pivot
                beat(&self.pulse, self.rows)
                if level + 1 < self.n_pivots:
                    self.visit(level + 1, pivot + 1, 1)
                elif self.survives():
                    with gil:
                        self.submit()
            pivot += stride
        return 0

    cdef bint survives(self) noexcept nogil:
        cdef const double* residual = self.levels.column(self.n_pivots, 0)
        cdef const int* weight = &self.weight[0]
        cdef int* signed_weight = &self.signed_weight[0]
        cdef const signed char* sides
        cdef int agreement, twice_middle = 0
        cdef Py_ssize_t row, rank, rows = self.rows
        for row in range(rows):
            signed_weight[row] = weight[row] * sign_of(residual + row)
            twice_middle += weight[row] * (1 + (signed_weight[row] == 0))
        for rank in range(self.n_cuts):
            sides, agreement = &self.cuts[self.order[rank], 0], 0
            for row in range(rows):
                agreement += signed_weight[row] * sides[row]
            if twice_middle - abs(agreement) < 2 * self.best[0]:
                self.move_to_front(rank)
                return False
        return True

    cdef inline void move_to_front(self, Py_ssize_t rank) noexcept nogil:
        cdef int cut = self.order[rank]
        memmove(&self.order[1], &self.order[0], rank * sizeof(int))
        self.order[0] = cut

    cdef int submit(self) except -1:
        cdef signed char[::1] sides
        cdef Py_ssize_t level
        pivots, subsets = [], 1
        for level in range(self.n_pivots):
            pivots.append(self.pivots[level])
            subsets *= self.weight[self.pivots[level]]
        signs = (<const char*>&self.signed_weight[0])[:self.rows * sizeof(int)]
        cut = self.judge(signs, pivots, subsets)
        if cut is not None:
            sides = cut
            self.n_cuts = min(self.n_cuts + 1, MOST_CUTS)
            self.move_to_front(self.n_cuts - 1)
            self.cuts[self.order[0], :] = sides
        return 0


cdef inline int sign_of(const double* value) noexcept nogil:
    """From the upper word alone, which the compiler vectorises with any instruction set."""
    cdef uint64_t bits = 0
    memmove(&bits, value, 8)
    cdef int upper = <int>(bits >> 32)
    return ((upper >> 31) | 1) * (upper & 0x7FFFFFFF != 0)
