cdef bint factorise(double* matrix, Py_ssize_t k, int threads) noexcept nogil
cdef void invert(const double* factor, double* inverse, Py_ssize_t k, int threads) noexcept nogil
