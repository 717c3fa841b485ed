"""One fit among many: its verdict, its estimates and their standard errors, all without the GIL."""

from libc.math cimport INFINITY, fabs, sqrt

from mislogit._core cimport replicates
from mislogit._core.firth cimport Firth
from mislogit._core.kernels cimport LOGIT, MOMENT_COLUMNS, TileKernels
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.linalg cimport cholesky, invert_upper
from mislogit._core.memory cimport borrow, new_matrix, zeros
from mislogit._core.newton cimport CONVERGED
from mislogit._core.objective cimport EXPECTED
from mislogit._core.sandwich cimport Job, degrees_of_freedom, sum_meat


cdef class Settler(Refitter):
    """`power` is the sandwich's power of 1 - leverage, or -1 for the model's own covariance."""

    def __init__(self, Likelihood likelihood not None, double tol, int power, bint degrees):
        Refitter.__init__(self, likelihood, tol)
        cdef Py_ssize_t k = likelihood.k
        self.power, self.degrees, self.owner = power, degrees, []
        self.theta = zeros(self.owner, 2 * k * k + 2 * k)
        self.half = self.theta + k
        self.root = self.half + k
        self.effects = self.root + k * k

    cdef int settle(self, bint firth) except -1 nogil:
        """Maximise Firth's objective, or the likelihood if that can be done. Returns a status."""
        cdef int outcome
        if firth:
            self.likelihood.tally()
            (<Firth>self.penalised.objective).unit = self.likelihood.unit
            if self.maximise(self.penalised) != CONVERGED:
                return UNSETTLED
        else:
            outcome = self.refit(self.theta)
            if outcome == replicates.FINITE:
                return OK
            if outcome != replicates.SEPARATED:
                return UNSETTLED
        if self.may_be_outclimbed():
            return UNSETTLED
        return OK if firth else SEPARATED

    cdef int describe(self, bint firth, const double* contrasts, Py_ssize_t count, double* coef, double* se,
                      double* df) except -1 nogil:
        """Of the last fit's first `count` contrasts. Firth's errors are always the model's."""
        cdef const TileKernels* kernels = self.likelihood.design.kernels
        cdef Py_ssize_t i, j, k = self.likelihood.k
        cdef const double* theta = self.penalised.point if firth else self.plain.point
        cdef double* factor = self.plain.steering.factor
        cdef const double* sums = self.likelihood.sweep.sums
        cdef bint sandwich = self.power >= 0 and not firth
        cdef double variance
        if firth:
            factor = (<Firth>self.penalised.objective).factor
        elif not sandwich and self.likelihood.link != LOGIT:
            self.likelihood.evaluate(theta, EXPECTED)
            cholesky(self.likelihood.curvature, factor, k, 0)
        invert_upper(factor, self.root, k, 1)
        for j in range(count):
            coef[j], df[j] = kernels.dot(k, contrasts + j * k, theta), INFINITY
            for i in range(k):
                self.half[i] = 0
            for i in range(k):
                if contrasts[j * k + i]:
                    kernels.add(k - i, contrasts[j * k + i], self.root + i * k + i, self.half + i)
            if not sandwich:
                se[j] = sqrt(kernels.dot(k, self.half, self.half))
                continue
            # In the user's units, the fourth powers of the effects could overflow.
            se[j] = 1e-300
            for i in range(k):
                self.effects[i * k + j] = kernels.dot(k - i, self.root + i * k + i, self.half + i)
                se[j] = max(se[j], fabs(self.effects[i * k + j]))
            for i in range(k):
                self.effects[i * k + j] /= se[j]
        if not sandwich:
            return 0
        self.sum_sandwich()
        for j in range(count):
            variance = 0
            for i in range(k):
                self.half[i] = self.effects[i * k + j]
            for i in range(k):
                variance += self.half[i] * kernels.dot(k, sums + i * k, self.half)
            se[j] *= sqrt(variance)
            if self.degrees:
                df[j] = degrees_of_freedom(sums[k * k + j], sums[k * k + k + MOMENT_COLUMNS + j])
        return 0

    cdef int sum_sandwich(self) except -1 nogil:
        cdef Py_ssize_t k = self.likelihood.k
        cdef Job job = Job(<void*>self.likelihood, self.plain.point, self.root, NULL, NULL, NULL, self.power)
        if self.degrees:
            job.mixing = self.effects
            if self.likelihood.design.is_sparse:
                with gil:
                    self.mixing = self.likelihood.design.prepare_mixing(new_matrix(self.effects, k, k))
                    job.mixing = borrow(self.mixing, self.mixing.size)
        sum_meat(&job)
        return 0
