from mislogit._core.kernels cimport TileKernels


cdef class Steering:
    cdef Py_ssize_t k, n_constraints, room, n_pairs
    cdef list owner
    cdef const TileKernels* kernels
    cdef bint ready, is_diagonal
    cdef double* factor
    cdef double* constraints
    cdef double* normals
    cdef double* slope
    cdef double* direction
    cdef double* moves
    cdef double* changes
    cdef double* curvatures
    cdef double* loadings

    cdef int constrain(self, const double* rows, Py_ssize_t count) except -1
    cdef double use_matrix(self, const double* curvature, double ridge, int threads) noexcept nogil
    cdef void use_factor(self, const double* factor) noexcept nogil
    cdef void use_diagonal(self, const double* diagonal) noexcept nogil
    cdef void restart(self) noexcept nogil
    cdef void whiten(self, double* x) noexcept nogil
    cdef void unwhiten(self, double* x) noexcept nogil
    cdef void remove_normals(self, double* x, Py_ssize_t count) noexcept nogil
    cdef double propose(self, const double* gradient, double taken, double* step) noexcept nogil
    cdef void remember(self, const double* slope, double taken) noexcept nogil
