# The only gateway to SciPy's BLAS and LAPACK. Call load() first, and run under `serial_blas`.

cdef int load() except -1

cdef void (*dgemm)(char*, char*, int*, int*, int*, double*, double*, int*, double*, int*,
                   double*, double*, int*) noexcept nogil
cdef void (*dtrmm)(char*, char*, char*, char*, int*, int*, double*, double*, int*,
                   double*, int*) noexcept nogil
cdef void (*dtrsm)(char*, char*, char*, char*, int*, int*, double*, double*, int*,
                   double*, int*) noexcept nogil
cdef void (*dsyrk)(char*, char*, int*, int*, double*, double*, int*, double*, double*, int*) noexcept nogil
cdef void (*dpotrf)(char*, int*, double*, int*, int*) noexcept nogil
cdef void (*dsyevd)(char*, char*, int*, double*, int*, double*, double*, int*, int*, int*,
                    int*) noexcept nogil
cdef void (*dlauum)(char*, int*, double*, int*, int*) noexcept nogil
