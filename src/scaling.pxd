cdef class Scaling:
    cdef readonly bint intercept
    cdef readonly object columns, centre, scale, basis
    cdef readonly Py_ssize_t slopes, width, k
    cdef const double* centres
    cdef const double* scales
    cdef const double* mixing


cdef double scale_for(double centre, double spread) noexcept nogil
