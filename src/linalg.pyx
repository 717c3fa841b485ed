"""Cholesky factors and their uses. LAPACK sees our row-major upper triangle as its lower one."""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from mislogit._core cimport blas
from mislogit._core.kernels cimport TileKernels, tile_kernels
from mislogit._core.memory cimport borrow, new_matrix
from mislogit._core.simd cimport active_path

MAX_NARROW = NARROW


cdef double cholesky(const double* matrix, double* factor, Py_ssize_t k, double ridge) noexcept nogil:
    """U with U'U = matrix + ridge I.

    Returns the least share of a column's square that the earlier columns leave unexplained, or 0 if the
    matrix is not positive definite.
    """
    cdef Py_ssize_t i, j, m
    cdef int order = k, failed = 0
    cdef double multiple, least = 1
    cdef double* row
    for i in range(k):
        memset(factor + i * k, 0, i * sizeof(double))
        memcpy(factor + i * k + i, matrix + i * k + i, (k - i) * sizeof(double))
        factor[i * k + i] += ridge
    if k > NARROW:
        blas.dpotrf("L", &order, factor, &order, &failed)
        if failed:
            return 0
    else:
        for i in range(k):
            row = factor + i * k
            if not row[i] > 0:
                return 0
            multiple = 1 / sqrt(row[i])
            for m in range(i, k):
                row[m] *= multiple
            for j in range(i + 1, k):
                multiple = row[j]
                for m in range(j, k):
                    factor[j * k + m] -= multiple * row[m]
    for i in range(k):
        multiple = factor[i * k + i] * factor[i * k + i] / (matrix[i * k + i] + ridge)
        if not multiple > 0:
            return 0
        least = min(least, multiple)
    return least


cdef void solve_transposed(const double* factor, double* x, Py_ssize_t k) noexcept nogil:
    """x = U'^-1 x"""
    cdef const TileKernels* kernels = tile_kernels(active_path())
    cdef Py_ssize_t i
    for i in range(k):
        x[i] /= factor[i * k + i]
        kernels.add(k - i - 1, -x[i], factor + i * k + i + 1, x + i + 1)


cdef void solve_upper(const double* factor, double* x, Py_ssize_t k) noexcept nogil:
    """x = U^-1 x"""
    cdef const TileKernels* kernels = tile_kernels(active_path())
    cdef Py_ssize_t i
    for i in range(k - 1, -1, -1):
        x[i] = (x[i] - kernels.dot(k - i - 1, factor + i * k + i + 1, x + i + 1)) / factor[i * k + i]


cdef void invert_upper(double* factor, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t i, j, m
    cdef int order = k, failed
    cdef double inverse, multiple
    cdef double* row
    if k > NARROW:
        blas.dtrtri("L", "N", &order, factor, &order, &failed)
        return
    for i in range(k - 1, -1, -1):
        row = factor + i * k
        inverse = row[i] = 1 / row[i]
        # From the right, so that each entry of U is read before the inverse overwrites it.
        for j in range(k - 1, i, -1):
            multiple = -inverse * row[j]
            row[j] = 0
            for m in range(j, k):
                row[m] += multiple * factor[j * k + m]


cdef void times_own_transpose(double* upper, Py_ssize_t k) noexcept nogil:
    """T becomes the upper triangle of T T'."""
    cdef const TileKernels* kernels = tile_kernels(active_path())
    cdef Py_ssize_t i, j
    cdef int order = k, failed
    if k > NARROW:
        blas.dlauum("L", &order, upper, &order, &failed)
        return
    for i in range(k):
        for j in range(i, k):
            upper[i * k + j] = kernels.dot(k - j, upper + i * k + j, upper + j * k + j)


cdef void mirror_upper(double* matrix, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(k):
        for j in range(i):
            matrix[i * k + j] = matrix[j * k + i]


def inverse_factor(factor):
    """T = U^-1 for an upper triangular U, so that (U'U)^-1 = T T'."""
    cdef Py_ssize_t k = len(factor)
    if k > NARROW:
        blas.load()
    result = new_matrix(borrow(factor, k * k), k, k)
    cdef double* values = borrow(result, k * k)
    with nogil:
        invert_upper(values, k)
    return result


def cholesky_factor(matrix):
    """U with U'U = matrix, and its least pivot: 0 if the matrix is not positive definite."""
    cdef Py_ssize_t k = len(matrix)
    if k > NARROW:
        blas.load()
    result = new_matrix(NULL, k, k)
    return result, cholesky(borrow(matrix, k * k), borrow(result, k * k), k, 0)
