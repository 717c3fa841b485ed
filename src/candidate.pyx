"""Making one candidate of a scan ready to be fitted.

Its missing rows lose their weight, and it is replaced by its residual on the covariates, which leaves its
coefficient as it was.
"""

from libc.math cimport INFINITY, fabs, isfinite, isinf, sqrt
from libc.string cimport memcpy, memset

from mislogit._core.kernels cimport MAX_ROWS, Tile
from mislogit._core.linalg cimport solve_transposed, solve_upper
from mislogit._core.memory cimport borrow, zeros
from mislogit._core.settle cimport COLLINEAR, CONSTANT, NOT_FINITE, OK, ONE_CLASS, SEPARATED


cdef inline void multiply_rows(Py_ssize_t rows, const double* a, const double* b, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows):
        out[i] = a[i] * b[i]


cdef class Candidate:
    """It works on the values at `panel.candidate`. Only with `second_order` are `bend` and `pull` taken."""

    def __init__(self, null, bint second_order):
        self.null, self.intercept, self.second_order = null, null.intercept, second_order
        self.panel = Panel(null.tiles, null.n)
        cdef Py_ssize_t n = null.n, k = self.panel.k, padded = self.panel.padded
        weight = null.weight.copy()
        self.n, self.k, self.kernels, self.owner = n, k, self.panel.kernels, [weight]
        self.y, self.full_weight = borrow(null.y, padded), borrow(null.weight, padded)
        self.score, self.information = borrow(null.score, padded), borrow(null.information, padded)
        self.skew, self.peaks = borrow(null.skew, padded), borrow(null.peaks, k - 1)
        self.factor, self.weight = borrow(null.factor, (k - 1) ** 2), borrow(weight, padded)
        self.total_information = self.kernels.sum(n, self.information)
        self.missing = <Py_ssize_t*>zeros(self.owner, n)
        self.scratch = zeros(self.owner, 2 * MAX_ROWS)
        self.pull, self.shift = zeros(self.owner, k), zeros(self.owner, k)
        self.likelihood = Likelihood(self.panel, null.y[:n], weight[:n], null.predictor[:n])
        self.likelihood.sampled = self.likelihood.surveyed = True  # `residualise` knows the reach

    cdef bint drop_missing(self, double code) noexcept nogil:
        """Give the missing rows no weight. False if a value is infinite."""
        cdef double* x = self.panel.candidate
        cdef Py_ssize_t i, count = 0
        cdef bint finite = True
        if code == code or not isfinite(self.kernels.sum(self.n, x)):
            for i in range(self.n):
                if x[i] == code or x[i] != x[i]:
                    x[i] = self.weight[i] = 0
                    self.missing[count] = i
                    count += 1
            finite = isfinite(self.kernels.sum(self.n, x))
        self.n_missing = count
        return finite

    cdef void restore_missing(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_missing):
            self.weight[self.missing[i]] = self.full_weight[self.missing[i]]

    cdef double sum_missing(self, const double* values) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        for i in range(self.n_missing):
            total += values[self.missing[i]]
        return total

    cdef int compare_classes(self) noexcept nogil:
        """SEPARATED if a threshold on the candidate alone parts the classes, as with most rare variants."""
        cdef const double* x = self.panel.candidate
        cdef double low1 = INFINITY, high1 = -INFINITY, low0 = INFINITY, high0 = -INFINITY
        cdef Py_ssize_t i
        for i in range(self.n):
            if self.weight[i] > 0:
                if self.y[i] > 0:
                    low1, high1 = min(low1, x[i]), max(high1, x[i])
                if self.y[i] < 1:
                    low0, high0 = min(low0, x[i]), max(high0, x[i])
                if high0 > low1 and high1 > low0:
                    return OK
        if min(low0, low1) >= max(high0, high1) and (self.intercept or not 0 < fabs(low1) < INFINITY):
            return CONSTANT
        if isinf(low0) or isinf(low1):
            return ONE_CLASS
        return SEPARATED if self.intercept else OK

    cdef int residualise(self, double tolerance) noexcept nogil:
        cdef double* x = self.panel.candidate
        cdef Py_ssize_t i, last = self.k - 1
        cdef double mean = 0
        if self.intercept:
            mean = self.kernels.dot(self.n, self.information, x)
            mean /= self.total_information - self.sum_missing(self.information)
        for i in range(self.n_missing):
            x[self.missing[i]] = mean
        cdef double square = self.regress(mean)
        if not isfinite(square):
            return NOT_FINITE
        if not square > 1e-30 * mean * mean * self.total_information:
            return COLLINEAR
        self.subtract(sqrt(self.total_information / square))
        if not self.variance > tolerance * tolerance * self.total_information:
            return COLLINEAR
        if self.variance < 0.01 * self.total_information:
            # The driver limits its steps, so a column that is mostly explained is brought back to size.
            memset(self.shift, 0, last * sizeof(double))
            square = self.scale
            self.subtract(sqrt(self.total_information / self.variance))
            self.scale *= square
        self.likelihood.sweep.forget()
        memcpy(self.likelihood.reach, self.peaks, last * sizeof(double))
        self.likelihood.reach[last] = self.peak
        return OK

    cdef double regress(self, double mean) noexcept nogil:
        """Centre the candidate, leave its loadings on the covariates in `shift`, and return its square."""
        cdef double* x
        cdef Py_ssize_t i, block
        cdef double square = 0
        cdef Tile z
        memset(self.shift, 0, self.k * sizeof(double))
        for block in range(self.panel.blocks):
            z, x = self.panel.tile(block * MAX_ROWS), self.panel.candidate + block * MAX_ROWS
            for i in range(min(z.rows, self.n - block * MAX_ROWS)):
                x[i] -= mean
            multiply_rows(z.rows, self.information + block * MAX_ROWS, x, self.scratch)
            self.kernels.correlate(&z, self.scratch, self.shift)
            square += self.kernels.dot(z.rows, self.scratch, x)
        self.solve(self.shift)
        return square

    cdef void subtract(self, double scale) noexcept nogil:
        """The candidate becomes its residual times `scale`, and its cumulants are taken."""
        cdef double* x
        cdef double* fitted = self.scratch
        cdef Py_ssize_t i, block, start
        cdef Tile z, column
        self.scale, self.peak, self.slope, self.variance, self.bend = scale, 0, 0, 0, 0
        memset(self.pull, 0, self.k * sizeof(double))
        for block in range(self.panel.blocks):
            start = block * MAX_ROWS
            z, x = self.panel.tile(start), self.panel.candidate + start
            self.kernels.multiply(&z, self.shift, fitted)
            for i in range(z.rows):
                x[i] = (x[i] - fitted[i]) * scale
            column = Tile(x, z.rows, 1, z.rows, 0)
            self.kernels.survey(&column, self.information + start, &self.variance, &self.peak)
            self.slope += self.kernels.dot(z.rows, self.score + start, x)
            if self.second_order:
                multiply_rows(z.rows, self.skew + start, x, self.scratch)
                multiply_rows(z.rows, self.scratch, x, fitted + MAX_ROWS)
                self.kernels.correlate(&z, fitted + MAX_ROWS, self.pull)
                self.bend += self.kernels.dot(z.rows, fitted + MAX_ROWS, x)
        self.solve(self.pull)

    cdef void solve(self, double* values) noexcept nogil:
        """Multiply by the inverse of the covariates' information."""
        solve_transposed(self.factor, values, self.k - 1)
        solve_upper(self.factor, values, self.k - 1)
