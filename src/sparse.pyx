"""Designs over a SciPy sparse matrix."""

import numpy

cimport numpy as np
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from mislogit._core.dense cimport TiledDesign, check_columns
from mislogit._core.design cimport Block, Design
from mislogit._core.kernels cimport MAX_ROWS, MOMENT_COLUMNS
from mislogit._core.linalg cimport times_own_transpose
from mislogit._core.memory cimport borrow, zeros
from mislogit._core.scaling cimport Scaling, scale_for

np.import_array()

cdef double DENSE_FROM = 0.2  # the share of stored entries past which tiles are faster


cdef class Entries:
    """The chosen columns of a canonical CSR matrix with 32- or 64-bit indices."""

    cdef object X, columns, arrays
    cdef const void* starts
    cdef const void* indices
    cdef const double* values
    cdef const int* slots  # each column's place among those chosen, or -1
    cdef bint long_indices
    cdef Py_ssize_t n, slopes

    def __init__(self, X, columns):
        self.X, self.n = X, X.shape[0]
        self.columns = check_columns(columns, X.shape[1])
        self.slopes = X.shape[1] if columns is None else len(columns)
        slots = numpy.full(X.shape[1], -1, dtype=numpy.intc)
        slots[slice(None) if columns is None else self.columns] = numpy.arange(self.slopes)
        kind = numpy.int32 if X.indices.itemsize == X.indptr.itemsize == 4 else numpy.int64
        starts, indices = numpy.ascontiguousarray(X.indptr, kind), numpy.ascontiguousarray(X.indices, kind)
        values = numpy.ascontiguousarray(X.data)
        self.arrays = starts, indices, values, slots
        self.long_indices = kind is numpy.int64
        self.starts, self.indices = np.PyArray_DATA(starts), np.PyArray_DATA(indices)
        self.values, self.slots = borrow(values, len(indices)), <int*>np.PyArray_DATA(slots)

    cdef inline Py_ssize_t start(self, Py_ssize_t row) noexcept nogil:
        return (<int64_t*>self.starts)[row] if self.long_indices else (<int32_t*>self.starts)[row]

    cdef inline int slot(self, Py_ssize_t at) noexcept nogil:
        return self.slots[(<int64_t*>self.indices)[at] if self.long_indices else (<int32_t*>self.indices)[at]]

    cdef Scaling measure(self, bint intercept):
        """Only a column without zeros is centred: no other can have a mean that swamps its spread."""
        owner = []
        cdef Py_ssize_t at, j
        cdef double* tallies = zeros(owner, 3 * self.slopes)  # a count, a least and a greatest value each
        cdef double* tally
        with nogil:
            for at in range(self.start(self.n)):
                j = self.slot(at)
                if j >= 0:
                    tally = tallies + 3 * j
                    tally[1] = min(tally[1], self.values[at]) if tally[0] else self.values[at]
                    tally[2] = max(tally[2], self.values[at]) if tally[0] else self.values[at]
                    tally[0] += 1
        centre, scale = numpy.zeros(self.slopes), numpy.ones(self.slopes)
        cdef double* centres = borrow(centre, self.slopes)
        cdef double* scales = borrow(scale, self.slopes)
        for j in range(self.slopes):
            tally = tallies + 3 * j
            if intercept and tally[0] == self.n:
                centres[j] = min(max(0.0, tally[1]), tally[2])
            scales[j] = scale_for(centres[j], max(fabs(tally[1] - centres[j]), fabs(tally[2] - centres[j])))
        return Scaling(intercept, self.columns, centre, scale)

    cdef bint centres_only_full_columns(self, Scaling scaling) except -1:
        """False when the scaling came from other rows, and centring would fill in zeros of these."""
        centred = numpy.flatnonzero(scaling.centre)
        if not len(centred):
            return True
        counts = numpy.bincount(self.X.indices, minlength=self.X.shape[1])
        return (counts[centred if self.columns is None else self.columns[centred]] == self.n).all()


