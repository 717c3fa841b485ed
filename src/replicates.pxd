from mislogit._core.likelihood cimport Likelihood
from mislogit._core.newton cimport Newton

cpdef enum:
    FINITE  # the maximum likelihood estimate is proved to exist
    SEPARATED  # the likelihood kept rising, and the estimate is Firth's
    UNDECIDED  # the likelihood's run showed neither, and the estimate is Firth's
    FAILED


cdef class Refitter:
    cdef Likelihood likelihood
    cdef Newton plain, penalised
    cdef tuple arrays
    cdef const double* start
    cdef const double* factor
    cdef bint firth
    cdef readonly object unsearched

    cdef int refit(self, double* theta) except -1 nogil
    cdef int maximise(self, Newton newton) except -1 nogil
    cdef bint has_leverage(self, double least) noexcept nogil
    cdef bint may_be_outclimbed(self) noexcept nogil
