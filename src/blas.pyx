"""BLAS and LAPACK, looked up on first use: importing scipy.linalg takes longer than the rest of mislogit."""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer

cdef bint loaded = False


cdef int find(module, str name, void* slot) except -1:
    capsule = module.__pyx_capi__[name]
    cdef const char* signature = PyCapsule_GetName(capsule)
    if b" int *" not in <bytes>signature:
        raise ImportError(f"mislogit needs a SciPy whose {name} takes 32-bit integers.")
    (<void**>slot)[0] = PyCapsule_GetPointer(capsule, signature)
    return 0


cdef int load() except -1:
    global loaded
    if not loaded:
        from scipy.linalg import cython_blas, cython_lapack
        find(cython_blas, "dgemm", &dgemm)
        find(cython_blas, "dtrmm", &dtrmm)
        find(cython_blas, "dtrsm", &dtrsm)
        find(cython_blas, "dsyrk", &dsyrk)
        find(cython_lapack, "dpotrf", &dpotrf)
        find(cython_lapack, "dsyevd", &dsyevd)
        find(cython_lapack, "dlauum", &dlauum)
        loaded = True
    return 0