def sparse_design(X, bint intercept=True, columns=None, Scaling scaling=None):
    """The design of a canonical CSR or CSC matrix of float64."""
    cdef Entries entries = Entries(X.tocsr(), columns if scaling is None else scaling.columns)
    cdef bint stays_sparse = X.nnz <= DENSE_FROM * X.shape[0] * X.shape[1]
    if scaling is None:
        scaling = entries.measure(intercept)
    elif scaling.slopes != entries.slopes:
        raise ValueError("the scaling belongs to other columns")
    else:
        stays_sparse = stays_sparse and scaling.basis is None and entries.centres_only_full_columns(scaling)
    return (SparseDesign if stays_sparse else ScatteredDesign)(entries, scaling)


cdef class ScatteredDesign(TiledDesign):
    """A sparse matrix whose Z is not sparse, spread out one tile at a time."""

    cdef Entries entries

    def __init__(self, Entries entries, Scaling scaling):
        self.entries = entries
        self.adopt(entries.X, scaling)

    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil:
        cdef Py_ssize_t i, j, at, first, last, width = self.scaling.slopes
        cdef const double* values = self.entries.values
        cdef const double* centres = self.scaling.centres
        cdef const double* scales = self.scaling.scales
        for j in range(width):
            for i in range(block.rows):
                slopes[j * pitch + i] = -centres[j] * scales[j]
        for i in range(block.rows):
            first, last = self.entries.start(block.start + i), self.entries.start(block.start + i + 1)
            if last - first == width and self.entries.columns is None:  # a full row needs no indices
                for j in range(width):
                    slopes[j * pitch + i] = (values[first + j] - centres[j]) * scales[j]
                continue
            for at in range(first, last):
                j = self.entries.slot(at)
                if j >= 0:
                    slopes[j * pitch + i] = (values[at] - centres[j]) * scales[j]


cdef inline Py_ssize_t mixing_pitch(Py_ssize_t k) noexcept nogil:
    return (k + MOMENT_COLUMNS - 1) // MOMENT_COLUMNS * MOMENT_COLUMNS + 8


