from mislogit._core.replicates cimport Refitter

# In the order of mislogit.batch.status.STATUSES
cpdef enum:
    OK
    SEPARATED
    CONSTANT
    COLLINEAR
    ONE_CLASS
    NOT_FINITE
    NOT_NUMERIC
    FAILED
    UNSETTLED  # left to the repairs of a single fit


cdef class Settler(Refitter):
    cdef object mixing
    cdef list owner
    cdef double* theta
    cdef double* root
    cdef double* half
    cdef double* effects
    cdef int power
    cdef bint degrees

    cdef int settle(self, bint firth) except -1 nogil
    cdef int describe(self, bint firth, const double* contrasts, Py_ssize_t count, double* coef, double* se,
                      double* df) except -1 nogil
    cdef int sum_sandwich(self) except -1 nogil
