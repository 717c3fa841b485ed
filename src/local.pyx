"""Local likelihood: the Newton driver on a polynomial around each point, in one reused workspace."""

import numpy as np

from libc.math cimport NAN, fabs, log, sqrt
from libc.string cimport memcpy, memset

from mislogit._core.dense cimport TiledDesign
from mislogit._core.design cimport Block
from mislogit._core.firth cimport Firth
from mislogit._core.kernels cimport LOGIT
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.linalg cimport NARROW, cholesky, solve_transposed, solve_upper
from mislogit._core.memory cimport borrow, new_matrix
from mislogit._core.neighbours cimport Neighbours
from mislogit._core.newton cimport CONVERGED, Newton
from mislogit._core.objective cimport EXPECTED
from mislogit._core.scaling cimport Scaling
from mislogit._core.sweep cimport Worker

cpdef enum:
    FITTED
    SEPARATED
    FAR

cdef double TOL = 1e-6  # the last step is still taken, which squares it
cdef double LEAST_PIVOT = 1e-10

# In people. A Gaussian kernel gives every row some weight, so its fits can be separated in all but name.
cdef double NEGLIGIBLE_MISFIT = 0.01
cdef double NEGLIGIBLE_WEIGHT = 1e-7
cdef double SCANT_MISFIT = 10  # below this, too few residuals are large for the sandwich to stand alone


cdef class Polynomial(TiledDesign):
    """The terms of the present neighbourhood, whose number of rows changes from point to point."""

    cdef double* terms
    cdef Py_ssize_t room

    def __init__(self, Py_ssize_t room, Py_ssize_t slopes):
        store = np.zeros((slopes, room))
        self.terms, self.room = borrow(store, slopes * room), room
        self.adopt(store.T, Scaling(True, None, np.zeros(slopes), np.ones(slopes)))
        self.pivot_floor = LEAST_PIVOT

    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.k - 1):
            memcpy(slopes + j * pitch, self.terms + j * self.room + block.start, block.rows * sizeof(double))


cdef void visit_block(void* fitter, Worker* worker) noexcept nogil:
    (<LocalFitter>fitter).visit(worker)