cdef class SparseDesign(Design):
    """Blocks stay compressed by rows, with the intercept stored and the indices ascending."""

    cdef Entries entries
    cdef Py_ssize_t capacity

    def __init__(self, Entries entries, Scaling scaling):
        self.entries, self.is_sparse = entries, True
        self.adopt(entries.X, scaling)
        cdef Py_ssize_t i, longest = 0
        for i in range(self.n):
            longest = max(longest, entries.start(i + 1) - entries.start(i))
        self.capacity = MAX_ROWS * (min(longest, scaling.slopes) + 1)
        cdef double density = entries.start(self.n) / max(1.0, self.n * <double>entries.X.shape[1])
        cdef double stored = 1 + density * self.k
        self.pass_cost, self.gram_cost = 20 + 6 * stored, 1.5 * stored * stored

    cdef int allocate(self, Block* block, list owner) except -1:
        block.values = zeros(owner, self.capacity)
        block.indices = <int*>zeros(owner, self.capacity // 2)
        block.starts = <int*>zeros(owner, MAX_ROWS)
        block.rows = 0
        return 0

    cdef void read(self, Block* block) noexcept nogil:
        cdef Py_ssize_t i, at, j
        cdef int place, count = 0, first = self.scaling.intercept
        cdef const double* centres = self.scaling.centres
        cdef const double* scales = self.scaling.scales
        cdef int* indices = block.indices
        cdef double* values = block.values
        for i in range(block.rows):
            if first:
                indices[count], values[count] = 0, 1
                count += 1
            for at in range(self.entries.start(block.start + i), self.entries.start(block.start + i + 1)):
                j = self.entries.slot(at)
                if j < 0:
                    continue
                # The chosen columns may come in any order.
                place = count
                while place > block.starts[i] and indices[place - 1] > j + first:
                    indices[place], values[place] = indices[place - 1], values[place - 1]
                    place -= 1
                indices[place], values[place] = j + first, (self.entries.values[at] - centres[j]) * scales[j]
                count += 1
            block.starts[i + 1] = count

    cdef void multiply(self, Block* block, const double* theta, double* out) noexcept nogil:
        cdef int i, at
        cdef double total
        for i in range(block.rows):
            total = 0
            for at in range(block.starts[i], block.starts[i + 1]):
                total += block.values[at] * theta[block.indices[at]]
            out[i] = total

    cdef void correlate(self, Block* block, const double* r, double* sums) noexcept nogil:
        cdef int i, at
        cdef double factor
        for i in range(block.rows):
            factor = r[i]
            for at in range(block.starts[i], block.starts[i + 1]):
                sums[block.indices[at]] += block.values[at] * factor

    cdef void gram(self, Block* block, const double* w, double* sums) noexcept nogil:
        cdef int i, at, other, end
        cdef double factor
        cdef double* row
        for i in range(block.rows):
            end = block.starts[i + 1]
            for at in range(block.starts[i], end):
                factor, row = w[i] * block.values[at], sums + block.indices[at] * self.k
                for other in range(at, end):
                    row[block.indices[other]] += factor * block.values[other]

    cdef void survey(self, Block* block, const double* w, double* squares, double* peaks) noexcept nogil:
        cdef int i, at, j
        cdef double value
        for i in range(block.rows):
            for at in range(block.starts[i], block.starts[i + 1]):
                j, value = block.indices[at], block.values[at]
                squares[j] += w[i] * value * value
                if fabs(value) > peaks[j]:
                    peaks[j] = fabs(value)

    cdef void prepare_form(self, double* root) noexcept nogil:
        times_own_transpose(root, self.k)

    cdef void quadratic(self, Block* block, const double* form, double* out) noexcept nogil:
        cdef int i, at, other, end
        cdef double total, half
        cdef const double* row
        memset(out, 0, block.padded * sizeof(double))
        for i in range(block.rows):
            total, end = 0, block.starts[i + 1]
            for at in range(block.starts[i], end):
                row = form + block.indices[at] * self.k
                half = 0.5 * block.values[at] * row[block.indices[at]]
                for other in range(at + 1, end):
                    half += block.values[other] * row[block.indices[other]]
                total += block.values[at] * half
            out[i] = 2 * total

    cdef object prepare_mixing(self, matrix):
        return numpy.pad(matrix, ((0, 0), (0, mixing_pitch(self.k) - self.k)))

    cdef void moments(self, Block* block, const double* mixing, const double* w2, const double* w4,
                      double* second, double* fourth) noexcept nogil:
        cdef Py_ssize_t j = 0
        while j < self.k:
            self.kernels.sparse_moments(block.rows, block.starts, block.indices, block.values, mixing + j,
                                        mixing_pitch(self.k), w2, w4, second + j, fourth + j)
            j += MOMENT_COLUMNS

    def rows(self, Py_ssize_t start, Py_ssize_t stop):
        """Z[start:stop] as a CSR array."""
        cdef Block block
        cdef Py_ssize_t first, i, stored, filled = 0, count = min(stop, self.n) - start
        owner = []
        self.allocate(&block, owner)
        most = self.entries.start(start + count) - self.entries.start(start) + count
        values, indices = numpy.empty(most), numpy.empty(most, numpy.intc)
        starts = numpy.zeros(count + 1, numpy.intp)
        for first in range(0, count, MAX_ROWS):
            self.load(&block, start + first, min(MAX_ROWS, count - first), False)
            stored = block.starts[block.rows]
            memcpy(borrow(values, most) + filled, block.values, stored * sizeof(double))
            memcpy(<int*>np.PyArray_DATA(indices) + filled, block.indices, stored * sizeof(int))
            for i in range(1, block.rows + 1):
                (<Py_ssize_t*>np.PyArray_DATA(starts))[first + i] = filled + block.starts[i]
            filled += stored
        from scipy.sparse import csr_array
        return csr_array((values[:filled], indices[:filled], starts), shape=(count, self.k))
