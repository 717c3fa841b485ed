"""All deepest lines, by branch and bound over boxes of lines.

Most points lie on one side of every line of a small box. Counting the others as zero residuals bounds the
depth there. A box that may still hold a deepest line is halved until few points are open, and then swept.
"""

import numpy as np

cimport cython
from libc.math cimport fabs
from libc.stdlib cimport free, malloc

from mislogit._core.line_sweep cimport NO_CUT, Box, Chain, Item, LineSweep, Run, depth_of, join, with_sign
from mislogit._core.pulse cimport beat

cdef enum:
    FEW = 8  # open points at which sweeping is cheaper than halving
    CROWD = 128  # open points that count as collinear once their box is as narrow as rounding
    PATIENCE = 8  # halvings without progress after which the open points may well be collinear

cdef double RIM = 1 + 1 / 16.0  # wider than the rim within which `LineSweep` accepts a line


cdef struct Survey:
    int bound
    Py_ssize_t count  # of open points
    int axis  # the side to halve: the one that keeps most of them open, unless it is as narrow as rounding


@cython.final
cdef class BoxSearch:
    """Fills a `LineSweep` for distinct points in order of x. `blur` bounds the noise of a typical point."""

    cdef LineSweep sweep
    cdef Chain whole
    cdef double[:, ::1] storage
    cdef double blur
    cdef Py_ssize_t coarse
    cdef readonly double covered  # the share of the search that is done

    def __init__(
        self, LineSweep sweep, const double[::1] x, const double[::1] y, const int[::1] weight, double blur
    ):
        cdef Py_ssize_t i, count = x.shape[0]
        cdef int cut
        self.sweep, self.blur = sweep, blur
        self.storage = np.empty((count, sizeof(Item) // sizeof(double)))
        self.whole = Chain(Run(0, 0, 0, 0), <Item*>&self.storage[0, 0], count)
        for i in range(count):
            cut = NO_CUT if i + 1 < count and x[i + 1] == x[i] else 0
            self.whole.items[i] = Item(x[i], y[i], weight[i], <int>i, Run(0, 0, cut, -cut))

    def sweep_all(self):
        """The plain pivot sweep, with no pruning."""
        with nogil:
            self.sweep_chain(self.whole, NULL)

    def search(self):
        """Coarse rounds come first, so that the last one prunes with a depth close to the greatest."""
        cdef Box box
        cdef int side, axis
        self.coarse = self.whole.count
        with nogil:
            while self.coarse:
                self.coarse = self.coarse // 32 if self.coarse > 32 * FEW else 0
                # Five faces of a cube hold every line, however steep.
                for side in range(5):
                    box.face = 2 if side == 0 else side % 2
                    for axis in range(3):
                        box.centre[axis], box.half[axis] = (0.5, 0.5) if axis == 2 else (0.0, 1.0)
                    box.centre[box.face], box.half[box.face] = 1 if side < 3 else -1, 0
                    self.explore(self.whole, box, self.survey(self.whole, &box), 0.2, 0)

    cdef int explore(self, Chain chain, Box box, Survey survey, double share, int stalled) except -1 nogil:
        cdef Item* items = NULL
        if survey.bound < self.sweep.best or survey.count < max(2, self.coarse):
            self.covered += 0 if self.coarse else share
            return 0
        # Copying only what has shrunk by a third keeps the memory of a whole branch linear.
        if survey.count <= FEW or 3 * survey.count <= 2 * chain.count:
            stalled = 0
        elif not is_time_to_probe(stalled + 1) and box.half[survey.axis] > self.blur:
            return self.halve(chain, box, survey.axis, share, stalled + 1)
        else:
            stalled += 1
        items = <Item*>malloc(survey.count * sizeof(Item))
        if items == NULL:
            with gil:
                raise MemoryError
        try:
            self.settle(self.narrow(chain, &box, items, survey.count), box, survey.axis, share, stalled)
        finally:
            free(items)
        return 0

    cdef int settle(self, Chain chain, Box box, int axis, double share, int stalled) except -1 nogil:
        """Go on with a chain that holds only the open points of its box."""
        if chain.count < 2 or chain.items[0].x == chain.items[chain.count - 1].x:
            pass
        elif chain.count > CROWD and box.half[axis] <= self.blur:
            self.record_crowd(chain)
        elif chain.count <= FEW or box.half[axis] <= self.blur:
            if not self.coarse:
                self.sweep_chain(chain, &box)
        elif not (stalled and self.sweep.turn_about(chain, chain.count // 2, &box)):
            return self.halve(chain, box, axis, share, stalled)
        self.covered += 0 if self.coarse else share
        return 0

    cdef int halve(self, Chain chain, Box box, int axis, double share, int stalled) except -1 nogil:
        cdef Box halves[2]
        cdef Survey surveys[2]
        cdef int k, first
        beat(&self.sweep.pulse, 4 * chain.count)
        box.half[axis] /= 2
        for k in range(2):
            halves[k] = box
            halves[k].centre[axis] += (2 * k - 1) * box.half[axis]
            surveys[k] = self.survey(chain, &halves[k])
        if max(surveys[0].bound, surveys[1].bound) >= self.sweep.best:
            self.sweep.raise_best(depth_at_centre(chain, &box, self.sweep.rows))
        first = surveys[1].bound > surveys[0].bound
        self.explore(chain, halves[first], surveys[first], share / 2, stalled)
        return self.explore(chain, halves[1 - first], surveys[1 - first], share / 2, stalled)

    cdef int record_crowd(self, Chain chain) except -1 nogil:
        """Record one line through all the open points. Sorting out their rounding errors is quadratic."""
        cdef Run run = chain.head
        cdef Item first = chain.items[0], last = chain.items[chain.count - 1]
        cdef long long pairs = 0, seen = 0, further_left = 0
        cdef Py_ssize_t i
        if not self.sweep.allow_flat and fabs(last.y - first.y) <= 32 * self.blur * (1 + last.x - first.x):
            return 0
        for i in range(chain.count):
            run = join(run, with_sign(&chain.items[i], 0))
            if i and chain.items[i].x != chain.items[i - 1].x:
                further_left = seen
            pairs += further_left * chain.items[i].weight
            seen += chain.items[i].weight
        return self.sweep.record(depth_of(run, self.sweep.rows), first.point, last.point, pairs)

    cdef int sweep_chain(self, Chain chain, const Box* box) except -1 nogil:
        cdef Py_ssize_t pivot
        for pivot in range(chain.count - 1):
            if self.sweep.turn_about(chain, pivot, box):
                break
        return 0

    cdef Survey survey(self, Chain chain, const Box* given) noexcept nogil:
        cdef Box box = given[0]
        cdef Run run = chain.head
        cdef Py_ssize_t i, count = 0, votes = 0
        cdef int sign, one = 1 if box.face == 0 else 0, other = 1 if box.face == 2 else 2
        cdef double reach[3]
        cdef double blur = self.blur
        reach[0] = box.half[0]
        for i in range(chain.count):
            sign = side_of(&chain.items[i], &box, blur)
            run = join(run, with_sign(&chain.items[i], sign))
            reach[1], reach[2] = box.half[1] * fabs(chain.items[i].x), box.half[2] * fabs(chain.items[i].y)
            count += sign == 0
            votes += (sign == 0) & (reach[one] > reach[other])
        if 2 * votes <= count:
            one, other = other, one
        return Survey(depth_of(run, self.sweep.rows), count, one if box.half[one] > blur else other)

    cdef Chain narrow(self, Chain chain, const Box* box, Item* items, Py_ssize_t room) noexcept nogil:
        """Fold the points whose signs the box settles into the runs between the others."""
        cdef Chain narrowed = Chain(chain.head, items, 0)
        cdef Run* tail = &narrowed.head
        cdef Run run = chain.head
        cdef Py_ssize_t i
        cdef int sign
        for i in range(chain.count):
            sign = side_of(&chain.items[i], box, self.blur)
            if sign or narrowed.count == room:
                run = join(run, with_sign(&chain.items[i], sign))
            else:
                tail[0], items[narrowed.count], run = run, chain.items[i], chain.items[i].after
                tail = &items[narrowed.count].after
                narrowed.count += 1
        tail[0] = run
        return narrowed


cdef inline bint is_time_to_probe(int stalled) noexcept nogil:
    return stalled >= PATIENCE and stalled & (stalled - 1) == 0


cdef inline double residual(const Item* item, const Box* box) noexcept nogil:
    return box.centre[0] + box.centre[1] * item.x + box.centre[2] * item.y


cdef inline int side_of(const Item* item, const Box* box, double blur) noexcept nogil:
    """The sign that the residual has for every line of the box, or 0."""
    cdef double value = residual(item, box)
    cdef double reach = blur + RIM * (box.half[0] + box.half[1] * fabs(item.x) + box.half[2] * fabs(item.y))
    return (value > reach) - (value < -reach)


cdef int depth_at_centre(Chain chain, const Box* box, int rows) noexcept nogil:
    """Some line through two points, and not a flat one, is at least as deep as a line through none."""
    cdef Run run = chain.head
    cdef Py_ssize_t i
    for i in range(chain.count):
        run = join(run, with_sign(&chain.items[i], 2 * (residual(&chain.items[i], box) > 0) - 1))
    return depth_of(run, rows)
