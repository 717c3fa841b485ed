"""Designs whose blocks are dense tiles, and the one that reads them from a NumPy array."""

import numpy

cimport numpy as np
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from mislogit._core cimport blas
from mislogit._core.kernels cimport (
    BOOLEAN, FLOAT32, FLOAT64, INT8, LEAST_ROWS, MAX_ROWS, ROW_MULTIPLE, UINT8, pack_kernels,
)
from mislogit._core.linalg cimport NARROW
from mislogit._core.memory cimport borrow, new_matrix, new_vector, zeros
from mislogit._core.scaling cimport scale_for
from mislogit._core.simd cimport active_path

np.import_array()

cdef enum:
    SKEW = 8  # added to a tile's pitch, so that its columns do not share cache sets
    SAMPLE = 48  # rows that set the centre and scale
    LIGHT_BLOCK = 24000  # entries of a row-major block that the L2 cache holds between its two readings


cdef class TiledDesign(Design):
    cdef int adopt(self, X, Scaling scaling) except -1:
        Design.adopt(self, X, scaling)
        self.pass_cost = 20 + 0.8 * self.k + (0 if scaling.basis is None else self.k * scaling.width / 6.0)
        self.gram_cost = self.k * (self.k + 6) / 14.0
        return 0

    cdef int allocate(self, Block* block, list owner) except -1:
        cdef Py_ssize_t size = (min(self.n + ROW_MULTIPLE, MAX_ROWS) // 8 * 8 + SKEW) * self.scaling.width
        block.tile.values = zeros(owner, 2 * size)
        block.spare.values = block.tile.values + size
        block.rows = 0
        return 0

    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil:
        """Write the block's rows of the centred and scaled columns."""

    cdef void read(self, Block* block) noexcept nogil:
        cdef Py_ssize_t i, j, pitch = block.padded + SKEW, width = self.scaling.width
        cdef double* plain = block.tile.values if self.scaling.mixing == NULL else block.spare.values
        block.tile = Tile(block.tile.values, block.padded, self.k, pitch, 0)
        block.spare = Tile(block.spare.values, block.padded, width, pitch, 0)
        if self.scaling.intercept:
            for i in range(block.rows):
                plain[i] = 1
        self.fill(block, plain + self.scaling.intercept * pitch, pitch)
        if block.rows < block.padded:
            for j in range(width):
                memset(plain + j * pitch + block.rows, 0, (block.padded - block.rows) * sizeof(double))
        if self.scaling.mixing != NULL:
            self.transform(&block.spare, self.scaling.mixing, False, &block.tile)
            block.spare.columns = self.k

    cdef void transform(self, Tile* z, const double* matrix, bint upper, Tile* out) noexcept nogil:
        cdef int rows = z.rows, depth = z.columns, width = out.columns, pitch = z.pitch
        cdef double one = 1, zero = 0
        if depth <= NARROW:
            self.kernels.transform(z, matrix, upper, out)
        elif upper:
            memcpy(out.values, z.values, z.columns * z.pitch * sizeof(double))
            blas.dtrmm("R", "L", "T", "N", &rows, &width, &one, <double*>matrix, &width, out.values, &pitch)
        else:
            blas.dgemm("N", "T", &rows, &width, &depth, &one, z.values, &pitch, <double*>matrix, &width,
                       &zero, out.values, &pitch)

    cdef void multiply(self, Block* block, const double* theta, double* out) noexcept nogil:
        self.kernels.multiply(&block.tile, theta, out)

    cdef void correlate(self, Block* block, const double* r, double* sums) noexcept nogil:
        self.kernels.correlate(&block.tile, r, sums)

    cdef void gram(self, Block* block, const double* w, double* sums) noexcept nogil:
        self.kernels.gram(&block.tile, w, sums)

    cdef void rough_gram(self, Block* block, const double* w, double* sums) noexcept nogil:
        self.kernels.rough_gram(&block.tile, w, sums, block.spare.values)

    cdef void survey(self, Block* block, const double* w, double* squares, double* peaks) noexcept nogil:
        self.kernels.survey(&block.tile, w, squares, peaks)

    cdef void quadratic(self, Block* block, const double* form, double* out) noexcept nogil:
        self.transform(&block.tile, form, True, &block.spare)
        self.kernels.row_squares(&block.spare, out)

    cdef void moments(self, Block* block, const double* mixing, const double* w2, const double* w4,
                      double* second, double* fourth) noexcept nogil:
        self.transform(&block.tile, mixing, False, &block.spare)
        self.kernels.moments(&block.spare, w2, w4, second, fourth)

    def rows(self, Py_ssize_t start, Py_ssize_t stop):
        """Z[start:stop] as an array."""
        cdef Block block
        cdef Py_ssize_t first, j, count = min(stop, self.n) - start
        owner = []
        self.allocate(&block, owner)
        result = new_matrix(NULL, self.k, count)
        cdef double* out = borrow(result, self.k * count)
        for first in range(0, count, MAX_ROWS):
            self.load(&block, start + first, min(MAX_ROWS, count - first), False)
            for j in range(self.k):
                memcpy(out + j * count + first, block.tile.values + j * block.tile.pitch,
                       block.rows * sizeof(double))
        return result.T


cdef object check_columns(columns, Py_ssize_t available):
    if columns is None:
        return None
    columns = numpy.ascontiguousarray(columns, dtype=numpy.intp)
    cdef const Py_ssize_t* chosen = <Py_ssize_t*>np.PyArray_DATA(columns)
    cdef Py_ssize_t j
    for j in range(len(columns)):
        if not 0 <= chosen[j] < available:
            raise IndexError(f"there is no column {chosen[j]}")
    return columns


cdef int type_code(array) except -1:
    cdef np.ndarray X = array
    cdef Py_ssize_t size = np.PyArray_ITEMSIZE(X)
    cdef int doublings = (size > 1) + (size > 2) + (size > 4)
    if np.PyArray_NDIM(X) == 2 and np.PyArray_ISBEHAVED_RO(X):
        if np.PyArray_ISFLOAT(X) and (size == 8 or size == 4):
            return FLOAT64 if size == 8 else FLOAT32
        if np.PyArray_ISINTEGER(X):
            return (INT8 if np.PyArray_ISSIGNED(X) else UINT8) + doublings
        if np.PyArray_ISBOOL(X):
            return BOOLEAN
    raise TypeError("expected an aligned 2-D array of native real numbers")


cdef double nearest_to_mean(const double* values, Py_ssize_t count) noexcept nogil:
    """A centre that one wild value cannot drag away from the rest, whose digits would then be lost."""
    cdef Py_ssize_t i
    cdef double mean = 0, nearest = values[0], gap = INFINITY
    for i in range(count):
        mean += values[i]
    mean /= count
    for i in range(count):
        if fabs(values[i] - mean) < gap:
            nearest, gap = values[i], fabs(values[i] - mean)
    return nearest


cdef double farthest_from(double centre, const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef double spread = 0
    for i in range(count):
        spread = max(spread, fabs(values[i] - centre))
    return spread


cdef class DenseDesign(TiledDesign):
    """An array of any real type and strides, read in place. Without `scaling`, a few rows set one."""

    def __init__(self, np.ndarray X not None, bint intercept=True, columns=None, Scaling scaling=None):
        self.type = type_code(X)
        self.data = <const char*>np.PyArray_DATA(X)
        self.row_stride, self.column_stride = np.PyArray_STRIDE(X, 0), np.PyArray_STRIDE(X, 1)
        self.pack = pack_kernels(active_path())
        self.n = np.PyArray_DIM(X, 0)
        columns = check_columns(columns if scaling is None else scaling.columns, np.PyArray_DIM(X, 1))
        self.chosen = NULL if columns is None else <Py_ssize_t*>np.PyArray_DATA(columns)
        cdef Py_ssize_t slopes = np.PyArray_DIM(X, 1) if columns is None else len(columns)
        if scaling is None:
            scaling = self.sample_scaling(slopes, intercept, columns)
        elif scaling.slopes != slopes or scaling.columns is not columns:
            raise ValueError("the scaling belongs to other columns")
        self.adopt(X, scaling)
        self.row_major = self.row_stride != np.PyArray_ITEMSIZE(X)
        if self.row_major:
            self.light_rows = max(1, min(MAX_ROWS, LIGHT_BLOCK // self.k) // ROW_MULTIPLE) * ROW_MULTIPLE
        self.reads_in_place = self.can_read_in_place()
        if self.reads_in_place:
            self.pass_cost = 20 + 0.6 * self.k
            self.gram_cost += 0.5 * self.k

    cdef bint can_read_in_place(self) noexcept nogil:
        """Centring then follows the product, which keeps the digits only if the centres are small."""
        cdef Py_ssize_t j
        if self.type != FLOAT64 or self.chosen != NULL or self.scaling.mixing != NULL or self.n <= MAX_ROWS:
            return False
        if self.scaling.slopes < LEAST_ROWS or (self.row_major and self.column_stride != sizeof(double)):
            return False
        for j in range(self.scaling.slopes):
            if not fabs(self.scaling.centres[j]) * self.scaling.scales[j] < 30:
                return False
        return True

    cdef Tile in_place(self, Block* block) noexcept nogil:
        """The block's rows of X, or their transpose if X is row-major."""
        cdef double* first = <double*>(self.data + block.start * self.row_stride)
        cdef Py_ssize_t slopes = self.scaling.slopes, pitch = self.row_stride // 8
        if self.row_major:
            return Tile(first, slopes, block.rows, pitch, max(4, 768 // slopes) * pitch)
        return Tile(first, block.rows, slopes, self.column_stride // 8, block.rows)

    cdef void multiply(self, Block* block, const double* theta, double* out) noexcept nogil:
        if not block.unread:
            TiledDesign.multiply(self, block, theta, out)
            return
        cdef Tile x = self.in_place(block)
        cdef Py_ssize_t i, slopes = self.scaling.slopes
        cdef const double* scales = self.scaling.scales
        cdef const double* given = theta + self.scaling.intercept
        cdef double* coef = block.spare.values
        for i in range(slopes):
            coef[i] = given[i] * scales[i]
        cdef double constant = self.scaling.intercept * theta[0]
        constant -= self.kernels.dot(slopes, coef, self.scaling.centres)
        if self.row_major:
            for i in range(block.rows):
                out[i] = constant
            self.kernels.correlate(&x, coef, out)
        else:
            self.kernels.multiply(&x, coef, out)
            for i in range(block.rows):
                out[i] += constant

    cdef void correlate(self, Block* block, const double* r, double* sums) noexcept nogil:
        if not block.unread:
            TiledDesign.correlate(self, block, r, sums)
            return
        cdef Tile x = self.in_place(block)
        cdef Py_ssize_t i, slopes = self.scaling.slopes
        cdef const double* centres = self.scaling.centres
        cdef const double* scales = self.scaling.scales
        cdef double* products = block.spare.values
        cdef double total = self.kernels.sum(block.rows, r)
        if self.row_major:
            self.kernels.multiply(&x, r, products)
        else:
            memset(products, 0, slopes * sizeof(double))
            self.kernels.correlate(&x, r, products)
        if self.scaling.intercept:
            sums[0] += total
            sums += 1
        for i in range(slopes):
            sums[i] += (products[i] - centres[i] * total) * scales[i]

    cdef const char* column(self, Py_ssize_t j) noexcept nogil:
        return self.data + (j if self.chosen == NULL else self.chosen[j]) * self.column_stride

    cdef Scaling sample_scaling(self, Py_ssize_t slopes, bint intercept, columns):
        centre, scale = new_vector(NULL, slopes), new_vector(NULL, slopes)
        cdef double* centres = borrow(centre, slopes)
        cdef double* scales = borrow(scale, slopes)
        cdef double[SAMPLE] values
        cdef Py_ssize_t j, start, rows, count = min(self.n, SAMPLE)
        cdef Py_ssize_t stride = self.n // count * self.row_stride
        cdef double spread
        for j in range(slopes):
            self.pack.column(self.type, self.column(j), stride, count, 0, 1, values)
            centres[j] = nearest_to_mean(values, count) if intercept else 0
            spread = farthest_from(centres[j], values, count)
            # A rare dummy looks constant in the sample, so read on until it varies.
            start = 0
            while scale_for(centres[j], spread) == 0 and start < self.n:
                rows = min(SAMPLE, self.n - start)
                self.pack.column(self.type, self.column(j) + start * self.row_stride, self.row_stride, rows,
                                 0, 1, values)
                spread = farthest_from(centres[j], values, rows)
                start += rows
            scales[j] = scale_for(centres[j], spread)
        return Scaling(intercept, columns, centre, scale)

    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil:
        cdef Py_ssize_t j, skip = block.start * self.row_stride
        if self.chosen == NULL:
            self.pack.columns(self.type, self.data + skip, self.row_stride, self.column_stride, block.rows,
                              self.scaling.slopes, self.scaling.centres, self.scaling.scales, slopes, pitch)
            return
        for j in range(self.scaling.slopes):
            self.pack.column(self.type, self.column(j) + skip, self.row_stride, block.rows,
                             self.scaling.centres[j], self.scaling.scales[j], slopes + j * pitch)
