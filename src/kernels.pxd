# The C kernels of src/simd, which their headers describe.

cdef extern from "simd/links.h" nogil:
    enum:
        LOGIT, PROBIT, CLOGLOG, CAUCHIT

    ctypedef struct LinkKernels:
        void (*terms)(int, Py_ssize_t, const double*, const double*, const double*,
                      double*, double*, double*, double*, double*) noexcept nogil
        void (*outcomes)(int, Py_ssize_t, const double*, double*, double*, double*, double*) noexcept nogil
        void (*probability)(int, Py_ssize_t, const double*, double*) noexcept nogil

    const LinkKernels* link_kernels(int path)


cdef extern from "simd/pack.h" nogil:
    ctypedef struct PackKernels:
        void (*column)(int, const char*, Py_ssize_t, Py_ssize_t, double, double, double*) noexcept nogil
        void (*columns)(int, const char*, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                        const double*, const double*, double*, Py_ssize_t) noexcept nogil

    enum:
        FLOAT64, FLOAT32, INT8, UINT8, BOOLEAN

    const PackKernels* pack_kernels(int path)


cdef extern from "simd/tiles.h" nogil:
    enum:
        ROW_MULTIPLE, MAX_ROWS, LEAST_ROWS, MOMENT_COLUMNS

    ctypedef struct Tile:
        double* values
        Py_ssize_t rows, columns, pitch, ahead

    ctypedef struct TileKernels:
        void (*multiply)(const Tile*, const double*, double*) noexcept nogil
        void (*correlate)(const Tile*, const double*, double*) noexcept nogil
        void (*gram)(const Tile*, const double*, double*) noexcept nogil
        void (*rough_gram)(const Tile*, const double*, double*, double*) noexcept nogil
        void (*transform)(const Tile*, const double*, int, const Tile*) noexcept nogil
        void (*row_squares)(const Tile*, double*) noexcept nogil
        void (*survey)(const Tile*, const double*, double*, double*) noexcept nogil
        void (*moments)(const Tile*, const double*, const double*, double*, double*) noexcept nogil
        void (*sparse_moments)(Py_ssize_t, const int*, const int*, const double*, const double*, Py_ssize_t,
                               const double*, const double*, double*, double*) noexcept nogil
        double (*sum)(Py_ssize_t, const double*) noexcept nogil
        double (*dot)(Py_ssize_t, const double*, const double*) noexcept nogil
        void (*add)(Py_ssize_t, double, const double*, double*) noexcept nogil

    const TileKernels* tile_kernels(int path)
