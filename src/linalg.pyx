"""Cholesky factors and their uses. LAPACK sees our row-major upper triangle as its lower one."""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from mislogit._core cimport blas, blocked
from mislogit._core.kernels cimport TileKernels, tile_kernels
from mislogit._core.memory cimport borrow, new_matrix
from mislogit._core.simd cimport active_path

MAX_NARROW = NARROW


cdef double cholesky(const double* matrix, double* factor, Py_ssize_t k, double ridge,
                     int threads=1) noexcept nogil:
    """U with U'U = matrix + ridge I.

    Returns the least share of a column's square that the earlier columns leave unexplained, or 0 if the
    matrix is not positive definite.
    """
    cdef Py_ssize_t i, j, m
    cdef double multiple, least = 1
    cdef double* row
    for i in range(k):
        memset(factor + i * k, 0, i * sizeof(double))
        memcpy(factor + i * k + i, matrix + i * k + i, (k - i) * sizeof(double))
        factor[i * k + i] += ridge
    if k > NARROW:
        if not blocked.factorise(factor, k, threads):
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


cdef void invert_upper(const double* factor, double* inverse, Py_ssize_t k, int threads) noexcept nogil:
    cdef Py_ssize_t i, j, m
    cdef double multiple
    cdef double* row
    if k > NARROW:
        blocked.invert(factor, inverse, k, threads)
        return
    memset(inverse, 0, k * k * sizeof(double))
    for i in range(k - 1, -1, -1):
        row = inverse + i * k
        row[i] = 1 / factor[i * k + i]
        for j in range(i + 1, k):
            multiple = -row[i] * factor[i * k + j]
            for m in range(j, k):
                row[m] += multiple * inverse[j * k + m]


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


def inverse_factor(factor, int threads=1):
    """T = U^-1 for an upper triangular U, so that (U'U)^-1 = T T'."""
    cdef Py_ssize_t k = len(factor)
    if k > NARROW:
        blas.load()
    result = new_matrix(NULL, k, k)
    cdef const double* given = borrow(factor, k * k)
    cdef double* values = borrow(result, k * k)
    with nogil:
        invert_upper(given, values, k, threads)
    return result


def cholesky_factor(matrix):
    """U with U'U = matrix, and its least pivot: 0 if the matrix is not positive definite."""
    cdef Py_ssize_t k = len(matrix)
    if k > NARROW:
        blas.load()
    result = new_matrix(NULL, k, k)
    return result, cholesky(borrow(matrix, k * k), borrow(result, k * k), k, 0)
