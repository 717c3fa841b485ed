# Small dense algebra. Matrices are row-major and k x k, and only the upper triangle is read.

cdef enum:
    NARROW = 64  # up to this width our loops beat a BLAS call; past it, call blas.load() first

cdef double cholesky(const double* matrix, double* factor, Py_ssize_t k, double ridge,
                     int threads=*) noexcept nogil
cdef void solve_transposed(const double* factor, double* x, Py_ssize_t k) noexcept nogil
cdef void solve_upper(const double* factor, double* x, Py_ssize_t k) noexcept nogil
cdef void invert_upper(const double* factor, double* inverse, Py_ssize_t k, int threads) noexcept nogil
cdef void times_own_transpose(double* upper, Py_ssize_t k) noexcept nogil
cdef void mirror_upper(double* matrix, Py_ssize_t k) noexcept nogil
