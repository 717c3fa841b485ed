"""Minimising a quadratic model of the loss plus the elastic-net penalty, over a working set of columns.

The intercept is profiled out: H is the weighted Gram matrix of the columns less their weighted means.
"""

from libc.math cimport INFINITY, copysign, fabs
from libc.stdlib cimport free as release, malloc
from libc.string cimport memset

from mislogit._core.columns cimport PANEL, take
from mislogit._core.kernels cimport tile_kernels
from mislogit._core.simd cimport active_path

# KKT violations, as shares of their allowance
cdef double QUIET = 1.0  # a sweep that meets none above this is the last: it leaves them smaller still
cdef double CONFIRMED = 0.6  # what a pass without updates must then find
cdef double POLISHED = 0.3  # where conjugate gradients stop
cdef double IGNORED = 0.15  # not worth an update

cdef double WORK_PER_POLL = 1e8
cdef enum:
    SWEEPS = 6  # before a round turns to conjugate gradients
    LOOKAHEAD = 4  # sparse columns are short, so they are fetched further ahead


cdef class Quadratic:
    """Coordinate descent. Subclasses say how H acts, through `effect` and `move`."""

    def __init__(self, Columns X, bint centred, int threads, poll):
        self.owner = []
        self.X, self.centred, self.threads, self.poll = X, centred, threads, poll
        self.weight = take(self.owner, X.store.stride, X.itemsize)
        self.means = <double*>take(self.owner, X.p, sizeof(double))
        self.squares = <double*>take(self.owner, X.p, sizeof(double))
        self.image.vector = take(self.owner, self.image_bytes, 1)
        self.trial.vector = take(self.owner, self.image_bytes, 1)

    cdef void set_weights(self, const double* weight, double total) noexcept nogil:
        self.X.kernels.narrow(&self.X.store, weight, self.weight)
        self.total_weight = total

    cdef double effect(self, const Image* image, Py_ssize_t k) noexcept nogil:
        """Entry k of H d."""

    cdef void move(self, Image* image, Py_ssize_t k, double step) noexcept nogil:
        """Add `step` to entry k of d."""

    cdef void clear(self, Image* image) noexcept nogil:
        memset(image.vector, 0, self.image_bytes)
        image.shift = 0

    cdef int spend(self, double work) except -1 nogil:
        """Count multiplications, and now and then give Python the chance to raise."""
        self.unpolled += work
        if self.unpolled > WORK_PER_POLL:
            self.unpolled = 0
            with gil:
                self.poll()
        return 0

    cdef double sweep(self, bint update) noexcept nogil:
        """Visit each coordinate once. Returns the largest violation met, as a share of its allowance."""
        cdef Py_ssize_t k
        cdef Coordinate* c
        cdef double gradient, violation, pull, updated, inverse, worst = 0
        for k in range(self.count):
            c = self.working + k
            inverse = 1 / (c.curvature + c.l2)
            gradient = c.gradient - c.l2 * c.coef - self.effect(&self.image, k)
            violation = fabs(gradient - copysign(c.l1, c.coef)) if c.coef != 0 else fabs(gradient) - c.l1
            if violation > IGNORED * c.allowance:
                worst = max(worst, violation / c.allowance)
                if not update:
                    if worst > CONFIRMED:
                        break
                    continue
                pull = c.coef + gradient * inverse
                updated = copysign(max(fabs(pull) - c.l1 * inverse, 0.0), pull)
                self.move(&self.image, k, updated - c.coef)
                c.coef = updated
        return worst

    cdef double multiply(self, const Py_ssize_t* free, Py_ssize_t count, const double* step,
                         double* out) except? -1 nogil:
        """out = (H + l2) step, on the coordinates `free`. Returns step'out."""
        cdef Py_ssize_t f
        cdef double form = 0
        self.spend(self.cost)
        self.clear(&self.trial)
        for f in range(count):
            self.move(&self.trial, free[f], step[f])
        for f in range(count):
            out[f] = self.effect(&self.trial, free[f]) + self.working[free[f]].l2 * step[f]
            form += step[f] * out[f]
        return form

    cdef int polish(self, Py_ssize_t iterations) except -1 nogil:
        """Conjugate gradients on the non-zero coordinates with their signs held.

        Sweeps crawl when the columns are strongly correlated, and this does not. Returns whether it was cut
        short by a coefficient that reached 0.
        """
        cdef double* start = <double*>malloc((self.count + 1) * (5 * sizeof(double) + sizeof(Py_ssize_t)))
        if start == NULL:
            with gil:
                raise MemoryError
        cdef double* residual = start + self.count
        cdef double* direction = residual + self.count
        cdef double* product = direction + self.count
        cdef double* step = product + self.count
        cdef Py_ssize_t* free = <Py_ssize_t*>(step + self.count)
        cdef Py_ssize_t k, f, _, count = 0
        cdef Coordinate* c
        cdef double size, previous = INFINITY, form, worst, length, crossing, gain
        try:
            for k in range(self.count):
                c = self.working + k
                if c.coef != 0:
                    start[count] = (
                        c.gradient - c.l2 * c.coef - copysign(c.l1, c.coef) - self.effect(&self.image, k))
                    free[count], residual[count], direction[count], step[count] = k, start[count], 0, 0
                    count += 1
            for _ in range(min(iterations, 2 * count)):
                size = worst = 0
                for f in range(count):
                    c = self.working + free[f]
                    product[f] = residual[f] / (c.curvature + c.l2)
                    size += product[f] * residual[f]
                    worst = max(worst, fabs(residual[f]) / c.allowance)
                if worst <= POLISHED:
                    break
                for f in range(count):
                    direction[f] = product[f] + size / previous * direction[f]
                form, previous = self.multiply(free, count, direction, product), size
                if not form > 0:
                    break
                for f in range(count):
                    step[f] += size / form * direction[f]
                    residual[f] -= size / form * product[f]

            # Coefficients that would change sign stop at 0. Up to the first of them the step is sure to gain.
            length = crossing = 1
            for f in range(count):
                c = self.working + free[f]
                if c.l1 > 0 and c.coef * (c.coef + step[f]) < 0:
                    crossing = min(crossing, -c.coef / step[f])
            while True:
                gain = 0
                for f in range(count):
                    c = self.working + free[f]
                    direction[f] = length * step[f]
                    if c.l1 > 0 and -direction[f] / c.coef > 1 - 1e-12:
                        direction[f] = -c.coef
                    gain += direction[f] * start[f]
                if gain > 0.5 * self.multiply(free, count, direction, product):
                    break
                if length <= crossing:
                    return 0
                length = max(length / 3, crossing) if length > 1e-4 else crossing
            for f in range(count):
                self.move(&self.image, free[f], direction[f])
                self.working[free[f]].coef += direction[f]
        finally:
            release(start)
        return crossing < 1

    cdef int minimise(self, int rounds) except -1 nogil:
        """Lower the model from the coefficients in `working`, whose step `image` describes."""
        cdef int round, _
        for round in range(rounds):
            for _ in range(SWEEPS):
                self.spend(self.cost)
                if self.sweep(True) <= QUIET:
                    if not self.wary or self.sweep(False) <= CONFIRMED:
                        return 0
                    break
            # A sweep would bring back the coefficients that have just left, so stubborn cases put it off.
            for _ in range(1 + 4 * round):
                if not self.polish(20 * (round + 1)):
                    break
        return 0


