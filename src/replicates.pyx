"""Many fits of one design, to other responses or under other weights."""

import numpy as np

from libc.math cimport NAN
from libc.string cimport memcpy

from mislogit._core.firth cimport Firth
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.newton cimport CONVERGED, DIVERGING
from mislogit._core.objective cimport GRADIENT, Objective
from mislogit._core.sweep cimport Worker

from mislogit._core import firth as thresholds

# As C values, to be read without the GIL
cdef double HEAVY_LEVERAGE = thresholds.HEAVY_LEVERAGE
cdef Py_ssize_t MAX_SEARCHED_COLUMNS = thresholds.MAX_SEARCHED_COLUMNS

cdef enum:
    MAX_ITER = 200
    FURTHER_STEPS = 20  # each multiplies the odds of an escaping row by about e

cdef double PIVOT_FLOOR = 1e-9  # a replicate needs fewer digits than an estimate


cdef class Refitter:
    """Takes over `likelihood`, and serves one thread. No fit depends on those before it.

    Each begins at `start` and steers by the Cholesky `factor` at first, where those are given. The estimate
    is Firth's if `firth` is set, and otherwise only where the likelihood's maximum is not proved to exist.
    """

    def __init__(self, Likelihood likelihood not None, double tol, start=None, factor=None, bint firth=False):
        cdef Py_ssize_t k = likelihood.k
        likelihood.pivot_floor = min(likelihood.pivot_floor, PIVOT_FLOOR)
        self.likelihood, self.firth, self.arrays = likelihood, firth, (start, factor)
        self.start, self.factor = borrow(start, k), borrow(factor, k * k)
        self.plain = Newton(likelihood, tol, MAX_ITER)
        self.penalised = Newton(Firth(likelihood), tol, MAX_ITER)

    cdef int maximise(self, Newton newton) except -1 nogil:
        newton.drift, newton.steering.ready = 0, False
        if self.start == NULL:
            return newton.solve()
        memcpy(newton.point, self.start, newton.k * sizeof(double))
        if self.factor != NULL:
            newton.steering.use_factor(self.factor)
        return newton.iterate()

    cdef int refit(self, double* theta) except -1 nogil:
        """Fit the likelihood's present response and weights, and return the kind of estimate written."""
        cdef Py_ssize_t j, k = self.likelihood.k
        cdef int status, outcome = UNDECIDED
        self.likelihood.tally()
        (<Objective>self.penalised.objective).unit = self.likelihood.unit
        status = self.maximise(self.plain)
        if status == DIVERGING:
            # A maximum that is only far away shows itself within a few more steps.
            outcome = SEPARATED
            self.plain.watch, self.plain.max_iter = False, FURTHER_STEPS
            status = self.plain.iterate()
            self.plain.watch, self.plain.max_iter = True, MAX_ITER
        if status == CONVERGED and not self.plain.certified:
            # A wild value needs a shorter last step for the proof than for the tolerance.
            status = self.plain.iterate()
        if status == CONVERGED and self.plain.certified:
            outcome = FINITE
        if outcome == FINITE and not self.firth:
            memcpy(theta, self.plain.point, k * sizeof(double))
        elif self.maximise(self.penalised) == CONVERGED:
            memcpy(theta, self.penalised.point, k * sizeof(double))
        else:
            outcome = FAILED
            for j in range(k):
                theta[j] = NAN
        return outcome

    cdef bint has_leverage(self, double least) noexcept nogil:
        """Whether one person has more than this in the Firth fit, which may then have other maxima."""
        cdef Py_ssize_t i
        cdef const double* leverage = self.likelihood.kept_skew
        cdef const double* weight = self.likelihood.weight
        for i in range(self.likelihood.design.n):
            # A row that is alone in its level has a leverage of 1 wherever the maximum is.
            if least < leverage[i] < 1 - 1e-9 and (weight == NULL or leverage[i] > least * weight[i]):
                return True
        return False

    cdef bint may_be_outclimbed(self) noexcept nogil:
        """Whether `highest_mode` would search on from the last Firth fit."""
        return self.likelihood.k <= MAX_SEARCHED_COLUMNS and self.has_leverage(HEAVY_LEVERAGE)

    def run(self, responses=None, weights=None):
        """The estimate and the outcome for each row of `responses`, of `weights`, or of both.

        `unsearched` then marks the Firth estimates that may not be the highest maxima.
        """
        cdef Likelihood likelihood = self.likelihood
        cdef Py_ssize_t i, n = likelihood.design.n, k = likelihood.k
        cdef Py_ssize_t count = len(weights if responses is None else responses)
        cdef const double* y = borrow(responses, count * n)
        cdef const double* weight = borrow(weights, count * n)
        cdef const double* own_y = likelihood.y
        cdef const double* own_weight = likelihood.weight
        estimates, outcomes = new_matrix(NULL, count, k), new_vector(NULL, count)
        cdef double* theta = borrow(estimates, count * k)
        cdef double* outcome = borrow(outcomes, count)
        self.unsearched = np.zeros(count)
        cdef double* unsearched = borrow(self.unsearched, count)
        try:
            with nogil:
                for i in range(count):
                    likelihood.y = own_y if y == NULL else y + i * n
                    likelihood.weight = own_weight if weight == NULL else weight + i * n
                    outcome[i] = self.refit(theta + i * k)
                    if outcome[i] != FAILED and (self.firth or outcome[i] != FINITE):
                        unsearched[i] = self.may_be_outclimbed()
        finally:
            likelihood.y, likelihood.weight = own_y, own_weight
        return estimates, outcomes.astype("int8")


ctypedef struct Points:
    void* likelihood
    const double* thetas
    double* values
    Py_ssize_t count


cdef void add_values(void* address, Worker* worker) noexcept nogil:
    cdef Points* points = <Points*>address
    cdef double** rows = worker.buffers
    cdef Py_ssize_t i, k = (<Likelihood>points.likelihood).k
    for i in range(points.count):
        (<Likelihood>points.likelihood).links.terms(
            (<Likelihood>points.likelihood).link, worker.block.rows,
            (<Likelihood>points.likelihood).predictor(worker, points.thetas + i * k),
            (<Likelihood>points.likelihood).y + worker.block.start,
            (<Likelihood>points.likelihood).weights(worker), rows[1], rows[2], rows[3], rows[4], rows[5])
        points.values[i] += (<Likelihood>points.likelihood).design.kernels.sum(worker.block.rows, rows[1])


def values_at(Objective objective not None, thetas):
    """The objective at each row of `thetas`. A likelihood on one thread reads its data once for all."""
    cdef Py_ssize_t i, count = len(thetas), k = objective.k
    result = np.zeros(count)
    cdef Points points = Points(<void*>objective, borrow(thetas, count * k), borrow(result, count), count)
    cdef bint shared = type(objective) is Likelihood and (<Likelihood>objective).sweep.threads == 1
    with nogil:
        if shared:
            (<Likelihood>objective).sweep.run(add_values, &points, 0, 1)
        else:
            for i in range(count):
                objective.evaluate(points.thetas + i * k, GRADIENT)
                points.values[i] = objective.value
    return result