cdef class LocalFitter:
    """`factors` has two columns' indices for each term but the intercept, the second -1 in a linear one.

    The terms are in units of `unit`. For one caller at a time.
    """

    cdef Neighbours neighbours
    cdef Polynomial design
    cdef Likelihood likelihood
    cdef Firth firth
    cdef Newton newton, penalised
    cdef list owner
    cdef Py_ssize_t k
    cdef const double* shares
    cdef const double* unit
    cdef double* y
    cdef double* weight
    cdef double people  # the factor that makes the weights add up to the effective sample size
    cdef Py_ssize_t[NARROW] first, second
    cdef bint[NARROW] dropped
    cdef double[NARROW] theta, influence

    def __init__(self, Neighbours neighbours not None, shares, unit, factors):
        cdef Py_ssize_t j, room = neighbours.n + NARROW
        if len(factors) >= NARROW:
            raise ValueError("too many terms")
        self.neighbours, self.k = neighbours, len(factors) + 1
        for j in range(self.k - 1):
            self.first[j], self.second[j] = factors[j]
        y, weight = np.zeros(room), np.ones(room)
        self.owner = [shares, unit]
        self.shares, self.unit = borrow(shares, neighbours.n), borrow(unit, neighbours.d)
        self.y, self.weight = borrow(y, room), borrow(weight, room)
        self.design = Polynomial(room, self.k - 1)
        self.likelihood = Likelihood(self.design, y, weight)
        self.firth = Firth(Likelihood(self.design, y, weight))
        self.newton, self.penalised = Newton(self.likelihood, TOL, 60), Newton(self.firth, 1e-9, 300)
        self.penalised.certify = False

    def fit(self, points, left_out=None):
        """For each point: its status, its coefficients, and the standard error of the first.

        `left_out` gives each point a row and an outcome. One such person is removed, and there is no error.
        """
        cdef Py_ssize_t index, j, count = len(points), d = self.neighbours.d, width = self.k + 2
        cdef const double* at = borrow(points, count * d)
        cdef const double* omitted = borrow(left_out, 2 * count)
        result = new_matrix(NULL, count, width)
        cdef double* out = borrow(result, count * width)
        cdef int status = FAR
        cdef bint warm
        with nogil:
            for index in range(count):
                warm = status == FITTED and self.move(at - d, at)
                status = FAR
                if self.gather(at, NULL if omitted == NULL else omitted + 2 * index):
                    status = self.solve(warm)
                out[0] = status
                out[width - 1] = self.standard_error(status) if status != FAR and omitted == NULL else NAN
                for j in range(self.k):
                    out[1 + j] = NAN if status == FAR or self.dropped[j] else self.theta[j]
                at, out = at + d, out + width
        return result

    cdef bint move(self, const double* old, const double* new) noexcept nogil:
        """Centre the last polynomial on a new point, if that is close enough for it to be a good start."""
        cdef Py_ssize_t j, a, b
        cdef double[NARROW] shift
        for j in range(self.neighbours.d):
            shift[j] = (new[j] - old[j]) / self.unit[j]
            if fabs(shift[j]) > 1:
                return False
        for j in range(self.k - 1):
            a, b = self.first[j], self.second[j]
            if self.dropped[j + 1]:
                return False
            self.theta[0] += self.theta[j + 1] * shift[a] * (1 if b < 0 else shift[b])
            if b >= 0:
                self.theta[a + 1] += self.theta[j + 1] * shift[b]
                self.theta[b + 1] += self.theta[j + 1] * shift[a]
        return True

    cdef bint gather(self, const double* point, const double* left_out) noexcept nogil:
        """Fill the design, the response and the weights. False if the point is far from the data."""
        if not self.neighbours.is_near(point):
            return False
        self.neighbours.find(point)
        cdef Py_ssize_t i, j, size = self.neighbours.size, room = self.design.room
        cdef Py_ssize_t own = -1 if left_out == NULL else <Py_ssize_t>left_out[0]
        cdef const Py_ssize_t* rows = self.neighbours.rows
        cdef const double* kernel = self.neighbours.weights
        cdef const double* column
        cdef double* terms = self.design.terms
        cdef double count, centre, inverse
        for i in range(size):
            count, self.y[i] = self.neighbours.counts[rows[i]], self.shares[rows[i]]
            if rows[i] == own:
                self.y[i] = min(max((count * self.y[i] - left_out[1]) / max(count - 1, 1e-9), 0), 1)
                count = max(count - 1, 0)
            self.weight[i] = count * kernel[i]
        self.people = self.design.kernels.sum(size, self.weight)
        if not self.people > 1e-30:
            return False
        self.people /= self.design.kernels.dot(size, self.weight, kernel)
        for i in range(size):
            self.weight[i] *= self.people
        for j in range(self.k - 1):
            if self.second[j] < 0:
                column, centre = self.neighbours.columns + j * self.neighbours.n, point[j]
                inverse = 1 / self.unit[j]
                for i in range(size):
                    terms[j * room + i] = (column[rows[i]] - centre) * inverse
            else:
                for i in range(size):
                    terms[j * room + i] = terms[self.first[j] * room + i] * terms[self.second[j] * room + i]
        memset(self.dropped, 0, sizeof(self.dropped))
        self.design.n = size
        return True

    cdef void reload(self, Likelihood likelihood) noexcept nogil:
        likelihood.sweep.forget()
        likelihood.sampled = likelihood.surveyed = False
        likelihood.tally()
        likelihood.unit = NEGLIGIBLE_WEIGHT

    cdef int solve(self, bint warm) except -1 nogil:
        cdef Py_ssize_t j
        self.reload(self.likelihood)
        cdef double events = self.likelihood.events, others = self.likelihood.total - events
        cdef bint mixed = min(events, others) > NEGLIGIBLE_MISFIT / 100
        if mixed and self.maximise(self.newton, warm):
            return FITTED
        if (self.drop_dependent_terms() or warm) and mixed and self.maximise(self.newton, False):
            return FITTED
        self.reload(self.firth.likelihood)
        if not self.maximise(self.penalised, False):
            # Firth's estimate of a constant has a closed form.
            for j in range(1, self.k):
                if not self.dropped[j]:
                    self.drop(j)
            for j in range(self.k):
                self.theta[j] = log((events + 0.5) / (max(others, 0) + 0.5)) * (-1 if j else 1)
        return SEPARATED

    cdef int maximise(self, Newton newton, bint warm) except -1 nogil:
        cdef bint penalised = newton is self.penalised
        if warm:
            memcpy(newton.point, self.theta, self.k * sizeof(double))
        else:
            memset(newton.point, 0, self.k * sizeof(double))
            newton.point[0] = log(
                (self.likelihood.events + 0.5) / (self.likelihood.total - self.likelihood.events + 0.5)
            )
        newton.steering.ready, newton.drift = False, 0
        if newton.iterate() != CONVERGED:
            return False
        memcpy(self.theta, newton.point, self.k * sizeof(double))
        # Each dropped term's row adds log(2) to the misfit.
        cdef double misfit = -newton.value - log(2) * (self.design.n - self.neighbours.size)
        return penalised or misfit > NEGLIGIBLE_MISFIT

    cdef int drop_dependent_terms(self) except -1 nogil:
        """Drop each term that earlier ones explain in this neighbourhood. Returns whether there was one."""
        cdef Py_ssize_t i, j, m, k = self.k
        cdef double[NARROW] diagonal
        cdef double* gram = self.likelihood.curvature
        memset(self.theta, 0, sizeof(self.theta))
        self.likelihood.evaluate(self.theta, EXPECTED)
        for i in range(k):
            diagonal[i] = gram[i * k + i]
        for i in range(k):
            if not gram[i * k + i] > 100 * LEAST_PIVOT * diagonal[i] + 1e-24 * diagonal[0]:
                self.drop(i)
                continue
            for j in range(i + 1, k):
                for m in range(j, k):
                    gram[j * k + m] -= gram[i * k + j] * gram[i * k + m] / gram[i * k + i]
        if self.design.n == self.neighbours.size:
            return False
        self.reload(self.likelihood)
        return True

    cdef void drop(self, Py_ssize_t term) noexcept nogil:
        """Leave the term a row of its own, which it fits exactly, so that the design keeps its width."""
        cdef Py_ssize_t j, row = self.design.n, room = self.design.room
        memset(self.design.terms + (term - 1) * room, 0, row * sizeof(double))
        for j in range(1, self.k):
            self.design.terms[(j - 1) * room + row] = j == term
        self.y[row], self.weight[row], self.dropped[term] = 0.5, 1, True
        self.design.n += 1

    cdef double standard_error(self, int status) except -1 nogil:
        """Hjort's sandwich, whose meat carries the square of each kernel weight."""
        cdef double* factor = self.newton.steering.factor
        cdef double* sums = self.likelihood.sweep.sums
        if status == SEPARATED:
            self.reload(self.likelihood)
            self.likelihood.evaluate(self.theta, EXPECTED)
            if not cholesky(self.likelihood.curvature, factor, self.k, 0):
                return 1e300
        memset(self.influence, 0, sizeof(self.influence))
        self.influence[0] = 1
        solve_transposed(factor, self.influence, self.k)
        solve_upper(factor, self.influence, self.k)
        self.likelihood.sweep.run(visit_block, <void*>self, 2, 1)
        cdef bint scant = status == SEPARATED or -self.newton.value < SCANT_MISFIT
        return sqrt(self.people * (max(sums[0], sums[1]) if scant else sums[0]))

    cdef void visit(self, Worker* worker) noexcept nogil:
        """Add up the meat from the residuals, and from the variances that the fit implies."""
        cdef Py_ssize_t i, start = worker.block.start
        cdef Py_ssize_t rows = min(worker.block.rows, self.neighbours.size - start)
        cdef double* effect = worker.buffers[1]
        cdef double* p = worker.buffers[2]
        cdef double* observed = worker.buffers[3]
        cdef double* implied = worker.buffers[4]
        cdef const double* y = self.y + start
        cdef const double* weight = self.weight + start
        cdef const double* kernel = self.neighbours.weights + start
        if rows <= 0:
            return
        self.likelihood.links.probability(LOGIT, rows, self.likelihood.predictor(worker, self.theta), p)
        self.design.multiply(&worker.block, self.influence, effect)
        for i in range(rows):
            effect[i] *= effect[i] * weight[i] * kernel[i]
        for i in range(rows):
            observed[i] = y[i] * (1 - y[i]) + (y[i] - p[i]) * (y[i] - p[i])
            implied[i] = p[i] * (1 - p[i])
        worker.sums[0] += self.design.kernels.dot(rows, effect, observed)
        worker.sums[1] += self.design.kernels.dot(rows, effect, implied)


def log_ratios(Neighbours others not None, Neighbours events not None, points):
    """For each point: its status, and the log of the events' kernel density over the others'."""
    cdef Py_ssize_t i, count = len(points)
    sums, result = (others.sums(points), events.sums(points)), new_matrix(NULL, count, 2)
    cdef const double* below = borrow(sums[0], 2 * count)
    cdef const double* above = borrow(sums[1], 2 * count)
    cdef double* out = borrow(result, 2 * count)
    cdef double log_volumes = 0
    for i in range(others.d):
        log_volumes += log(others.bandwidth[i] / events.bandwidth[i])
    for i in range(count):
        out[2 * i] = FITTED if below[count + i] or above[count + i] else FAR
        out[2 * i + 1] = log(above[i] / below[i]) + log_volumes if out[2 * i] == FITTED else NAN
    return result