cdef class RowModel(Quadratic):
    """The exact H, never formed: the image of d is W X d, and an entry of H d costs a pass down a column."""

    def __init__(self, Columns X, bint centred, int threads, poll):
        self.image_bytes = X.store.stride * X.itemsize
        super().__init__(X, centred, threads, poll)

    cdef void expand(self, const int32_t* columns, Py_ssize_t count, const double* weight,
                     double total) noexcept nogil:
        cdef Py_ssize_t k
        cdef Coordinate* c
        self.count, self.cost = count, 2 * count * self.X.height
        self.set_weights(weight, total)
        self.X.kernels.moments(&self.X.store, columns, count, self.weight, self.means, self.squares)
        for k in range(count):
            c = self.working + k
            c.mean = self.means[c.column] / total if self.centred else 0
            c.curvature = damped(self.X.single, self.squares[c.column], c.mean * c.mean * total)
        self.clear(&self.image)

    cdef double effect(self, const Image* image, Py_ssize_t k) noexcept nogil:
        cdef Coordinate* c = self.working + k
        cdef Py_ssize_t upcoming = min(k + (LOOKAHEAD if self.X.sparse else 1), self.count - 1)
        return (self.X.kernels.dot(&self.X.store, c.column, self.working[upcoming].column, image.vector)
                - c.mean * self.total_weight * image.shift)

    cdef void move(self, Image* image, Py_ssize_t k, double step) noexcept nogil:
        self.X.kernels.add(&self.X.store, self.working[k].column, step, self.weight, image.vector)
        image.shift += step * self.working[k].mean


