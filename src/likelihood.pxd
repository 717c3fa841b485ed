from mislogit._core.design cimport Design
from mislogit._core.kernels cimport LinkKernels
from mislogit._core.objective cimport Objective, Want
from mislogit._core.sweep cimport Sweep, Worker


cdef class Likelihood(Objective):
    cdef readonly Design design
    cdef readonly Sweep sweep
    cdef readonly double total, events
    cdef readonly int link
    cdef const LinkKernels* links
    cdef list owner
    cdef tuple arrays
    cdef const double* y
    cdef const double* weight
    cdef const double* offset
    cdef double* kept_expected
    cdef double* kept_skew
    cdef double* point  # of the last evaluation
    cdef double* origin
    cdef double mean_offset
    cdef Py_ssize_t weighted_rows
    cdef Want want
    cdef bint surveying, sampled, surveyed, rehearsing

    cdef void tally(self) noexcept nogil
    cdef double* predictor(self, Worker* worker, const double* theta) noexcept nogil
    cdef const double* weights(self, Worker* worker) noexcept nogil
    cdef void visit(self, Worker* worker) noexcept nogil
