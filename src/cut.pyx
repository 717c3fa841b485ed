"""The cheapest cut: the hyperplane through the origin whose rows pay least for the sides they are on.

Some cheapest cut can be turned until it touches a row, so each row in turn is a pivot, and the rest are
projected along it. Two dimensions are left to `Pencil`. Pivots are taken in rising order only, which loses
nothing: a face of the best cell can always be entered through its lowest-numbered facet.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from mislogit._core.elimination cimport Elimination
from mislogit._core.pencil cimport Cost, Pencil, Plane
from mislogit._core.pulse cimport Pulse, beat

cdef enum Keep:
    NOTHING
    FIRST
    ALL


@cython.final
cdef class CutSearch:
    """One thread's search of some points, given as columns. Costs are whole numbers: (above, below) by row.

    Rows on the cut pay nothing if `free_on_cut`. Otherwise the cut is tilted off them as cheaply as it can
    be. `report` is called now and then with the steps taken.
    """

    cdef Elimination levels
    cdef Pencil pencil
    cdef const Cost* costs
    cdef Py_ssize_t rows, width, first, stride
    cdef Py_ssize_t[::1] pivots
    cdef unsigned char[:, ::1] tried
    cdef double best, floor
    cdef double* shared
    cdef Keep keep
    cdef list found
    cdef object report
    cdef Pulse pulse

    def __init__(self, columns, noise, bint affine, bint free_on_cut, report):
        self.levels = Elimination(columns, noise, affine)
        self.width, self.rows = self.levels.width, self.levels.rows
        self.pencil = Pencil(self.rows, free_on_cut)
        self.pivots = np.zeros(self.width, np.intp)
        self.tried = np.empty((self.width, self.rows), np.uint8)
        self.report = report
        self.pulse = Pulse(0, <void*>report)

    def search(
        self, const double[:, ::1] costs, double[::1] limit, str keep, Py_ssize_t first, Py_ssize_t stride
    ):
        """The least cost up to `limit[0]` (else infinity), and the pivots of the cuts that have it.

        Threads share `limit` and lower it. Each takes every `stride`-th row as its outermost pivot.
        `keep` is "nothing", "first" or "all".
        """
        self.keep = <Keep><int>("nothing", "first", "all").index(keep)
        self.found = []
        with nogil:
            self.run(<const Cost*>&costs[0, 0], &limit[0], first, stride)
        return self.best, self.found

    def search_each(self, const double[:, :, ::1] costs):
        """The least cost for each of several tables of costs."""
        cdef double[::1] least = np.full(costs.shape[0], INFINITY)
        cdef Py_ssize_t k
        self.keep = NOTHING
        with nogil:
            for k in range(costs.shape[0]):
                self.run(<const Cost*>&costs[k, 0, 0], &least[k], 0, 1)
                least[k] = self.best
        return np.asarray(least)

    def trace(self, const double[:, ::1] costs, pivots):
        """The cut through `pivots`: each row's side once it is tilted, the rows on it, and its normal.

        The normal is None if the pivots span all the rows.
        """
        cdef signed char[::1] sides = np.zeros(self.rows, np.int8)
        cdef double[::1] normal = np.empty(self.width)
        cdef const double* lead
        cdef Py_ssize_t level
        self.costs = <const Cost*>&costs[0, 0]
        for level in range(len(pivots)):
            lead = self.levels.project(level, pivots[level], 0)
            if lead != NULL:
                self.settle(level, lead, &sides[0])
        on_cut = np.asarray(sides) != 0
        if len(pivots) < self.width - 1 or on_cut.all():
            return np.asarray(sides), on_cut, None
        self.levels.normal(&normal[0])
        cdef Cost cost = self.settle(self.width - 1, self.levels.column(self.width - 1, 0), &sides[0])
        return np.asarray(sides), on_cut, np.asarray(normal) * (1 if cost.above <= cost.below else -1)

    cdef int run(
        self, const Cost* costs, double* shared, Py_ssize_t first, Py_ssize_t stride
    ) except -1 nogil:
        cdef Py_ssize_t row
        cdef Cost cost
        self.costs, self.shared, self.first, self.stride = costs, shared, first, stride
        self.best, self.floor = INFINITY, 0
        if self.width == 1:
            cost = self.settle(0, self.levels.column(0, 0), NULL)
            return self.record(min(cost.above, cost.below), 0)
        if self.width > 2 and not self.pencil.free_on_cut:
            for row in range(self.rows):
                self.floor += min(costs[row].above, costs[row].below)
        return self.visit(0, 0)

    cdef inline double limit(self) noexcept nogil:
        """The highest cost still of interest. Other threads' ties count, so that timing decides nothing."""
        return min(self.best - (self.keep != ALL), self.shared[0])

    cdef int visit(self, Py_ssize_t level, double paid) except -1 nogil:
        if level == self.width - 2:
            return self.finish(level, paid)
        cdef Py_ssize_t pivot = self.pivots[level - 1] + 1 if level else self.first
        cdef const double* lead
        cdef Cost cost
        if level and self.nothing_left(level):
            return self.record(paid, level)
        memset(&self.tried[level, 0], 0, self.rows)
        while pivot < self.rows and max(paid, self.floor) <= self.limit():
            lead = NULL if self.tried[level, pivot] else self.levels.project(level, pivot, 0)
            if lead != NULL:
                self.pivots[level] = pivot
                cost = self.settle(level, lead, NULL)
                beat(&self.pulse, self.rows)
                self.visit(level + 1, paid + (0 if self.pencil.free_on_cut else min(cost.above, cost.below)))
            pivot += 1 if level else self.stride
        return 0

    cdef bint nothing_left(self, Py_ssize_t level) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(self.rows - 1, -1, -1):
            if not self.levels.is_zero(level, row):
                return False
        return True

    cdef int finish(self, Py_ssize_t level, double paid) except -1 nogil:
        cdef Py_ssize_t hit
        cdef Plane plane = Plane(
            self.levels.column(level, 1), self.levels.column(level, 0),
            self.levels.noise(level, 1), self.levels.noise(level, 0),
        )
        cdef double cost = paid + self.pencil.sweep(plane, self.costs, self.limit() - paid)
        if cost == INFINITY:
            return 0
        if not self.pencil.n_hits:
            return self.record(cost, level)
        for hit in range(self.pencil.n_hits if self.keep == ALL else 1):
            self.pivots[level] = self.pencil.hits[hit]
            self.record(cost, level + 1)
        return 0

    cdef int record(self, double cost, Py_ssize_t n_pivots) except -1 nogil:
        if cost > self.limit():
            return 0
        if self.keep != NOTHING:
            with gil:
                if cost < self.best:
                    self.found.clear()
                self.found.append(tuple([self.pivots[level] for level in range(n_pivots)]))
        self.best = cost
        # A race can only leave a higher limit, which is still a true one.
        self.shared[0] = min(self.shared[0], cost - (self.keep == NOTHING))
        return 0

    cdef Cost settle(self, Py_ssize_t level, const double* lead, signed char* sides) noexcept nogil:
        """Price the rows that vanish after this level: `above` with each on the side that `lead` gives it.

        They are parallel, so they move as one. `sides`, if given, gets their cheaper orientation.
        """
        cdef bint is_last = level == self.width - 1
        cdef const double* after = lead if is_last else self.levels.column(level + 1, 0)
        cdef unsigned char* tried = &self.tried[level, 0]
        cdef Cost total = Cost(0, 0)
        cdef Py_ssize_t row
        for row in range(self.rows):
            if (after[row] == 0 or is_last) and lead[row] != 0 and self.levels.is_zero(level + 1, row):
                total.above += self.costs[row].above if lead[row] > 0 else self.costs[row].below
                total.below += self.costs[row].below if lead[row] > 0 else self.costs[row].above
                tried[row] = True
        if sides != NULL:
            for row in range(self.rows):
                if lead[row] != 0 and self.levels.is_zero(level + 1, row):
                    sides[row] = 1 if (lead[row] > 0) == (total.above <= total.below) else -1
        return total
