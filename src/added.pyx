"""The efficient score test for adding columns that are products of features, formed a block at a time.

The features are some linear combinations of the design's columns and, after those, the constant, the
linear predictor and its square.
"""

import numpy as np

from libc.math cimport NAN, exp, isfinite, sqrt
from libc.string cimport memcpy, memset

from mislogit._core.kernels cimport CLOGLOG, LOGIT, MAX_ROWS, PROBIT, Tile, TileKernels
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.linalg cimport cholesky, mirror_upper, solve_transposed, solve_upper
from mislogit._core.memory cimport borrow, new_vector, zeros
from mislogit._core.sweep cimport Worker

cdef enum:
    PITCH = MAX_ROWS + 8

# A column is redundant when the others leave less than this share of its square unexplained.
cdef double RANK_TOLERANCE = 1e-11


cdef void sum_block(void* test, Worker* worker) noexcept nogil:
    (<AddedColumns>test).add_sums(worker)


cdef void kurtosis_block(void* test, Worker* worker) noexcept nogil:
    (<AddedColumns>test).add_kurtosis(worker)


cdef void density_slopes(int link, Py_ssize_t rows, const double* eta, double* skew) noexcept nogil:
    """Overwrite `skew` with f'/f, which it already is under the logit."""
    cdef Py_ssize_t i
    if link == LOGIT:
        return
    for i in range(rows):
        if link == PROBIT:
            skew[i] = -eta[i]
        elif link == CLOGLOG:
            skew[i] = 1 - exp(min(eta[i], 30))
        else:
            skew[i] = -2 * eta[i] / (1 + eta[i] * eta[i])


