from mislogit._core.design cimport Block, Design
from mislogit._core.kernels cimport PackKernels, Tile
from mislogit._core.scaling cimport Scaling


cdef class TiledDesign(Design):
    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil
    cdef void transform(self, Tile* z, const double* matrix, bint upper, Tile* out) noexcept nogil


cdef class DenseDesign(TiledDesign):
    cdef const PackKernels* pack
    cdef const char* data
    cdef const Py_ssize_t* chosen
    cdef Py_ssize_t row_stride, column_stride
    cdef int type
    cdef bint row_major

    cdef bint can_read_in_place(self) noexcept nogil
    cdef Tile in_place(self, Block* block) noexcept nogil
    cdef Scaling sample_scaling(self, Py_ssize_t slopes, bint intercept, columns)
    cdef const char* column(self, Py_ssize_t j) noexcept nogil


cdef int type_code(array) except -1
cdef object check_columns(columns, Py_ssize_t available)
