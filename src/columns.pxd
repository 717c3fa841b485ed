from libc.stdint cimport int32_t, int64_t


cdef extern from "simd/columns.h" nogil:
    enum:
        ROW_PADDING, ENTRY_PADDING, PANEL

    ctypedef struct Store:
        Py_ssize_t stride
        void* values
        int32_t* rows
        int64_t* starts

    ctypedef struct ColumnKernels:
        void (*combine)(const Store*, const int32_t*, Py_ssize_t, const double*, Py_ssize_t, Py_ssize_t,
                        double*) noexcept nogil
        void (*dots)(const Store*, const int32_t*, Py_ssize_t, const double*, double*) noexcept nogil
        void (*cross)(const Store*, const int32_t*, Py_ssize_t, const void*, double*) noexcept nogil
        void (*moments)(const Store*, const int32_t*, Py_ssize_t, const void*, double*,
                        double*) noexcept nogil
        double (*dot)(const Store*, int32_t, int32_t, const void*) noexcept nogil
        void (*add)(const Store*, int32_t, double, const void*, void*) noexcept nogil
        void (*place)(const Store*, const void*, int, void*) noexcept nogil
        void (*narrow)(const Store*, const double*, void*) noexcept nogil

    ctypedef struct ColumnTable:
        ColumnKernels of[2][2]

    const ColumnTable* column_table(int path)


# Does items first to last - 1 of a job.
ctypedef void (*Share)(void* job, Py_ssize_t first, Py_ssize_t last) noexcept nogil

cdef void share_out(Share share, void* job, Py_ssize_t items, double work, int threads) noexcept nogil
cdef void* take(list owner, Py_ssize_t count, Py_ssize_t size) except NULL


cdef class Columns:
    cdef list owner
    cdef Store store
    cdef const ColumnKernels* kernels
    cdef Py_ssize_t itemsize
    cdef double height  # stored entries in an average column
    cdef readonly Py_ssize_t n, p
    cdef readonly bint sparse, single

    cdef void dots(self, const int32_t* columns, Py_ssize_t count, const double* vector, double* out,
                   int threads) noexcept nogil
    cdef void cross(self, const int32_t* columns, Py_ssize_t count, const void* panel, double* out,
                    int threads) noexcept nogil
