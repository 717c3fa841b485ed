from mislogit._core.kernels cimport Tile, TileKernels
from mislogit._core.scaling cimport Scaling

# One thread's copy of up to MAX_ROWS rows of Z. Arrays with a value a row have `padded` entries.
ctypedef struct Block:
    Py_ssize_t start, rows, padded
    bint unread  # left in the caller's array, where only `multiply` and `correlate` can use it
    Tile tile, spare
    int* starts
    int* indices
    double* values


cdef class Design:
    cdef readonly Scaling scaling
    cdef readonly object X
    cdef readonly Py_ssize_t n, k
    cdef readonly bint is_sparse
    cdef readonly double pass_cost, gram_cost, pivot_floor
    cdef Py_ssize_t light_rows  # a block's size in a pass without a Gram matrix
    cdef bint reads_in_place
    cdef const TileKernels* kernels

    cdef int adopt(self, X, Scaling scaling) except -1
    cdef int allocate(self, Block* block, list owner) except -1
    cdef void load(self, Block* block, Py_ssize_t start, Py_ssize_t rows, bint light) noexcept nogil
    cdef void read(self, Block* block) noexcept nogil
    cdef void multiply(self, Block* block, const double* theta, double* out) noexcept nogil
    cdef void correlate(self, Block* block, const double* r, double* sums) noexcept nogil
    cdef void gram(self, Block* block, const double* w, double* sums) noexcept nogil
    cdef void rough_gram(self, Block* block, const double* w, double* sums) noexcept nogil
    cdef void survey(self, Block* block, const double* w, double* squares, double* peaks) noexcept nogil
    cdef void prepare_form(self, double* root) noexcept nogil
    cdef void quadratic(self, Block* block, const double* form, double* out) noexcept nogil
    cdef object prepare_mixing(self, matrix)
    cdef void moments(self, Block* block, const double* mixing, const double* w2, const double* w4,
                      double* second, double* fourth) noexcept nogil
