"""The loop of `scan`.

With a residualised candidate, and the null model's predictor as an offset, the driver starts close to
the answer.
"""

from libc.math cimport INFINITY, NAN, expm1, fabs, log, sqrt
from libc.string cimport memcpy, memset

from mislogit._core.candidate cimport COEF, DF, FIELDS, N_OBS, SE, STATISTIC, STATUS, Candidate
from mislogit._core.dense cimport DenseDesign
from mislogit._core.firth cimport Firth
from mislogit._core.kernels cimport MAX_ROWS, Tile
from mislogit._core.linalg cimport cholesky, solve_transposed
from mislogit._core.memory cimport borrow, zeros
from mislogit._core.newton cimport CONVERGED, Newton
from mislogit._core.scan_design cimport Bordered
from mislogit._core.settle cimport COLLINEAR, NOT_FINITE, OK, SEPARATED, UNSETTLED, Settler
from mislogit._core.sweep cimport Worker

from mislogit._core import firth as thresholds

from mislogit._core.interrupt import poll

METHODS = ("auto", "mle", "firth", "score", "linear")

cdef enum:
    AUTO, MLE, FIRTH, SCORE, LINEAR

cdef enum:
    GROUP = 16  # columns of a row-major block that are turned at a time
    SHARED_SWEEPS = 5

# A standard error comes from before the last step, and is off by at most half of that step's move.
cdef double TOL = 4e-4
cdef double NULL_TOL = 3e-3  # a null model gives only a value, whose error is of the third order
cdef double SHARED_ERROR = 1e-4  # in a variance, from the covariates' stale curvature
cdef double LONGEST_START = 6
# With less information a coefficient than this, and such a row, the null model may have several maxima.
cdef double SCANT = 5
cdef double BRANCHING_LEVERAGE = thresholds.BRANCHING_LEVERAGE


cdef void add_products(void* scanner, Worker* worker) noexcept nogil:
    (<Scanner>scanner).add_products(worker)


