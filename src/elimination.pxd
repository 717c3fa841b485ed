from libc.stddef cimport ptrdiff_t


cdef extern from "simd/geometry.h" nogil:
    ctypedef struct GeometryKernels:
        void (*eliminate)(
            ptrdiff_t, const double*, const double*, const double*, const double*, double, double,
            double*, double*,
        ) noexcept nogil
        void (*assign_slots)(
            ptrdiff_t, const double*, const double*, double, double, int, int*
        ) noexcept nogil

    const GeometryKernels* geometry_kernels(int path)


cdef class Elimination:
    cdef Py_ssize_t rows, width
    cdef bint affine
    cdef const double[:, ::1] given, given_noise
    cdef double[:, ::1] work, work_noise, ratios
    cdef Py_ssize_t[::1] leads

    cdef const double* column(self, Py_ssize_t level, Py_ssize_t j) noexcept nogil
    cdef const double* noise(self, Py_ssize_t level, Py_ssize_t j) noexcept nogil
    cdef bint is_zero(self, Py_ssize_t level, Py_ssize_t row) noexcept nogil
    cdef const double* project(self, Py_ssize_t level, Py_ssize_t pivot, Py_ssize_t spared) noexcept nogil
    cdef void normal(self, double* out) noexcept nogil
