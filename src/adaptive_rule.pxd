cdef enum:
    NODES = 16

ctypedef struct Panel:
    double low, high, mass, events, moment, entropy
    double response_error, entropy_error, curve_error, rounding_error
    double pending  # 1 until its nodes are filled


cdef class AdaptiveRule:
    cdef object response, table, store
    cdef Panel* panels
    cdef double* z
    cdef double* w
    cdef double* q
    cdef Py_ssize_t count, room  # in panels
    cdef double mean, scale, df, height
    cdef bint analytic
    cdef readonly double events, moment, entropy  # E q, E Z q, and the expected entropy of q

    cdef int reserve(self, Py_ssize_t room) except -1
    cdef int settle(self) except -1
    cdef int fill(self) except -1
    cdef void place(self, Py_ssize_t index, double* s) noexcept nogil
    cdef void measure(self, Py_ssize_t index, const double* q) noexcept nogil
    cdef Py_ssize_t split(self) except -1
    cdef void measure_curve(self, Py_ssize_t index, double intercept, double slope) noexcept nogil
    cpdef bint resolve(self, double intercept, double slope) except -1
    cdef double error(self, double a, double b) noexcept nogil
