from libc.math cimport INFINITY

ctypedef struct Job:
    void* likelihood
    const double* theta
    const double* form
    const double* mixing
    const double* sampling
    const double* adjustment
    int power


cdef int sum_meat(Job* job) except -1 nogil


cdef inline double degrees_of_freedom(double second, double fourth) noexcept nogil:
    return 2 * second * (second / fourth) if fourth > 0 else INFINITY