cdef class Scanner(Candidate):
    """One thread's workspace for a `mislogit.batch.null.Null`."""

    cdef Settler settler
    cdef Newton quick, held, held_firth
    cdef Py_ssize_t group
    cdef int method
    cdef bint separated, robust
    cdef double value, total
    cdef const double* gram
    cdef const double* firth_shift
    cdef double* columns
    cdef double* start
    cdef double* contrast

    def __init__(self, null, str method, bint robust):
        self.method, self.robust = METHODS.index(method), robust
        Candidate.__init__(self, null, self.method != SCORE and self.method != LINEAR)
        cdef Py_ssize_t k = self.k
        self.separated, self.value = null.separated, null.value
        self.gram, self.firth_shift = borrow(null.gram, (k - 1) ** 2), borrow(null.firth_shift, k - 1)
        self.total = self.kernels.sum(self.n, self.full_weight)
        self.start, self.contrast = zeros(self.owner, k), zeros(self.owner, k)
        self.contrast[k - 1] = 1
        self.settler = Settler(self.likelihood, TOL, 1 if robust else -1, robust)
        self.settler.start = self.start
        self.quick = Newton(Bordered(self.likelihood), TOL, SHARED_SWEEPS)
        self.quick.certify = self.quick.watch = False
        self.held = Newton(self.likelihood, TOL if self.method == SCORE else NULL_TOL, 50)
        self.held_firth = Newton(self.settler.penalised.objective, 1e-6, 200)
        # The driver's last step leaves a share of its gain that falls as the information grows.
        self.held_firth.gain_tol = min(max(3e-8 * self.total_information / k, 1e-8), 1e-4)
        self.held.steering.constrain(self.contrast, 1)
        self.held_firth.steering.constrain(self.contrast, 1)

    def run(self, DenseDesign block not None, double code, double tolerance, result):
        """Fill in each UNSETTLED row of `result` from its column of `block`. NaN and `code` are missing.

        `tolerance` is the relative residual below which a candidate is a combination of the covariates.
        """
        cdef Py_ssize_t j, first, size, count = block.scaling.slopes, pitch = self.panel.padded + 8
        cdef Py_ssize_t group = GROUP if block.row_major else 1
        if block.n != self.n:
            raise ValueError("the block has other rows")
        if group > self.group:
            self.group, self.columns = group, zeros(self.owner, group * pitch)
        cdef double* row = borrow(result, count * FIELDS)
        cdef bint packed
        with nogil:
            first = 0
            while first < count:
                size, packed = min(group, count - first), False
                for j in range(size):
                    if row[STATUS] == UNSETTLED:
                        if self.likelihood.lengthy:
                            with gil:
                                poll()
                        if not packed:
                            block.pack.columns(
                                block.type, block.column(first), block.row_stride, block.column_stride,
                                self.n, size, block.scaling.centres, block.scaling.scales, self.columns,
                                pitch)
                        self.panel.candidate, packed = self.columns + j * pitch, True
                        memset(self.panel.candidate + self.n, 0, (pitch - self.n) * sizeof(double))
                        row[STATUS] = self.test(code, tolerance, row)
                        if row[STATUS] != OK and (row[STATUS] != SEPARATED or self.method == MLE):
                            row[COEF] = row[SE] = row[STATISTIC] = row[DF] = NAN
                        self.restore_missing()
                    row += FIELDS
                first += size

    cdef int test(self, double code, double tolerance, double* row) except -1 nogil:
        cdef bint finite = self.drop_missing(code)
        cdef int status = self.compare_classes() if finite else NOT_FINITE
        cdef int fitted
        row[DF], row[N_OBS] = INFINITY, self.total - self.sum_missing(self.full_weight)
        if status != OK and status != SEPARATED:
            return status
        fitted = self.residualise(tolerance)
        if fitted != OK:
            return fitted
        if self.method == LINEAR:
            status = self.test_linear(row)
        elif self.method == SCORE:
            status = self.test_score(row)
        elif self.method == FIRTH:
            status = self.test_firth(row)
        else:
            if status == OK and not self.separated:
                status = self.test_likelihood(row)
            else:
                status = SEPARATED
            if status == SEPARATED and self.method == AUTO and self.test_firth(row) != OK:
                status = UNSETTLED
        row[COEF] *= self.scale
        row[SE] *= self.scale
        return status

    cdef void guess_null(self, bint firth) noexcept nogil:
        """Write to `start` where the covariates' coefficients go once the missing rows are left out."""
        cdef Py_ssize_t i, j, row, last = self.k - 1
        cdef double inflation = self.total_information
        cdef Tile z
        memset(self.start, 0, self.k * sizeof(double))
        inflation /= self.total_information - self.sum_missing(self.information)
        # With most of the information gone, that expansion can be far off.
        if self.n_missing and 1 <= inflation < 2:
            for i in range(self.n_missing):
                row = self.missing[i]
                z = self.panel.tile(row)
                for j in range(last):
                    self.start[j] -= inflation * self.score[row] * z.values[j * z.pitch + row % MAX_ROWS]
            self.solve(self.start)
        if firth:
            self.kernels.add(last, 1, self.firth_shift, self.start)

    cdef bint fit_null(self, Newton held, bint firth) except -1 nogil:
        """Maximise with the candidate held at zero. `slope` and `variance` are then its score's."""
        cdef Py_ssize_t last = self.k - 1
        cdef const double* factor = held.steering.factor
        self.guess_null(firth)
        if self.n_missing:
            self.likelihood.tally()
        memcpy(held.point, self.start, self.k * sizeof(double))
        held.steering.ready, held.drift = False, 0
        if held.iterate() != CONVERGED:
            return False
        if firth:
            factor = (<Firth>held.objective).factor
        memcpy(self.start, held.point, last * sizeof(double))
        memcpy(self.shift, held.objective.gradient, self.k * sizeof(double))
        solve_transposed(factor, self.shift, self.k)
        self.variance = factor[self.k * self.k - 1] ** 2
        self.slope = self.shift[last] * factor[self.k * self.k - 1]
        return True

    cdef void guess_coefficient(self) noexcept nogil:
        """Our own start: right to the second order, and exact for few carriers of a rare outcome."""
        cdef double step = self.slope / self.variance, skew = self.bend / self.variance
        if fabs(skew * step) > 1e-6:
            step = log(max(1 + skew * step, 0.03)) / skew
        step = min(max(step, -LONGEST_START / self.peak), LONGEST_START / self.peak)
        cdef double move = skew * step
        cdef double square = (expm1(move) - move) / (skew * skew) if fabs(move) > 1e-4 else step * step / 2
        self.kernels.add(self.k - 1, -square, self.pull, self.start)
        self.start[self.k - 1] = step

    cdef int test_score(self, double* row) except -1 nogil:
        if self.n_missing and not self.fit_null(self.held, False):
            return UNSETTLED
        row[COEF], row[SE] = self.slope / self.variance, 1 / sqrt(self.variance)
        row[STATISTIC] = self.slope * row[COEF]
        return OK

    cdef int test_likelihood(self, double* row) except -1 nogil:
        cdef Py_ssize_t j, k = self.k
        cdef double null = self.value
        cdef double* shared = self.quick.objective.curvature
        cdef int status
        if self.n_missing:
            if not self.fit_null(self.held, False):
                return UNSETTLED
            null = self.held.value
            memcpy(shared, self.likelihood.curvature, k * k * sizeof(double))
        else:
            memset(self.start, 0, k * sizeof(double))
            for j in range(k - 1):
                memcpy(shared + j * k, self.gram + j * (k - 1), (k - 1) * sizeof(double))
        self.guess_coefficient()
        if not self.robust and self.sweep_cheaply(null, row):
            return OK
        status = self.settler.settle(False)
        if status == OK:
            self.settler.describe(False, self.contrast, 1, row + COEF, row + SE, row + DF)
            row[STATISTIC] = 2 * (self.settler.plain.value - null)
            if self.robust:
                row[STATISTIC] = (row[COEF] / row[SE]) ** 2
        return status

    cdef bint sweep_cheaply(self, double null, double* row) except -1 nogil:
        """Steer by the null model's curvature for the covariates. False if that is too stale."""
        cdef Py_ssize_t corner = self.k * self.k - 1
        memcpy(self.quick.point, self.start, self.k * sizeof(double))
        self.quick.steering.ready = False
        if self.quick.iterate() != CONVERGED or not self.quick.fresh:
            return False
        memcpy(self.start, self.quick.point, self.k * sizeof(double))
        row[COEF], row[SE] = self.start[self.k - 1], 1 / self.quick.steering.factor[corner]
        row[STATISTIC] = max(2 * (self.quick.value - null), 0)
        # That curvature enters only through the share of the candidate that the covariates now explain.
        cdef double share = fabs(1 - 1 / (row[SE] * row[SE] * self.quick.objective.curvature[corner]))
        cdef double staleness = 3 * (sqrt(row[STATISTIC] / self.total_information) + sqrt(share))
        return staleness < 0.5 and share * staleness < SHARED_ERROR

    cdef int test_firth(self, double* row) except -1 nogil:
        if not self.fit_null(self.held_firth, True):
            return UNSETTLED
        self.guess_coefficient()
        if self.settler.settle(True) != OK:
            return UNSETTLED
        if self.total_information < SCANT * self.k and self.settler.has_leverage(BRANCHING_LEVERAGE):
            return UNSETTLED
        self.settler.describe(True, self.contrast, 1, row + COEF, row + SE, row + DF)
        row[STATISTIC] = 2 * (self.settler.penalised.value - self.held_firth.value)
        return OK

    cdef void add_products(self, Worker* worker) noexcept nogil:
        cdef const double* weight = self.weight + worker.block.start
        cdef Py_ssize_t i
        for i in range(worker.block.padded):
            self.scratch[i] = self.score[worker.block.start + i] if weight[i] else 0
        self.panel.correlate(&worker.block, self.scratch, worker.sums)
        self.panel.gram(&worker.block, weight, worker.sums + self.k)

    cdef int test_linear(self, double* row) except -1 nogil:
        """The null model is then the least-squares one, with each row's squared error in `skew`."""
        cdef Py_ssize_t k = self.k
        cdef double* sums = self.likelihood.sweep.sums
        cdef double* factor = self.quick.steering.factor
        cdef double error = self.value - self.sum_missing(self.skew)
        if self.n_missing:
            self.likelihood.sweep.run(add_products, <void*>self, k + k * k, 1)
            if cholesky(sums + k, factor, k, 0) < 1e-9:
                return UNSETTLED
            solve_transposed(factor, sums, k)
            error -= self.kernels.dot(k - 1, sums, sums)
            self.variance, self.slope = factor[k * k - 1] ** 2, sums[k - 1] * factor[k * k - 1]
        row[COEF], row[DF] = self.slope / self.variance, row[N_OBS] - k
        if row[DF] <= 0:
            return COLLINEAR
        row[SE] = sqrt(max(error - self.slope * row[COEF], 0) / (row[DF] * self.variance))
        row[STATISTIC] = (row[COEF] / row[SE]) ** 2
        return OK
