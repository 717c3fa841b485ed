cdef class Neighbours:
    cdef readonly Py_ssize_t n, d
    cdef list owner
    cdef int kernel
    cdef double limit  # the greatest squared distance that counts, in bandwidths
    cdef double radius  # how far that is along the first column
    cdef const double* columns
    cdef const double* counts
    cdef const double* bandwidth
    cdef const double* reach

    # What `find` found
    cdef Py_ssize_t size
    cdef Py_ssize_t* rows
    cdef double* weights

    cdef Py_ssize_t position(self, double value) noexcept nogil
    cdef (Py_ssize_t, Py_ssize_t) strip(self, double centre, double radius) noexcept nogil
    cdef void find(self, const double* point) noexcept nogil
    cdef bint is_near(self, const double* point) noexcept nogil
