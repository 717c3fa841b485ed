"""The depth of every line through one point, and the list of the deepest lines so far."""

import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs

from mislogit._core.directions cimport Direction, direction_of, end_of_tie, sort_directions
from mislogit._core.pulse cimport beat

cdef double STEPS_PER_POINT = 40  # a sort and two passes up the tree, against one step of the cut kernel


@cython.final
cdef class LineSweep:
    """Holds the ties for distinct points in order of x. More than `most_ties` raise OverflowError."""

    def __init__(self, x_noise, y_noise, int rows, bint allow_flat, Py_ssize_t most_ties, report):
        self.x_noise, self.y_noise, self.rows, self.allow_flat = x_noise, y_noise, rows, allow_flat
        self.ties, self.most_ties = np.empty((64, 3), np.longlong), most_ties
        self.tree = np.empty((2 << len(x_noise).bit_length(), 4), np.intc)
        self.storage = np.empty((len(x_noise), 3))
        self.report = report
        self.pulse = Pulse(0, <void*>report)

    def deepest(self):
        """A row for each deepest line, maybe repeated: its first point, its last, and its pairs of rows."""
        return np.asarray(self.ties)[:self.n_ties]

    cdef void raise_best(self, int depth) noexcept nogil:
        if depth > self.best:
            self.best, self.n_ties = depth, 0

    cdef int record(self, int depth, int first, int last, long long pairs) except -1 nogil:
        self.raise_best(depth)
        if depth < self.best:
            return 0
        if self.n_ties == self.ties.shape[0]:
            with gil:
                if self.n_ties >= self.most_ties:
                    raise OverflowError
                self.ties = np.concatenate([self.ties, self.ties])
        self.ties[self.n_ties, 0], self.ties[self.n_ties, 1], self.ties[self.n_ties, 2] = first, last, pairs
        self.n_ties += 1
        return 0

    cdef int turn_about(self, Chain chain, Py_ssize_t pivot, const Box* box) except -1 nogil:
        """Record the lines of `box` (NULL for all) through the pivot. True if one holds every item."""
        cdef Run* tree = <Run*>&self.tree[0, 0]
        cdef Direction* slopes = <Direction*>&self.storage[0, 0]
        cdef const Item* items = chain.items
        cdef Item centre = items[pivot]
        cdef Py_ssize_t i, k, first, last, stop, start = 0, count = 0, leaves = 1
        cdef long long weight, squares
        cdef double dx, dy
        cdef int depth
        beat(&self.pulse, STEPS_PER_POINT * chain.count)
        while leaves < chain.count:
            leaves *= 2
        for i in range(chain.count):
            dx, dy = items[i].x - centre.x, items[i].y - centre.y
            # These are the signs for a slope of minus infinity.
            tree[leaves + i] = with_sign(&items[i], sign_of(dx if dx != 0 else dy))
            if dx != 0:
                slopes[count] = direction_of(
                    dy, dx,
                    self.y_noise[items[i].point] + self.y_noise[centre.point] + 2 * DBL_EPSILON * fabs(dy),
                    self.x_noise[items[i].point] + self.x_noise[centre.point], i,
                )
                count += 1
        for i in range(chain.count, leaves):
            tree[leaves + i] = Run(0, 0, NO_CUT, -NO_CUT)
        for i in range(leaves - 1, 0, -1):
            tree[i] = join(tree[2 * i], tree[2 * i + 1])
        sort_directions(slopes, count)

        while start < count:
            stop = end_of_tie(slopes, start, count)
            first = last = pivot
            weight, squares = centre.weight, <long long>centre.weight * centre.weight
            for k in range(start, stop):
                i = slopes[k].row
                update(tree, leaves + i, with_sign(&items[i], 0))
                first, last = min(first, i), max(last, i)
                weight += items[i].weight
                squares += <long long>items[i].weight * items[i].weight
            depth = depth_of(join(chain.head, tree[1]), self.rows)
            if (
                depth >= self.best
                and (self.allow_flat or fabs(slopes[start].key) > slopes[start].slack)
                and (box == NULL or holds(box, &items[first], &items[last]))
            ):
                self.record(depth, items[first].point, items[last].point, (weight * weight - squares) // 2)
            if stop - start == chain.count - 1:
                return True
            for k in range(start, stop):
                i = slopes[k].row
                update(tree, leaves + i, with_sign(&items[i], 1 if i < pivot else -1))
            start = stop
        return False

    def sweep_two_values(self, const double[::1] x, const unsigned char[::1] is_high, const int[::1] weight):
        """All lines of a response with two values, each in constant time."""
        cdef long long total, squares
        cdef Py_ssize_t i
        cdef unsigned char level
        starts = np.r_[True, np.diff(x) != 0]
        place = np.cumsum(starts) - 1
        counts, points = np.zeros((2, 2, place[len(x) - 1] + 1), np.intc)
        counts[is_high, place], points[is_high, place] = weight, np.arange(len(x))
        for level in range(2):
            places = np.flatnonzero(counts[level])
            if self.allow_flat and len(places) > 1:
                total, squares = 0, 0
                for i in range(len(x)):
                    if is_high[i] == level:
                        total, squares = total + weight[i], squares + <long long>weight[i] * weight[i]
                first, last = points[level, places[0]], points[level, places[len(places) - 1]]
                self.record(<int>total, first, last, (total * total - squares) // 2)
        for level in range(2):
            cross_levels(self, counts[level], counts[1 - level], points[level], points[1 - level])


cdef int cross_levels(
    LineSweep sweep, const int[::1] left, const int[::1] right, const int[::1] left_point,
    const int[::1] right_point,
) except -1:
    """The lines from a point of one level to a later point of the other. Counts are by distinct x."""
    cdef int[::1] left_sum = np.cumsum(left, dtype=np.intc), right_sum = np.cumsum(right, dtype=np.intc)
    cdef int low, high, lead, zero, positive, negative, depth
    cdef Py_ssize_t a, b
    with nogil:
        for a in range(left.shape[0]):
            if not left[a]:
                continue
            beat(&sweep.pulse, left.shape[0] - a)
            low, high, lead = NO_CUT, -NO_CUT, 2 * left_sum[a] - left[a]
            for b in range(a + 1, left.shape[0]):
                low = min(low, right_sum[b - 1] - left_sum[b - 1])
                high = max(high, right_sum[b - 1] - left_sum[b - 1])
                zero = left[a] + right[b]
                positive = left_sum[a] + right_sum[b] - zero
                negative = sweep.rows - zero - positive
                depth = zero + min(negative, positive, negative + lead + low, positive - lead - high)
                if depth >= sweep.best and right[b]:
                    sweep.record(depth, left_point[a], right_point[b], <long long>left[a] * right[b])
    return 0


cdef inline int sign_of(double value) noexcept nogil:
    return (value > 0) - (value < 0)


cdef inline void update(Run* tree, Py_ssize_t node, Run run) noexcept nogil:
    tree[node] = run
    while node > 1:
        node >>= 1
        tree[node] = join(tree[2 * node], tree[2 * node + 1])


cdef bint holds(const Box* box, const Item* first, const Item* last) noexcept nogil:
    """Whether the line through two points is in the box. A rim lets none slip between two boxes."""
    cdef double line[3]
    cdef int axis
    line[1], line[2] = (first.y - last.y) / (last.x - first.x), 1
    if fabs(last.x) < fabs(first.x):
        first = last
    line[0] = -first.y - line[1] * first.x
    cdef double size = line[box.face] * box.centre[box.face]
    if not size > 0:
        return False
    for axis in range(3):
        if axis != box.face and fabs(line[axis] / size - box.centre[axis]) > box.half[axis] * (1 + 1 / 32.0):
            return False
    return True
