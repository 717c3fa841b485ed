"""A scan's score test and linear filter, for the candidates that have no missing value.

Either needs only a candidate's square and its products with the null model's columns and residuals, so one
pass over a whole block of candidates gives them all.
"""

from libc.math cimport INFINITY, NAN, isfinite, sqrt
from libc.string cimport memset

from mislogit._core.candidate cimport COEF, DF, FIELDS, N_OBS, SE, STATISTIC, STATUS
from mislogit._core.dense cimport DenseDesign
from mislogit._core.kernels cimport MAX_ROWS, Tile
from mislogit._core.linalg cimport solve_transposed
from mislogit._core.memory cimport borrow, new_matrix, zeros
from mislogit._core.scan_design cimport Panel
from mislogit._core.settle cimport OK, UNSETTLED

cdef enum:
    BAND = 8  # candidates in a tile, which stays in the first cache beside the null model's columns
    TURNED = 32  # of a row-major block, the candidates that are read at a time
    PITCH = MAX_ROWS + 8

cdef double LEAST_RESIDUAL = 1e-4  # as a share of the square: with less, their difference loses digits


cdef bint holds(const double* values, Py_ssize_t count, double code) noexcept nogil:
    cdef Py_ssize_t i
    cdef double found = 0
    for i in range(count):
        found = 1 if values[i] == code else found
    return found != 0


cdef class Filter:
    """The sums of one block. `squares` is not finite for a candidate with a missing or infinite value."""

    cdef list owner
    cdef Panel panel
    cdef DenseDesign block
    cdef Py_ssize_t count, covariates
    cdef double code
    cdef double* centres
    cdef double* squares
    cdef double* peaks
    cdef double* products  # a row for each covariate, and then one for the residuals
    cdef double* weighted  # those columns, in one tile's rows
    cdef double* values

    def __init__(self, null, DenseDesign block not None, double code):
        self.owner, self.panel, self.block, self.code = [], Panel(null.tiles, null.n), block, code
        if block.n != null.n:
            raise ValueError("the block has other rows")
        self.count, self.covariates = block.scaling.slopes, self.panel.k - 1
        self.centres, self.squares = zeros(self.owner, self.count), zeros(self.owner, self.count)
        self.peaks, self.values = zeros(self.owner, self.count), zeros(self.owner, TURNED * PITCH)
        self.products = zeros(self.owner, self.panel.k * self.count)
        self.weighted = zeros(self.owner, self.covariates * PITCH)
        if null.intercept:  # deviations from the first row lose nothing to a large mean
            block.pack.columns(block.type, block.column(0), block.row_stride, block.column_stride, 1,
                               self.count, block.scaling.centres, block.scaling.scales, self.centres, 1)

    cdef void add_rows(self, Py_ssize_t start, const double* information, const double* score) noexcept nogil:
        cdef Tile z = self.panel.tile(start)
        cdef Py_ssize_t i, j, first = 0, width = TURNED if self.block.row_major else BAND
        cdef double* weighted
        cdef const double* column
        for j in range(z.columns):
            weighted, column = self.weighted + j * PITCH, z.values + j * z.pitch
            for i in range(z.rows):
                weighted[i] = information[i] * column[i]
        while first < self.count:
            self.add_tile(start, Tile(self.values, z.rows, min(width, self.count - first), PITCH, 0), first,
                          information, score)
            first += width

    cdef void add_tile(self, Py_ssize_t start, Tile x, Py_ssize_t first, const double* information,
                       const double* score) noexcept nogil:
        cdef Py_ssize_t j, complete = 0, rows = min(MAX_ROWS, self.block.n - start)
        cdef double* column
        for j in range(x.columns):
            complete += isfinite(self.squares[first + j]) != 0
        if not complete:
            return
        self.block.pack.columns(
            self.block.type, self.block.column(first) + start * self.block.row_stride, self.block.row_stride,
            self.block.column_stride, rows, x.columns, self.centres + first, self.block.scaling.scales,
            x.values, PITCH)
        for j in range(x.columns):
            column = x.values + j * PITCH
            memset(column + rows, 0, (x.rows - rows) * sizeof(double))
            if self.code == self.code and holds(column, rows, self.code - self.centres[first + j]):
                self.squares[first + j] = NAN
        cdef Tile band = x
        cdef Py_ssize_t last = first + x.columns
        while first < last:
            band.columns = min(BAND, last - first)
            self.panel.kernels.survey(&band, information, self.squares + first, self.peaks + first)
            for j in range(self.covariates + 1):
                self.panel.kernels.correlate(
                    &band, self.weighted + j * PITCH if j < self.covariates else score,
                    self.products + j * self.count + first)
            band.values, first = band.values + BAND * PITCH, first + BAND


def filter_complete(null, DenseDesign block not None, double code, bint linear):
    """As `Scanner.run`. A candidate that this cannot test is UNSETTLED."""
    cdef Filter sums = Filter(null, block, code)
    cdef Py_ssize_t i, j, count = sums.count, k = sums.covariates
    cdef const double* information = borrow(null.information, sums.panel.padded)
    cdef const double* score = borrow(null.score, sums.panel.padded)
    cdef const double* factor = borrow(null.factor, k * k)
    cdef double people = sums.panel.kernels.sum(block.n, borrow(null.weight, sums.panel.padded))
    cdef double total_information = sums.panel.kernels.sum(block.n, information)
    cdef double variance, slope, noise = 1, error = null.value
    cdef double* loadings = zeros(sums.owner, k)
    result = new_matrix(NULL, count, FIELDS)
    cdef double* row = borrow(result, count * FIELDS)
    with nogil:
        for i in range(sums.panel.blocks):
            sums.add_rows(i * MAX_ROWS, information + i * MAX_ROWS, score + i * MAX_ROWS)
        for j in range(count):
            for i in range(k):
                loadings[i] = sums.products[i * count + j]
            solve_transposed(factor, loadings, k)
            variance = sums.squares[j] - sums.panel.kernels.dot(k, loadings, loadings)
            slope = sums.products[k * count + j]
            row[COEF], row[N_OBS], row[DF] = slope / variance, people, people - k - 1 if linear else INFINITY
            if linear:
                noise = max(error - slope * row[COEF], 0) / row[DF]
            row[SE], row[STATISTIC] = sqrt(noise / variance), slope * row[COEF] / noise
            row[STATUS] = UNSETTLED
            # The second bound leaves to `Scanner` a spread that is rounding error, or near underflow.
            if variance > LEAST_RESIDUAL * sums.squares[j] and row[DF] > 0:
                if variance > (1e-200 + 1e-24 * sums.centres[j] ** 2) * total_information:
                    row[STATUS] = OK
            row += FIELDS
    return result