cdef class AddedColumns:
    """Row j of `pairs` names the two features whose product is added column j. For one caller at a time.

    The rows of `basis` give the first features. `centre` is taken from the linear predictor. With `tilted`,
    each product is multiplied by f'/f of the link's density, which makes this the information-matrix test.
    """

    cdef Likelihood likelihood
    cdef const TileKernels* kernels
    cdef list owner
    cdef const double* basis
    cdef const double* theta
    cdef const double* y
    cdef const int[:, ::1] pairs
    cdef Py_ssize_t k, r, q, n_sums, room
    cdef double centre
    cdef bint tilted
    cdef readonly Py_ssize_t rank

    # Each thread has `room` entries: its sums, its features and two tiles. These are the first one's sums.
    cdef double* score
    cdef double* cross  # with the design, a row for each added column
    cdef double* gram

    cdef double* factor  # of the design's information
    cdef double* squares  # of the added columns, until they are chosen
    cdef double* singles
    cdef double* steps  # the rows of the pivoted Cholesky factor
    cdef Py_ssize_t* order
    cdef const double* mixing
    cdef const double* fitted

    def __init__(self, Likelihood likelihood not None, basis, pairs, double centre, bint tilted):
        cdef Py_ssize_t k = likelihood.k, r = len(basis), q = len(pairs)
        if not q or pairs.min() < 0 or pairs.max() >= r + 3:
            raise ValueError("the pairs must name features")
        self.likelihood, self.kernels, self.owner = likelihood, likelihood.design.kernels, [basis]
        self.basis, self.pairs, self.centre, self.tilted = borrow(basis, r * k), pairs, centre, tilted
        self.k, self.r, self.q, self.n_sums = k, r, q, q * (1 + k + q)
        self.room = (self.n_sums // 8 + 1) * 8 + (r + 3 + 2 * q) * PITCH
        self.score = zeros(self.owner, likelihood.sweep.threads * self.room)
        self.cross, self.gram = self.score + q, self.score + q + q * k
        self.factor = zeros(self.owner, k * k + q * (q + 3))
        self.squares = self.factor + k * k
        self.singles, self.steps = self.squares + q, self.squares + 2 * q
        self.order = <Py_ssize_t*>(self.steps + q * q)

    cdef double* own_sums(self, Worker* worker) noexcept nogil:
        return self.score + (worker - self.likelihood.sweep.workers) * self.room

    cdef Tile build(self, Worker* worker) noexcept nogil:
        """The block's added columns. The scores are left in buffer 2, and the information in buffer 4."""
        cdef Py_ssize_t i, j, rows = worker.block.rows, padded = worker.block.padded
        cdef double* features = self.own_sums(worker) + (self.n_sums // 8 + 1) * 8
        cdef double* last = features + self.r * PITCH
        cdef Tile added = Tile(last + 3 * PITCH, padded, self.q, PITCH)
        cdef double* eta = self.likelihood.predictor(worker, self.theta)
        cdef double* tilt = worker.buffers[5]
        cdef const double* left
        cdef const double* right
        cdef double* out
        self.likelihood.links.terms(
            self.likelihood.link, rows, eta, self.y + worker.block.start, self.likelihood.weights(worker),
            worker.buffers[1], worker.buffers[2], worker.buffers[3], worker.buffers[4], tilt)
        if self.tilted:
            density_slopes(self.likelihood.link, rows, eta, tilt)
        else:
            memcpy(tilt, self.likelihood.sweep.ones, rows * sizeof(double))
        for i in range(rows, padded):
            worker.buffers[2][i] = worker.buffers[4][i] = tilt[i] = eta[i] = 0
        for j in range(self.r):
            self.likelihood.design.multiply(&worker.block, self.basis + j * self.k, features + j * PITCH)
        for i in range(padded):
            last[i], last[PITCH + i] = 1, eta[i] - self.centre
            last[2 * PITCH + i] = last[PITCH + i] * last[PITCH + i]
        for j in range(self.q):
            left, right = features + self.pairs[j, 0] * PITCH, features + self.pairs[j, 1] * PITCH
            out = added.values + j * PITCH
            for i in range(padded):
                out[i] = tilt[i] * left[i] * right[i]
        return added

    cdef void add_sums(self, Worker* worker) noexcept nogil:
        cdef Py_ssize_t i, j, k = self.k, q = self.q
        cdef Tile added = self.build(worker)
        cdef double* sums = self.own_sums(worker)
        cdef const double* information = worker.buffers[4]
        cdef double* weighted = worker.buffers[6]
        self.likelihood.design.correlate(&worker.block, worker.buffers[2], worker.sums)
        self.likelihood.design.gram(&worker.block, information, worker.sums + k)
        self.kernels.correlate(&added, worker.buffers[2], sums)
        self.kernels.gram(&added, information, sums + q + q * k)
        for j in range(q):
            for i in range(added.rows):
                weighted[i] = information[i] * added.values[j * PITCH + i]
            self.likelihood.design.correlate(&worker.block, weighted, sums + q + j * k)

    cdef int grams(self) noexcept nogil:
        return 1 + <int>((self.q + self.k) * self.q / 14.0 / max(self.likelihood.design.gram_cost, 1))

    cdef double measure(self) except? -1 nogil:
        """The statistic at `theta` for the response `y`."""
        cdef Py_ssize_t j, m, k = self.k, q = self.q
        cdef double* sums = self.likelihood.sweep.sums
        for j in range(self.likelihood.sweep.threads):
            memset(self.score + j * self.room, 0, self.n_sums * sizeof(double))
        self.likelihood.sweep.run(sum_block, <void*>self, k + k * k, self.grams())
        for j in range(1, self.likelihood.sweep.members):
            self.kernels.add(self.n_sums, 1, self.score + j * self.room, self.score)
        cdef double pivot = cholesky(sums + k, self.factor, k, 0)
        self.rank = 0
        if pivot == 0:
            return NAN
        # Project out the design. Its score is not zero at Firth's estimate.
        solve_transposed(self.factor, sums, k)
        for j in range(q):
            solve_transposed(self.factor, self.cross + j * k, k)
            self.score[j] -= self.kernels.dot(k, self.cross + j * k, sums)
            self.squares[j] = self.gram[j * q + j]
            for m in range(j + 1):
                self.gram[m * q + j] -= self.kernels.dot(k, self.cross + m * k, self.cross + j * k)
        mirror_upper(self.gram, q)
        return self.eliminate(max(RANK_TOLERANCE, 0.01 * RANK_TOLERANCE / pivot))

    cdef double eliminate(self, double tolerance) noexcept nogil:
        """score' gram^- score, by a Cholesky factorisation that takes the least explained column next."""
        cdef Py_ssize_t j, best, q = self.q
        cdef double share, root, statistic = 0
        cdef double* step
        for j in range(q):
            share = self.gram[j * q + j]
            self.singles[j] = self.score[j] ** 2 / share if share > tolerance * self.squares[j] else 0
        while True:
            best, share = -1, tolerance
            for j in range(q):
                if self.squares[j] > 0 and self.gram[j * q + j] > share * self.squares[j]:
                    best, share = j, self.gram[j * q + j] / self.squares[j]
            if best < 0:
                return statistic
            step, root = self.steps + self.rank * q, sqrt(self.gram[best * q + best])
            memcpy(step, self.gram + best * q, q * sizeof(double))
            for j in range(self.rank):
                self.kernels.add(q, -self.steps[j * q + best], self.steps + j * q, step)
            for j in range(q):
                step[j] = step[j] / root if self.squares[j] > 0 else 0
            step[best], share = root, self.score[best] / root
            for j in range(q):
                self.gram[j * q + j] -= step[j] * step[j]
                self.score[j] -= share * step[j]
            statistic += share * share
            self.squares[best], self.order[self.rank] = 0, best
            self.rank += 1

    def statistics(self, estimates, responses):
        """For each row of both. It is NaN where the estimate is."""
        cdef Py_ssize_t i, count = len(estimates), n = self.likelihood.design.n
        cdef const double* theta = borrow(estimates, count * self.k)
        cdef const double* y = borrow(responses, count * n)
        result = new_vector(NULL, count)
        cdef double* out = borrow(result, count)
        with nogil:
            for i in range(count):
                self.theta, self.y = theta + i * self.k, y + i * n
                out[i] = self.measure() if isfinite(self.theta[0]) else NAN
        return result

    def single_statistics(self):
        """The last test's statistic for each added column alone."""
        return new_vector(self.singles, self.q)

    cdef void add_kurtosis(self, Worker* worker) noexcept nogil:
        cdef Py_ssize_t i, j
        cdef Tile added = self.build(worker)
        cdef Tile white = Tile(added.values + self.q * PITCH, added.rows, self.rank, PITCH)
        cdef const double* weight = self.likelihood.weights(worker)
        cdef const double* information = worker.buffers[4]
        cdef double* score1 = worker.buffers[1]
        cdef double* score0 = worker.buffers[2]
        cdef double* lengths = worker.buffers[6]
        cdef double product
        self.kernels.transform(&added, self.mixing, False, &white)
        for j in range(self.rank):
            self.likelihood.design.multiply(&worker.block, self.fitted + j * self.k, lengths)
            self.kernels.add(worker.block.rows, -1, lengths, white.values + j * PITCH)
        self.kernels.row_squares(&white, lengths)
        self.likelihood.links.outcomes(self.likelihood.link, worker.block.rows, worker.buffers[0],
                                       score1, score0, worker.buffers[3], worker.buffers[5])
        # One person's score has the fourth cumulant s1 s0 (s1^2 - 4 s1 s0 + s0^2).
        for i in range(worker.block.rows):
            if weight[i] > 0 and information[i] > 0:
                product = (score1[i] - score0[i]) ** 2 - 2 * score1[i] * score0[i]
                worker.sums[0] += lengths[i] * lengths[i] * information[i] * product

    def excess_variance(self, theta):
        """What the last test's statistic, made at `theta`, has in variance beyond chi-squared's."""
        cdef Py_ssize_t j, k = self.k, q = self.q
        order = [self.order[j] for j in range(self.rank)]
        steps = new_vector(self.steps, self.rank * q).reshape(self.rank, q)
        mixing = np.zeros((q, self.rank))
        mixing[order] = np.linalg.inv(steps[:, order])
        fitted = mixing.T @ new_vector(self.cross, q * k).reshape(q, k)
        cdef double* rows = borrow(fitted, self.rank * k)
        self.mixing, self.fitted = borrow(mixing, q * self.rank), rows
        self.theta, self.y = borrow(theta, k), self.likelihood.y
        with nogil:
            for j in range(self.rank):
                solve_upper(self.factor, rows + j * k, k)
            self.likelihood.sweep.run(kurtosis_block, <void*>self, 1, self.grams())
        return self.likelihood.sweep.sums[0]
