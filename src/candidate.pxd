from mislogit._core.kernels cimport TileKernels
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.scan_design cimport Panel

# The columns of a candidate's results. STATISTIC is a chi-square, or with a finite DF the square of a t.
cpdef enum:
    COEF, SE, STATISTIC, DF, N_OBS, STATUS, FIELDS


cdef class Candidate:
    cdef object null
    cdef list owner
    cdef Panel panel
    cdef Likelihood likelihood
    cdef const TileKernels* kernels
    cdef Py_ssize_t n, k, n_missing
    cdef bint intercept, second_order
    cdef double total_information

    # With a value a row, at the null model
    cdef const double* y
    cdef const double* full_weight
    cdef const double* score
    cdef const double* information
    cdef const double* skew
    # With a value a covariate, or a pair of them
    cdef const double* factor
    cdef const double* peaks

    cdef double* weight
    cdef double* scratch
    cdef double* shift
    cdef Py_ssize_t* missing
    cdef double* pull  # on the covariates' coefficients, for each half square of the candidate's
    # The candidate's residual: what it was multiplied by, its largest size, and its score's cumulants
    cdef double scale, peak, slope, variance, bend

    cdef bint drop_missing(self, double code) noexcept nogil
    cdef void restore_missing(self) noexcept nogil
    cdef double sum_missing(self, const double* values) noexcept nogil
    cdef int compare_classes(self) noexcept nogil
    cdef int residualise(self, double tolerance) noexcept nogil
    cdef double regress(self, double mean) noexcept nogil
    cdef void subtract(self, double scale) noexcept nogil
    cdef void solve(self, double* values) noexcept nogil
