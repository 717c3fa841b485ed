"""The design of a scan: covariates that all threads share, and one candidate after them."""

import numpy

from libc.string cimport memcpy, memset

from mislogit._core.design cimport Block
from mislogit._core.kernels cimport LOGIT, MAX_ROWS, ROW_MULTIPLE, TileKernels
from mislogit._core.memory cimport borrow, zeros
from mislogit._core.objective cimport Want
from mislogit._core.scaling cimport Scaling

cdef enum:
    PITCH = MAX_ROWS + 8  # so that a tile's columns do not share cache sets

TILE_ROWS, TILE_PITCH = MAX_ROWS, PITCH


cdef class Panel(TiledDesign):
    """`tiles` has shape (blocks, covariates, TILE_PITCH), with zeros past the last row. For one thread."""

    def __init__(self, tiles, Py_ssize_t n):
        cdef Py_ssize_t k = tiles.shape[1] + 1
        self.blocks = (n + MAX_ROWS - 1) // MAX_ROWS
        self.covariates = borrow(tiles, self.blocks * (k - 1) * PITCH)
        self.adopt(tiles, Scaling(False, None, numpy.zeros(k), numpy.ones(k)))
        self.n, self.padded = n, (n + ROW_MULTIPLE - 1) // ROW_MULTIPLE * ROW_MULTIPLE

    cdef Tile tile(self, Py_ssize_t start) noexcept nogil:
        """The covariates of the block that begins at this row."""
        cdef Py_ssize_t size = (self.k - 1) * PITCH
        return Tile(<double*>self.covariates + start // MAX_ROWS * size, min(MAX_ROWS, self.padded - start),
                    self.k - 1, PITCH, size)

    cdef void fill(self, Block* block, double* slopes, Py_ssize_t pitch) noexcept nogil:
        cdef Tile shared = self.tile(block.start)
        cdef Py_ssize_t j
        for j in range(shared.columns):
            memcpy(slopes + j * pitch, shared.values + j * PITCH, block.rows * sizeof(double))
        memcpy(slopes + shared.columns * pitch, self.candidate + block.start, block.rows * sizeof(double))


cdef class Bordered(Objective):
    """A panel's exact logit likelihood and gradient, at a cost linear in the number of covariates.

    Only the curvature's last column is computed; the caller fills in the covariates' part. The likelihood's
    response, weights and offset must all be there, padded with zeros.
    """

    def __init__(self, Likelihood likelihood not None):
        cdef Py_ssize_t k = likelihood.k
        self.likelihood, self.panel, self.k = likelihood, likelihood.design, k
        self.buffers = zeros(likelihood.owner, 6 * PITCH + (k + 2) * k)
        self.gradient = self.buffers + 6 * PITCH
        self.border = self.gradient + k
        self.curvature = self.border + k
        self.reach, self.unit, self.threads = likelihood.reach, likelihood.unit, 1
        self.exact = self.concave = True
        self.curvature_cost = 0.1

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        cdef const TileKernels* kernels = self.panel.kernels
        cdef Py_ssize_t i, block, start, last = self.k - 1
        cdef double* eta = self.buffers
        cdef double* loglik = eta + PITCH
        cdef double* score = loglik + PITCH
        cdef double* information = score + PITCH
        cdef const double* candidate
        cdef Tile z
        self.value = 0
        memset(self.gradient, 0, 2 * self.k * sizeof(double))
        for block in range(self.panel.blocks):
            start = block * MAX_ROWS
            z, candidate = self.panel.tile(start), self.panel.candidate + start
            kernels.multiply(&z, theta, eta)
            kernels.add(z.rows, 1, self.likelihood.offset + start, eta)
            kernels.add(z.rows, theta[last], candidate, eta)
            self.likelihood.links.terms(
                LOGIT, z.rows, eta, self.likelihood.y + start, self.likelihood.weight + start,
                loglik, score, information, information + PITCH, information + 2 * PITCH)
            self.value += kernels.sum(z.rows, loglik)
            kernels.correlate(&z, score, self.gradient)
            self.gradient[last] += kernels.dot(z.rows, score, candidate)
            for i in range(z.rows):
                information[i] *= candidate[i]
            kernels.correlate(&z, information, self.border)
            self.border[last] += kernels.dot(z.rows, information, candidate)
        for i in range(self.k):
            self.curvature[i * self.k + last] = self.border[i]
        return 0
