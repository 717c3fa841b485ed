"""Firth's objective: the log-likelihood plus half the log-determinant of the Fisher information."""

from libc.math cimport INFINITY, log
from libc.string cimport memcpy

from mislogit._core.kernels cimport ROW_MULTIPLE
from mislogit._core.linalg cimport cholesky, invert_upper
from mislogit._core.memory cimport new_matrix, zeros
from mislogit._core.objective cimport EXPECTED, ROUGH, Want

cdef double NEGLIGIBLE_LEVERAGE = 0.02

# Where the objective is searched for a second maximum: under a row of this leverage, and up to this width.
# Each try costs two fits, and in a larger model many rows have high leverage without lying out.
DOMINANT_LEVERAGE = 0.6
MAX_SEARCHED_COLUMNS = 50
HEAVY_LEVERAGE = 0.45  # enough for a second maximum, though the row may not lie out
# Below this leverage, a profile seldom has a second maximum.
BRANCHING_LEVERAGE = 0.3


cdef void visit_block(void* firth, Worker* worker) noexcept nogil:
    (<Firth>firth).visit(worker)


cdef class Firth(Objective):
    """It steers by Z'W(1 + h)Z, which is the Hessian when the model is saturated, and near it otherwise."""

    def __init__(self, Likelihood likelihood not None):
        cdef Py_ssize_t k = likelihood.k, padded = likelihood.design.n + ROW_MULTIPLE
        self.likelihood, self.k, self.owner = likelihood, k, likelihood.owner
        self.factor = zeros(self.owner, 3 * k * k + 2 * k)
        self.form = self.factor + k * k
        self.curvature = self.form + k * k
        self.gradient = self.curvature + k * k
        self.score = self.gradient + k
        likelihood.kept_expected = zeros(self.owner, 2 * padded)
        likelihood.kept_skew = likelihood.kept_expected + padded
        self.reach, self.unit = likelihood.reach, likelihood.unit
        self.pivot_floor, self.lengthy = likelihood.pivot_floor, likelihood.lengthy
        self.diagonal, self.threads = likelihood.diagonal, likelihood.threads
        self.rehearse(False)

    cdef void start(self, double* theta) noexcept nogil:
        self.likelihood.start(theta)

    cdef bint rehearse(self, bint begin) noexcept nogil:
        self.exact = self.likelihood.rehearse(begin)
        self.concave = self.likelihood.concave or not self.exact
        self.curvature_cost = self.likelihood.curvature_cost if self.exact else 0.5
        return self.exact

    cdef void visit(self, Worker* worker) noexcept nogil:
        cdef const double* expected = self.likelihood.kept_expected + worker.block.start
        cdef double* skew = self.likelihood.kept_skew + worker.block.start
        cdef double* leverage = worker.buffers[0]
        cdef double* adjustment = worker.buffers[1]
        cdef Py_ssize_t i, rows = worker.block.padded
        self.likelihood.design.quadratic(&worker.block, self.form, leverage)
        for i in range(rows):
            leverage[i] *= expected[i]
        for i in range(rows):
            adjustment[i] = 0.5 * leverage[i] * skew[i]
        self.likelihood.design.correlate(&worker.block, adjustment, worker.sums)
        memcpy(skew, leverage, rows * sizeof(double))  # for `dominant_rows`; the skew is spent
        if not self.augment:
            return
        for i in range(rows):
            if leverage[i] > NEGLIGIBLE_LEVERAGE:
                break
        else:
            return
        for i in range(rows):
            adjustment[i] = leverage[i] * expected[i]
        if self.likelihood.weight != NULL:
            for i in range(worker.block.rows):
                adjustment[i] /= max(self.likelihood.weight[worker.block.start + i], 1e-300)
        self.likelihood.design.gram(&worker.block, adjustment, worker.sums + self.k)

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        cdef Py_ssize_t j, k = self.k
        cdef double* sums = self.likelihood.sweep.sums
        self.augment = want >= ROUGH
        self.likelihood.evaluate(theta, want if self.likelihood.rehearsing else EXPECTED)
        self.value = self.likelihood.value
        memcpy(self.gradient, self.likelihood.gradient, k * sizeof(double))
        if self.augment:
            memcpy(self.curvature, self.likelihood.curvature, k * k * sizeof(double))
        if self.likelihood.rehearsing:
            return 0
        self.pivot = cholesky(self.likelihood.curvature, self.factor, k, 0, self.threads)
        if self.pivot < 1e-14:
            self.value = -INFINITY
            return 0
        for j in range(k):
            self.value += log(self.factor[j * k + j])
        invert_upper(self.factor, self.form, k, self.threads)
        self.likelihood.design.prepare_form(self.form)

        # The second pass reuses the likelihood's sums, so its gradient is put back afterwards.
        memcpy(self.score, self.gradient, k * sizeof(double))
        self.likelihood.sweep.run(visit_block, <void*>self, k + self.augment * k * k, 1)
        self.likelihood.design.kernels.add(k, 1, sums, self.gradient)
        if self.augment:
            self.likelihood.design.kernels.add(k * k, 1, sums + k, self.curvature)
        memcpy(self.likelihood.gradient, self.score, k * sizeof(double))
        return 0

    def fisher_factor(self):
        """The Cholesky factor of the Fisher information at the last evaluation."""
        return new_matrix(self.factor, self.k, self.k)

    def dominant_rows(self, double least):
        """The rows in which one person had more than this leverage at the last evaluation."""
        cdef Py_ssize_t i
        cdef const double* leverage = self.likelihood.kept_skew
        cdef const double* weight = self.likelihood.weight
        return [
            i for i in range(self.likelihood.design.n)
            if leverage[i] > least * (1 if weight == NULL else max(weight[i], 1))
        ]
