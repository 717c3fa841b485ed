"""The cheapest cut of vectors in a plane: one line, turned about the origin."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from mislogit._core.directions cimport direction_of, end_of_tie, sort_directions
from mislogit._core.elimination cimport geometry_kernels
from mislogit._core.simd cimport active_path

cdef enum:
    SAMPLE = 15  # directions that decide where the buckets are narrowest
    FEWEST_ROWS_TO_SAMPLE = 128


@cython.final
cdef class Pencil:
    """Sums the costs in buckets of angle, and sorts only the buckets that could hold the cheapest cut.

    Rows on the line pay nothing if `free_on_cut`. Otherwise they go together to their cheaper side.
    """

    def __init__(self, Py_ssize_t rows, bint free_on_cut):
        self.rows, self.free_on_cut = rows, free_on_cut
        self.buckets = <int>min(rows / 3.0, 4 * sqrt(rows)) + 2
        self.slots = np.empty(rows, np.intc)
        self.is_open = np.zeros(self.buckets + 1, np.uint8)
        self.sums = np.empty((2 * self.buckets + 2, 2))
        self.floors = np.empty(self.buckets)
        self.storage = np.empty((rows, 3))
        self.hits = np.empty(rows, np.intp)
        self.stays_cheapest = np.empty(rows, np.uint8)

    cdef double sweep(self, Plane plane, const Cost* costs, double limit) noexcept nogil:
        """The least cost, or infinity if that is above `limit`. Zero vectors pay nothing."""
        cdef Cost* sums = <Cost*>&self.sums[0, 0]
        cdef Cost here, total = Cost(0, 0), turned
        cdef double lowest = INFINITY, at_edges = limit
        cdef int bucket
        self.n_hits = 0
        self.fill_buckets(plane, costs)
        for bucket in range(self.buckets):
            sums[2 * bucket].above += sums[2 * bucket + 1].below
            sums[2 * bucket].below += sums[2 * bucket + 1].above
            total.above += sums[2 * bucket].above
            total.below += sums[2 * bucket].below

        # `turned` prices both orientations: `above` with the rows still to come above the line.
        turned = total
        for bucket in range(self.buckets):
            here = sums[2 * bucket]
            sums[2 * bucket + 1] = turned
            self.floors[bucket] = min(turned.above - here.above, turned.below - here.below)
            lowest = min(lowest, self.floors[bucket])
            turned = turn_past(turned, here)
            at_edges = min(at_edges, min(turned.above, turned.below))
        if lowest > limit:
            return INFINITY
        for bucket in range(self.buckets):
            self.is_open[bucket] = self.floors[bucket] <= at_edges
        return self.sweep_open_buckets(plane, costs, total, limit)

    cdef void fill_buckets(self, Plane plane, const Cost* costs) noexcept nogil:
        cdef Cost* sums = <Cost*>&self.sums[0, 0]
        cdef int* slots = &self.slots[0]
        cdef double centre = 0, zoom = 1
        cdef Py_ssize_t row
        cdef Cost cost
        if self.rows >= FEWEST_ROWS_TO_SAMPLE:
            aim(plane, self.rows, &centre, &zoom)
        geometry_kernels(active_path()).assign_slots(
            self.rows, plane.u, plane.v, centre, zoom, self.buckets, slots
        )
        memset(sums, 0, self.sums.shape[0] * sizeof(Cost))
        for row in range(self.rows):
            cost = sums[slots[row]]
            sums[slots[row]] = Cost(cost.above + costs[row].above, cost.below + costs[row].below)

    cdef double sweep_open_buckets(
        self, Plane plane, const Cost* costs, Cost total, double limit
    ) noexcept nogil:
        cdef const Cost* sums = <Cost*>&self.sums[0, 0]
        cdef const int* slots = &self.slots[0]
        cdef const unsigned char* is_open = &self.is_open[0]
        cdef Direction* items = <Direction*>&self.storage[0, 0]
        cdef Py_ssize_t row, i, stop, start = 0, count = 0
        cdef int bucket = -1
        cdef Cost tie, after, turned = total
        cdef double cost
        for row in range(self.rows):
            if is_open[slots[row] >> 1]:
                items[count] = direction_of(
                    plane.u[row], plane.v[row], plane.u_noise[row], plane.v_noise[row], row
                )
                count += 1
        if not count and total.above + total.below == 0:
            return 0
        sort_directions(items, count)

        while start < count:
            # The running cost carries on through open buckets, and is looked up after closed ones.
            while bucket < slots[items[start].row] >> 1:
                bucket += 1
                if bucket and not is_open[bucket - 1]:
                    turned = sums[2 * bucket + 1]
            stop = end_of_tie(items, start, count)
            tie = Cost(0, 0)
            for i in range(start, stop):
                row = items[i].row
                tie.above += costs[row].below if slots[row] & 1 else costs[row].above
                tie.below += costs[row].above if slots[row] & 1 else costs[row].below
            after = turn_past(turned, tie)
            cost = min(turned.above - tie.above, turned.below - tie.below)
            if not self.free_on_cut:
                cost += min(tie.above, tie.below)
            if cost < limit:
                limit, self.n_hits = cost, 0
            if cost == limit:
                self.hits[self.n_hits] = items[start].row
                self.stays_cheapest[self.n_hits] = min(after.above, after.below) == cost
                self.n_hits += 1
            turned, start = after, stop
        return limit if self.n_hits else INFINITY


cdef inline Cost turn_past(Cost turned, Cost rows) noexcept nogil:
    return Cost(turned.above + (rows.below - rows.above), turned.below - (rows.below - rows.above))


cdef void aim(Plane plane, Py_ssize_t rows, double* centre, double* zoom) noexcept nogil:
    """Centre the buckets on a sample: correlated columns and far pivots crowd the directions together."""
    cdef Direction sample[SAMPLE]
    cdef Py_ssize_t i, row
    for i in range(SAMPLE):
        row = (2 * i + 1) * rows // (2 * SAMPLE)
        sample[i] = direction_of(plane.u[row], plane.v[row], plane.u_noise[row], plane.v_noise[row], row)
    sort_directions(sample, SAMPLE)
    cdef Direction middle = sample[SAMPLE // 2]
    cdef double spread = sample[SAMPLE - 1 - SAMPLE // 4].key - sample[SAMPLE // 4].key
    # Zooming in on rounding errors would scatter tied rows over several buckets.
    if 1e8 * middle.slack + 1e-7 * fabs(middle.key) + 1e-50 < spread < 1e50:
        centre[0], zoom[0] = middle.key, 2 / spread
