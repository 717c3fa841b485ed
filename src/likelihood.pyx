"""The weighted binomial log-likelihood of a design, with offsets and fractional responses."""

from libc.math cimport INFINITY, M_PI, log, log1p, tan
from libc.string cimport memcpy, memset

from mislogit._core.kernels cimport CAUCHIT, CLOGLOG, PROBIT, link_kernels
from mislogit._core.memory cimport borrow, new_vector, zeros
from mislogit._core.objective cimport CURVATURE, DIAGONAL, EXPECTED, GRADIENT, ROUGH
from mislogit._core.simd cimport active_path

from mislogit._core.links import LINKS

# A rehearsal reads one block in several, and keeps this many rows of the rarer class for each column.
cdef enum:
    ROWS_A_COLUMN = 25
    MOST_THINNING = 32
    LEAST_ROWS = 4096

# Its ridge, in rows' worth of information, keeps it finite where the sample misses a level or separates.
cdef double REHEARSAL_RIDGE = 0.05


cdef void visit_block(void* likelihood, Worker* worker) noexcept nogil:
    (<Likelihood>likelihood).visit(worker)


cdef class Likelihood(Objective):
    """`y` is each row's share of events, and `weight` its factor in the sum. For one caller at a time."""

    def __init__(self, Design design not None, y, weight=None, offset=None, str link="logit", int threads=1):
        cdef Py_ssize_t n = design.n, k = design.k
        self.design, self.k = design, k
        self.arrays = y, weight, offset
        self.y, self.weight, self.offset = borrow(y, n), borrow(weight, n), borrow(offset, n)
        self.link, self.links = LINKS.index(link), link_kernels(active_path())
        self.sweep, self.threads = Sweep(design, threads), threads
        self.owner = []
        self.point = zeros(self.owner, 2 * k)
        self.origin = self.point + k
        # The sums are the value, the gradient, the diagonal and the curvature, in that order.
        self.gradient = self.sweep.sums + 1
        self.diagonal = self.gradient + k
        self.curvature = self.diagonal + k
        self.reach = self.sweep.peaks
        self.exact, self.concave = True, self.link != CAUCHIT
        self.curvature_cost = (design.gram_cost + k * k * (k / 30.0 + 2) / n) / design.pass_cost
        self.lengthy = n * (design.pass_cost + design.gram_cost) + k * k * k / 30.0 > 1e7
        self.pivot_floor = design.pivot_floor
        self.tally()

    cdef void tally(self) noexcept nogil:
        """Call again after changing the response, the weights or the offset in place."""
        cdef Py_ssize_t i, n = self.design.n
        self.total, self.weighted_rows, self.unit = n, n, 1
        self.events = self.mean_offset = 0
        if self.weight == NULL:
            self.events = self.design.kernels.sum(n, self.y)
        else:
            self.events = self.design.kernels.dot(n, self.y, self.weight)
            self.total, self.weighted_rows, self.unit = 0, 0, INFINITY
            for i in range(n):
                self.total += self.weight[i]
                self.weighted_rows += self.weight[i] > 0
                self.unit = min(self.unit, self.weight[i] if self.weight[i] > 0 else INFINITY)
        if self.offset != NULL:
            for i in range(n):
                self.mean_offset += self.offset[i] * (1 if self.weight == NULL else self.weight[i])
            self.mean_offset /= self.total

    cdef void start(self, double* theta) noexcept nogil:
        cdef double share = min(max(self.events / self.total, 1e-12), 1 - 1e-12)
        cdef double eta = log(share / (1 - share))
        if self.link == PROBIT:
            eta = 4.91 * (share ** 0.14 - (1 - share) ** 0.14)  # Tukey's lambda approximation
        elif self.link == CLOGLOG:
            eta = log(-log1p(-share))
        elif self.link == CAUCHIT:
            eta = tan(M_PI * (share - 0.5))
        memset(theta, 0, self.k * sizeof(double))
        if self.design.scaling.intercept:
            # A basis keeps the intercept first, and only rescales it.
            theta[0] = eta - self.mean_offset
            if self.design.scaling.mixing != NULL:
                theta[0] /= self.design.scaling.mixing[0]

    cdef bint rehearse(self, bint begin) noexcept nogil:
        cdef double rarer = min(self.events, self.total - self.events) / self.total * self.weighted_rows
        cdef double thinning = min(rarer / (ROWS_A_COLUMN * self.k), MOST_THINNING, self.design.n / 1000.0)
        # Beside Firth's objective the likelihood is cheap even on all the rows.
        cdef bint worthwhile = thinning >= 3 or (self.kept_skew != NULL and rarer >= 3 * self.k)
        self.rehearsing = begin and worthwhile and self.design.n >= LEAST_ROWS
        self.sweep.every = max(1, <Py_ssize_t>thinning) if self.rehearsing else 1
        if self.rehearsing:
            self.start(self.origin)
        return self.rehearsing

    cdef double* predictor(self, Worker* worker, const double* theta) noexcept nogil:
        """The linear predictor of the worker's block, in its first buffer."""
        cdef double* eta = worker.buffers[0]
        self.design.multiply(&worker.block, theta, eta)
        if self.offset != NULL:
            self.design.kernels.add(worker.block.rows, 1, self.offset + worker.block.start, eta)
        return eta

    cdef const double* weights(self, Worker* worker) noexcept nogil:
        if self.weight == NULL:
            return self.sweep.ones
        return self.weight + worker.block.start

    cdef void visit(self, Worker* worker) noexcept nogil:
        cdef Py_ssize_t i, k = self.k, start = worker.block.start, rows = worker.block.rows
        cdef double* curvature = worker.sums + 1 + 2 * k
        cdef double* loglik = worker.buffers[1]
        cdef double* score = worker.buffers[2]
        cdef double* observed = worker.buffers[3]
        cdef double* expected = worker.buffers[4]
        cdef double* skew = worker.buffers[5]
        if self.kept_skew != NULL:
            expected, skew = self.kept_expected + start, self.kept_skew + start
        self.links.terms(self.link, rows, self.predictor(worker, self.point), self.y + start,
                         self.weights(worker), loglik, score, observed, expected, skew)
        for i in range(rows, worker.block.padded):
            score[i] = observed[i] = expected[i] = 0
        worker.sums[0] += self.design.kernels.sum(rows, loglik)
        self.design.correlate(&worker.block, score, worker.sums + 1)
        if self.surveying:
            self.design.survey(&worker.block, expected, worker.sums + 1 + k, worker.peaks)
        if self.want == ROUGH:
            self.design.rough_gram(&worker.block, observed if self.concave else expected, curvature)
        elif self.want >= EXPECTED:
            self.design.gram(&worker.block, observed if self.want == CURVATURE else expected, curvature)

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        cdef Py_ssize_t j, k = self.k, length = 1 + 2 * k + (k * k if want >= ROUGH else 0)
        memcpy(self.point, theta, k * sizeof(double))
        self.want = want
        # A rehearsal's `reach` serves until a pass has to read all the rows into tiles anyway.
        self.surveying = want == DIAGONAL or not self.sampled or (want != GRADIENT and not self.surveyed)
        cdef double grams = 1 if want >= ROUGH else 1e-3 * self.surveying
        cdef Py_ssize_t rows = self.sweep.run(visit_block, <void*>self, length, grams)
        cdef double factor = self.design.n / <double>rows
        cdef double ridge = REHEARSAL_RIDGE * factor * self.total / self.weighted_rows
        cdef double* sums = self.sweep.sums
        if self.rehearsing:
            for j in range(length):
                sums[j] *= factor
            for j in range(k):
                sums[0] -= 0.5 * ridge * (theta[j] - self.origin[j]) ** 2
                self.gradient[j] -= ridge * (theta[j] - self.origin[j])
                self.diagonal[j] += ridge
                self.curvature[j * k + j] += ridge
        elif self.surveying:
            self.surveyed = True
        self.sampled = True
        self.value = sums[0]
        return 0

    def last_evaluation(self):
        """The point, the value and the gradient."""
        return new_vector(self.point, self.k), self.value, new_vector(self.gradient, self.k)
