"""The one Newton driver. It computes the curvature afresh only when that is cheaper than going without."""

from libc.math cimport INFINITY, NAN, fabs, isfinite, log
from libc.string cimport memcpy

from mislogit._core.memory cimport borrow, new_matrix, new_vector, zeros
from mislogit._core.objective cimport CURVATURE, DIAGONAL, EXPECTED, GRADIENT, ROUGH

from mislogit._core.interrupt import poll

# Costs of the curvature, in gradients.
cdef double ALWAYS_REFRESH = 0.8
cdef double ROUGH_FROM = 2
cdef double START_WITHOUT = 12

# A Newton step d proves that the maximum exists if every row has |z.d| below its score over its
# information: the scores, corrected by the step, are then positive weights that balance the two classes.
# That ratio is above 1 / 700 for all four links wherever the score is not zero.
cdef double CERTIFIED_MOVE = 1e-3

cdef double ROUGH_PIVOT = 1e-4  # single precision cannot judge a smaller one
cdef double REHEARSAL_TOL = 0.1
cdef double LONGEST_STEP = 10


cdef class Newton:
    """Maximises `objective`. It serves one caller at a time; newton.pxd lists the settings."""

    def __init__(self, Objective objective not None, double tol=1e-8, int max_iter=500):
        self.objective, self.k = objective, objective.k
        self.steering = Steering(self.k)
        self.point = zeros(self.steering.owner, 3 * self.k)
        self.step, self.trial = self.point + self.k, self.point + 2 * self.k
        self.tol, self.max_iter, self.target = tol, max_iter, NAN
        self.certify, self.watch = True, objective.exact

    def run(self, start=None, constraints=None, factor=None):
        """Returns a status. The rows of `constraints` keep the products that they have with `start`.

        `factor` is the Cholesky factor of a curvature to steer by at first.
        """
        cdef const double* given = borrow(start, self.k)
        cdef Py_ssize_t count = 0 if constraints is None else len(constraints)
        cdef int status
        self.steering.constrain(borrow(constraints, count * self.k), count)
        if factor is not None:
            self.steering.use_factor(borrow(factor, self.k * self.k))
        self.drift = 0
        with nogil:
            if given == NULL:
                status = self.solve()
            else:
                memcpy(self.point, given, self.k * sizeof(double))
                status = self.iterate()
        return status

    @property
    def theta(self):
        return new_vector(self.point, self.k)

    @property
    def last_step(self):
        return new_vector(self.step, self.k)

    def factor(self):
        """The Cholesky factor of the curvature that steered the last step."""
        return new_matrix(self.steering.factor, self.k, self.k)

    cdef int solve(self) except -1 nogil:
        """Iterate from the objective's own starting point, on its cheap stand-in first if it has one."""
        cdef double tol = self.tol
        cdef bint certify = self.certify, watch = self.watch
        self.objective.start(self.point)
        self.steering.ready = False
        if self.objective.rehearse(True):
            self.tol, self.certify, self.watch = REHEARSAL_TOL, False, False
            try:
                if self.iterate() != CONVERGED:
                    self.objective.start(self.point)
                    self.steering.ready = False
            finally:
                self.tol, self.certify, self.watch = tol, certify, watch
                self.objective.rehearse(False)
                self.drift = 0.5  # its curvature is a sample's
        return self.iterate()

    cdef int iterate(self) except -1 nogil:
        """Iterate from `point`, steering by the factor in hand if there is one."""
        cdef Want want = self.first_want()
        cdef double taken = 0
        self.n_iter = self.weak_factors = self.long_steps = self.age = self.steering.n_pairs = 0
        self.certified, self.last_size, self.rate, self.pivot = False, INFINITY, 0, 1
        self.objective.evaluate(self.point, want)
        if not self.is_finite():
            return NOT_FINITE
        while True:
            self.n_iter += 1
            self.value, self.fresh = self.objective.value, False
            if want != GRADIENT:
                self.refresh(want)
                taken = 0
                if not self.steering.ready:
                    return ILL_CONDITIONED
            self.gain = self.steering.propose(self.objective.gradient, taken, self.step)
            self.measure_step()
            if self.has_converged():
                break
            if self.watch and self.looks_separated():
                return DIVERGING
            if self.certify and self.weak_factors >= (1 if self.n_iter == 1 else 4):
                return ILL_CONDITIONED
            if self.n_iter >= self.max_iter:
                return UNFINISHED
            want = self.next_want()
            taken = self.search_line(want)
            if taken == 0:
                return UNFINISHED
        self.steering.kernels.add(self.k, 1, self.step, self.point)
        self.value += self.gain
        if self.certify and self.pivot < self.objective.pivot_floor:
            return ILL_CONDITIONED
        self.certified = self.certify and self.objective.exact and self.total_move < CERTIFIED_MOVE
        return CONVERGED

    cdef Want first_want(self) noexcept nogil:
        cdef double cost = self.objective.curvature_cost
        if self.steering.ready and (cost > ALWAYS_REFRESH or not self.objective.exact):
            if self.drift < 1 or cost > START_WITHOUT:
                return GRADIENT
        return DIAGONAL if cost > START_WITHOUT else self.steering_want(INFINITY)

    cdef Want steering_want(self, double size) noexcept nogil:
        """The curvature to ask for after a step of this size."""
        if self.objective.curvature_cost > ROUGH_FROM and not self.weak_factors and size > 1e-4:
            return ROUGH
        # Far from the maximum an indefinite Hessian could lead to another one.
        return CURVATURE if self.objective.concave or size < 0.05 else EXPECTED

    cdef Want next_want(self) noexcept nogil:
        cdef double cost = self.objective.curvature_cost, drift = self.drift + self.move
        cdef bint newton_step = self.age == 1 and self.drift == 0
        cdef double next_size = self.size * (self.size if newton_step else min(self.rate, 1))
        if not self.objective.exact:
            return CURVATURE if drift > 0.3 or self.age > 20 else GRADIENT
        if self.long_steps:
            return CURVATURE if self.objective.concave else EXPECTED
        if cost <= ALWAYS_REFRESH:
            return self.steering_want(self.size)
        if self.certify and (self.size <= self.tol or next_size * (1 + cost / 16) <= self.tol):
            return CURVATURE
        if self.age < cost / 8:
            return GRADIENT
        # Would the gradients still to come, at this rate, cost more than a refresh and the few after it?
        if self.rate >= 1 or log(self.tol / self.size) < (cost / 2 + 4) * log(self.rate):
            return self.steering_want(self.size)
        return self.steering_want(self.size) if drift > 1 and cost <= START_WITHOUT else GRADIENT

    cdef int refresh(self, Want want) except -1 nogil:
        """Steer by the curvature just evaluated, or by the nearest thing that can be factorised."""
        cdef Py_ssize_t j
        cdef double ridge = self.objective.unit
        self.age, self.drift = 0, 0
        if want == DIAGONAL:
            self.steering.use_diagonal(self.objective.diagonal)
            return 0
        self.pivot = self.factorise(0)
        self.fresh = want == CURVATURE and self.pivot > 0
        cdef bint indefinite = want == CURVATURE and self.pivot == 0 and not self.objective.concave
        if indefinite or (want == ROUGH and self.pivot < ROUGH_PIVOT):
            self.objective.evaluate(self.point, EXPECTED)
            self.pivot = self.factorise(0)
        self.weak_factors += self.pivot < self.objective.pivot_floor
        if self.pivot < 1e-14:
            self.fresh = False
            for j in range(self.k):
                ridge = max(ridge, self.objective.curvature[j * self.k + j])
            self.factorise(1e-10 * ridge)
        return 0

    cdef double factorise(self, double ridge) noexcept nogil:
        return self.steering.use_matrix(self.objective.curvature, ridge, self.objective.threads)

    cdef void measure_step(self) noexcept nogil:
        """`move` bounds a coefficient's effect on a predictor; `size` is relative once that is large."""
        cdef Py_ssize_t j
        cdef double move, ratio
        self.size = self.move = self.total_move = 0
        for j in range(self.k):
            move = fabs(self.step[j]) * self.objective.reach[j]
            self.total_move += move
            self.move = max(self.move, move)
            self.size = max(self.size, move / max(1, fabs(self.point[j]) * self.objective.reach[j]))
        if not isfinite(self.total_move):
            self.size = INFINITY
        # The rate of convergence under this factor, smoothed because quasi-Newton steps are uneven.
        ratio = self.size / self.last_size
        if self.age > 1 and self.rate > 0:
            self.rate *= (ratio / self.rate) ** max(1.0 / self.age, 0.15)
        else:
            self.rate = ratio if self.age else 0
        self.last_size = self.size
        self.age += 1

    cdef bint has_converged(self) noexcept nogil:
        if self.certify and self.objective.exact and not self.fresh:
            return False
        if self.size <= self.tol or self.gain < self.gain_tol:
            return True
        return self.gain < 0.01 and self.gain < 0.02 * fabs(self.value + self.gain - self.target)

    cdef bint looks_separated(self) noexcept nogil:
        """Newton steps shrink fast near a maximum. On the way to infinity they do not."""
        if self.gain > 0.01 * self.objective.unit or self.move < 0.02:
            self.long_steps = 0
        elif self.fresh or not self.objective.concave or not self.long_steps:
            self.long_steps += 1
        return self.long_steps >= 4

    cdef double search_line(self, Want want) except -1 nogil:
        """Move along the step until the objective rises, and return the share taken: 0 if it never does."""
        cdef Py_ssize_t j
        cdef double longest = 0, largest = 0, share, rise
        cdef double noise = 1e-12 * fabs(self.value) + (0 if self.objective.exact else 1e-14 / self.pivot)
        # A long step can strand a rare level where its information underflows, and still raise the sum.
        for j in range(self.k):
            longest = max(longest, fabs(self.step[j]))
            largest = max(largest, fabs(self.point[j]))
        share = min(1, max(LONGEST_STEP, 2 * largest) / longest)
        for _ in range(60):
            if self.objective.lengthy:
                with gil:
                    poll()
            for j in range(self.k):
                self.trial[j] = self.point[j] + share * self.step[j]
            self.objective.evaluate(self.trial, want)
            rise = self.objective.value - self.value if self.is_finite() else -INFINITY
            if rise >= 1e-4 * share * self.gain - noise:
                memcpy(self.point, self.trial, self.k * sizeof(double))
                self.drift += share * self.move
                return share
            # Toward the top of the parabola through the two values and the slope.
            share *= min(0.5, max(0.1, share * self.gain / (2 * share * self.gain - rise)))
        return 0

    cdef bint is_finite(self) noexcept nogil:
        cdef Py_ssize_t j
        cdef double total = self.objective.value
        for j in range(self.k):
            total += self.objective.gradient[j]
        return isfinite(total)
