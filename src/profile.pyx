"""The profile of an objective along linear combinations of the coefficients."""

from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.string cimport memcpy, memset

from mislogit._core.memory cimport borrow, new_matrix, zeros
from mislogit._core.newton cimport CONVERGED, Newton
from mislogit._core.objective cimport Objective

cdef double GAIN_TOL = 1e-10  # leaves a statistic right to about 1e-11
cdef double BOUND_TOL = 2e-6  # a last correction this small, in standard errors, is itself right to 1%
cdef int MAX_REOPENINGS = 8
cdef double RIVAL_GAIN = 1e-5  # any less, and it is the same maximum again
cdef double SCOUT_SLACK = 2  # how far a stand-in may misjudge the height of one maximum over another


cdef class Profile:
    """`theta` is the maximum, `top` its value, and `factor` the Cholesky factor of the curvature there.

    An objective that may have several maxima is also climbed from each row of `rivals`. With a `scout`, the
    profile of a cheap stand-in, that has the rivals, and only the new maxima that it finds are climbed here.
    """

    cdef Newton newton
    cdef Py_ssize_t k
    cdef tuple arrays
    cdef const double* theta
    cdef const double* factor
    cdef double* path
    cdef double* anchor
    cdef double* best
    cdef const double* rivals
    cdef Py_ssize_t n_rivals
    cdef Profile scout
    cdef double* found  # a scout's maxima, and their heights
    cdef double* heights
    cdef double top

    def __init__(self, Objective objective not None, theta, double top, factor, rivals=None,
                 Profile scout=None):
        self.newton, self.k, self.top = Newton(objective, 1e-9, 1000), objective.k, top
        self.newton.certify = self.newton.watch = False
        self.arrays = theta, factor, rivals
        self.n_rivals = 0 if rivals is None else len(rivals)
        self.rivals = borrow(rivals, self.n_rivals * self.k)
        self.theta, self.factor = borrow(theta, self.k), borrow(factor, self.k * self.k)
        self.path = zeros(self.newton.steering.owner, (3 + self.n_rivals) * (self.k + 1))
        self.anchor, self.best = self.path + self.k, self.path + 2 * self.k
        self.found = self.path + 3 * self.k
        self.heights, self.scout = self.found + self.n_rivals * self.k, scout

    cdef int hold(self, contrasts, Py_ssize_t count) except -1:
        """Steer as at the maximum again, with these contrasts fixed from here on."""
        self.newton.steering.constrain(borrow(contrasts, count * self.k), count)
        self.newton.steering.use_factor(self.factor)
        self.newton.drift = 0
        return 0 if self.scout is None else self.scout.hold(contrasts, count)

    cdef double find_path(self) noexcept nogil:
        """How the constrained maximum moves for a unit of the contrast, by the curvature in hand."""
        cdef Py_ssize_t j
        memcpy(self.path, self.newton.steering.normals, self.k * sizeof(double))
        self.newton.steering.unwhiten(self.path)
        cdef double se = self.newton.steering.kernels.dot(self.k, self.path, self.newton.steering.constraints)
        for j in range(self.k):
            self.path[j] /= se
        return se

    cdef bint climb(self, double shift) except -1 nogil:
        """Maximise with the contrast moved by `shift` from the anchor."""
        cdef Py_ssize_t j
        cdef double move = 0
        for j in range(self.k):
            self.newton.point[j] = self.anchor[j] + shift * self.path[j]
            move = max(move, fabs(shift * self.path[j]))
        self.newton.drift += move
        return self.newton.iterate() == CONVERGED

    cdef void project(self, double* x) noexcept nogil:
        """Move x to the nearest point where the contrasts are 0, by the curvature at the maximum."""
        cdef Py_ssize_t j, k = self.k
        for j in range(k):
            x[j] = self.newton.steering.kernels.dot(k - j, self.factor + j * k + j, x + j)
        self.newton.steering.remove_normals(x, self.newton.steering.n_constraints)
        self.newton.steering.unwhiten(x)

    cdef bint climb_from(self, const double* start) except -1 nogil:
        """Maximise from the point nearest `start` whose contrasts are those of `best`."""
        cdef Py_ssize_t j
        for j in range(self.k):
            self.anchor[j] = start[j] - self.best[j]
        self.newton.steering.use_factor(self.factor)
        self.project(self.anchor)
        self.newton.steering.kernels.add(self.k, 1, self.best, self.anchor)
        self.newton.steering.ready = False
        self.newton.gain_tol, self.newton.target = 0.01 * RIVAL_GAIN, NAN
        return self.climb(0)

    cdef Py_ssize_t nominate(self, const double* known) except -1 nogil:
        """Put in `found` the maxima that rival the one near `known`, and return how many there are."""
        cdef Py_ssize_t rival, seen, count = 0, k = self.k
        memcpy(self.best, known, k * sizeof(double))
        self.heights[0] = self.newton.value if self.climb_from(known) else -INFINITY
        for rival in range(self.n_rivals):
            if not self.climb_from(self.rivals + rival * k):
                continue
            if self.newton.value < self.heights[0] - SCOUT_SLACK:
                continue
            for seen in range(count + 1):
                if fabs(self.newton.value - self.heights[seen]) < 10 * RIVAL_GAIN:
                    break
            else:
                memcpy(self.found + count * k, self.newton.point, k * sizeof(double))
                count += 1
                self.heights[count] = self.newton.value
        return count

    cdef bint outclimb(self) except -1 nogil:
        """Anchor at the highest of the last climb's end and the rivals'. True if it is a rival's."""
        cdef Py_ssize_t rival, count = self.n_rivals, k = self.k
        cdef double first = self.newton.value, highest = first
        cdef const double* starts = self.rivals
        memcpy(self.best, self.newton.point, k * sizeof(double))
        if self.scout is not None:
            starts, count = self.scout.found, self.scout.nominate(self.best)
        for rival in range(count):
            if self.climb_from(starts + rival * k) and self.newton.value > highest + RIVAL_GAIN:
                highest = self.newton.value
                memcpy(self.best, self.newton.point, k * sizeof(double))
        memcpy(self.anchor, self.best, k * sizeof(double))
        self.newton.steering.use_factor(self.factor)
        self.newton.value = highest
        return highest > first

    def other_maxima(self):
        """Those to which the rivals lead with nothing held, unless they are far below the one at `theta`."""
        self.hold(None, 0)
        cdef Py_ssize_t count = self.nominate(self.theta)
        return new_matrix(self.found, count, self.k)

    def statistic(self, contrasts):
        """Twice the drop in the objective when each row of `contrasts` is held at 0; NaN on failure."""
        cdef Py_ssize_t j, k = self.k
        cdef double* start = self.anchor
        cdef bint found
        self.hold(contrasts, len(contrasts))
        self.newton.gain_tol, self.newton.target = GAIN_TOL, NAN
        with nogil:
            # The constrained maximum of the quadratic approximation.
            memcpy(start, self.theta, k * sizeof(double))
            self.project(start)
            for j in range(k):
                self.newton.drift = max(self.newton.drift, fabs(start[j] - self.theta[j]))
            found = self.climb(0)
            if not found:
                # Far from the maximum that guess can be hopeless, and the origin is not.
                memset(start, 0, k * sizeof(double))
                self.newton.steering.ready = False
                found = self.climb(0)
            if found and self.n_rivals:
                self.outclimb()
        return max(0.0, 2 * (self.top - self.newton.value)) if found else NAN

    def distance(self, contrast, double z):
        """How far the contrast moves until the signed root of that drop is z; NaN on failure."""
        cdef double distance, farther, side = 1 if z > 0 else -1
        self.hold(contrast, 1)
        memcpy(self.anchor, self.theta, self.k * sizeof(double))
        with nogil:
            distance = self.find_distance(fabs(z), side, 0)
            for _ in range(self.n_rivals):
                if isnan(distance) or not self.outclimb():
                    break
                farther = self.find_distance(fabs(z), side, self.anchor_distance())
                if isnan(farther):
                    break
                distance = farther
        return distance

    cdef double anchor_distance(self) noexcept nogil:
        cdef Py_ssize_t j
        cdef double total = 0
        for j in range(self.k):
            total += self.newton.steering.constraints[j] * (self.anchor[j] - self.theta[j])
        return fabs(total)

    cdef double find_distance(self, double z, double side, double anchored) except? -1 nogil:
        # The signed root is nearly linear in the distance, so Newton's method on it needs few points,
        # and each is maximised only as well as its distance from the target calls for.
        cdef double se = self.find_path()
        cdef double last_slope = 1 / se, inside = anchored, outside = INFINITY
        cdef double distance = 1.01 * anchored if anchored else z * se
        cdef double root, slope, change, bend, shortfall = 0
        cdef int reopenings = 0
        self.newton.gain_tol, self.newton.target = 100 * GAIN_TOL * z, self.top - z * z / 2
        for _ in range(200 + 50 * MAX_REOPENINGS):
            if not self.climb(side * (distance - anchored)):
                distance = (anchored + distance) / 2
                self.newton.steering.use_factor(self.factor)
                continue
            self.find_path()
            root = sqrt(max(2 * (self.top - self.newton.value), 1e-300))
            slope = self.newton.steering.kernels.dot(self.k, self.path, self.newton.objective.gradient)
            slope /= -side * root
            if root < z:
                inside, shortfall = distance, z - root
                memcpy(self.best, self.newton.point, self.k * sizeof(double))
            else:
                outside = distance
            change = (z - root) / slope
            if fabs(change) < BOUND_TOL * se:
                return side * (distance + change)
            if outside - inside < 1e-3 * BOUND_TOL * se:
                if shortfall < 1e-5 or reopenings == MAX_REOPENINGS:
                    return side * distance
                # A climb can stop short, or on a lower maximum, so only `inside` is certain. A profile has
                # no jumps, and this one shows that `outside` was such a mistake.
                reopenings += 1
                memcpy(self.anchor, self.best, self.k * sizeof(double))
                anchored, outside, distance = inside, INFINITY, inside * (1 + min(shortfall / z, 0.1))
                continue
            bend = 0.5 * change * (slope - last_slope) / ((distance - anchored) * slope)
            if fabs(bend) < 0.3:
                change /= 1 + bend
            memcpy(self.anchor, self.newton.point, self.k * sizeof(double))
            anchored, last_slope = distance, slope
            distance = min(distance + change, 3 * distance)
            if not inside < distance < outside:
                distance = 2 * inside if outside == INFINITY else (inside + outside) / 2
        return NAN
