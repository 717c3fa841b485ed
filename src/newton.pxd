from mislogit._core.objective cimport Objective, Want
from mislogit._core.steering cimport Steering

cpdef enum:
    CONVERGED
    DIVERGING  # steps stay long while the gain vanishes, as under separation
    ILL_CONDITIONED
    NOT_FINITE  # at the starting point
    UNFINISHED


cdef class Newton:
    cdef readonly Objective objective
    cdef Steering steering
    cdef Py_ssize_t k
    cdef double* point
    cdef double* step
    cdef double* trial

    # Settings
    cdef public double tol  # converged when no coefficient's step moves a linear predictor by more
    cdef public double gain_tol  # or when the objective has no more than this to gain
    cdef public double target  # or when that gain is small beside the distance to this value
    cdef public int max_iter
    cdef public bint certify  # end on the exact curvature, and stop early if it is ill-conditioned
    cdef public bint watch  # stop early on signs of separation

    # Results
    cdef readonly double value
    cdef readonly int n_iter
    cdef readonly bint certified  # the maximum is proved to exist

    # The state of the iteration
    cdef double gain, size, move, total_move, drift, pivot
    cdef double last_size, rate
    cdef int age, weak_factors, long_steps
    cdef bint fresh

    cdef int solve(self) except -1 nogil
    cdef int iterate(self) except -1 nogil
    cdef Want first_want(self) noexcept nogil
    cdef Want steering_want(self, double size) noexcept nogil
    cdef Want next_want(self) noexcept nogil
    cdef int refresh(self, Want want) except -1 nogil
    cdef double factorise(self, double ridge) noexcept nogil
    cdef void measure_step(self) noexcept nogil
    cdef bint has_converged(self) noexcept nogil
    cdef bint looks_separated(self) noexcept nogil
    cdef double search_line(self, Want want) except -1 nogil
    cdef bint is_finite(self) noexcept nogil