cdef inline double damped(bint single, double square, double explained) noexcept nogil:
    """A diagonal entry of H, raised by its rounding error so that H stays positive definite."""
    return max(square - explained, 0.0) + (1e-6 if single else 1e-14) * square + 1e-300


cdef class GramModel(Quadratic):
    """H formed at earlier weights, for tall data: a sweep then touches no rows. The image of d is H d."""

    def __init__(self, Columns X, bint centred, int threads, poll, Py_ssize_t capacity):
        self.capacity, self.image_bytes = capacity, capacity * sizeof(double)
        super().__init__(X, centred, threads, poll)
        self.wary = True
        self.members = <int32_t*>take(self.owner, capacity, sizeof(int32_t))
        self.slots = <int32_t*>take(self.owner, X.p, sizeof(int32_t))  # from 1; 0 for a column not held
        self.gram = <double*>take(self.owner, capacity * capacity, sizeof(double))
        self.products = <double*>take(self.owner, capacity * PANEL, sizeof(double))
        self.panel = take(self.owner, X.store.stride * PANEL, X.itemsize)
        self.weighted = take(self.owner, X.store.stride, X.itemsize)

    cdef void forget(self) noexcept nogil:
        while self.size:
            self.size -= 1
            self.slots[self.members[self.size]] = 0

    cdef int admit(self, const int32_t* columns, Py_ssize_t count) except -1 nogil:
        """Add up to PANEL columns to H."""
        cdef Py_ssize_t v, a, b, first = self.size
        cdef double entry, explained
        self.X.kernels.moments(&self.X.store, columns, count, self.weight, self.means, self.squares)
        for v in range(count):
            self.members[first + v], self.slots[columns[v]] = columns[v], first + v + 1
            self.means[columns[v]] = self.means[columns[v]] / self.total_weight if self.centred else 0
            memset(self.weighted, 0, self.X.store.stride * self.X.itemsize)
            self.X.kernels.add(&self.X.store, columns[v], 1, self.weight, self.weighted)
            self.X.kernels.place(&self.X.store, self.weighted, v, self.panel)
        self.size += count
        self.X.cross(self.members, self.size, self.panel, self.products, self.threads)
        for a in range(first, self.size):
            for b in range(a + 1):
                entry = self.products[b * PANEL + a - first]
                explained = self.means[self.members[a]] * self.means[self.members[b]] * self.total_weight
                entry = damped(self.X.single, entry, explained) if a == b else entry - explained
                self.gram[a * self.capacity + b] = self.gram[b * self.capacity + a] = entry
        return self.spend(2 * self.size * self.X.height)

    cdef void expand(self, Py_ssize_t count, double total) noexcept nogil:
        """Scaling H to today's total weight takes out much of its staleness."""
        cdef Py_ssize_t k
        cdef Coordinate* c
        self.count, self.cost, self.scale = count, count * self.size, total / self.total_weight
        for k in range(count):
            c = self.working + k
            c.slot, c.mean = self.slots[c.column] - 1, self.means[c.column]
            c.curvature = self.scale * self.gram[c.slot * (self.capacity + 1)]
        self.clear(&self.image)

    cdef double effect(self, const Image* image, Py_ssize_t k) noexcept nogil:
        return (<double*>image.vector)[self.working[k].slot]

    cdef void move(self, Image* image, Py_ssize_t k, double step) noexcept nogil:
        cdef Coordinate* c = self.working + k
        tile_kernels(active_path()).add(
            self.size, self.scale * step, self.gram + c.slot * self.capacity, <double*>image.vector)
        image.shift += step * c.mean
