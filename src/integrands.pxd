cdef extern from "simd/integrands.h" nogil:
    ctypedef struct IntegrandKernels:
        void (*relative_density)(double, Py_ssize_t, const double*, double*) noexcept nogil
        void (*entropy)(Py_ssize_t, const double*, double*) noexcept nogil
        void (*logarithms)(Py_ssize_t, const double*, double*) noexcept nogil

    const IntegrandKernels* integrand_kernels(int path)


cdef double density_at_zero(double df) noexcept
