"""From a gradient to a step.

With a fresh Cholesky factor U of the curvature the step is Newton's. While U is kept, L-BFGS corrects it
from the gradients seen since. Both work in the coordinates that U whitens, where holding linear combinations
of the coefficients fixed is an orthogonal projection.
"""

from libc.math cimport sqrt
from libc.string cimport memcpy

from mislogit._core.kernels cimport tile_kernels
from mislogit._core.linalg cimport cholesky, solve_transposed, solve_upper
from mislogit._core.memory cimport zeros
from mislogit._core.simd cimport active_path

cdef enum:
    PAIRS = 32


cdef class Steering:
    def __init__(self, Py_ssize_t k):
        self.k, self.owner, self.kernels = k, [], tile_kernels(active_path())
        self.factor = zeros(self.owner, k * k + (2 * PAIRS + 2) * k + 2 * PAIRS)
        self.slope = self.factor + k * k
        self.direction = self.slope + k
        self.moves = self.direction + k
        self.changes = self.moves + PAIRS * k
        self.curvatures = self.changes + PAIRS * k
        self.loadings = self.curvatures + PAIRS

    cdef int constrain(self, const double* rows, Py_ssize_t count) except -1:
        """Steps will be orthogonal to these rows. A factor must be given afresh."""
        if count > self.room:
            self.room = max(count, min(2 * self.room, self.k))
            self.constraints = zeros(self.owner, 2 * self.room * self.k)
            self.normals = self.constraints + self.room * self.k
        if count:
            memcpy(self.constraints, rows, count * self.k * sizeof(double))
        self.n_constraints, self.ready = count, False
        return 0

    cdef double use_matrix(self, const double* curvature, double ridge, int threads) noexcept nogil:
        """Returns the least pivot, which is 0 on failure."""
        cdef double pivot = cholesky(curvature, self.factor, self.k, ridge, threads)
        self.ready, self.is_diagonal = pivot > 0, False
        if self.ready:
            self.restart()
        return pivot

    cdef void use_factor(self, const double* factor) noexcept nogil:
        memcpy(self.factor, factor, self.k * self.k * sizeof(double))
        self.ready, self.is_diagonal = True, False
        self.restart()

    cdef void use_diagonal(self, const double* diagonal) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.k):
            self.factor[j] = sqrt(diagonal[j]) if diagonal[j] > 0 else 1
        self.ready = self.is_diagonal = True
        self.restart()

    cdef void restart(self) noexcept nogil:
        cdef Py_ssize_t row, j, k = self.k
        cdef double* normal
        cdef double length
        self.n_pairs = 0
        for row in range(self.n_constraints):
            normal = self.normals + row * k
            memcpy(normal, self.constraints + row * k, k * sizeof(double))
            self.whiten(normal)
            # Gram-Schmidt needs its second pass when constraints are nearly parallel.
            self.remove_normals(normal, row)
            self.remove_normals(normal, row)
            length = sqrt(self.kernels.dot(k, normal, normal))
            for j in range(k):
                normal[j] /= length

    cdef void whiten(self, double* x) noexcept nogil:
        cdef Py_ssize_t j
        if not self.is_diagonal:
            solve_transposed(self.factor, x, self.k)
            return
        for j in range(self.k):
            x[j] /= self.factor[j]

    cdef void unwhiten(self, double* x) noexcept nogil:
        if self.is_diagonal:
            self.whiten(x)
        else:
            solve_upper(self.factor, x, self.k)

    cdef void remove_normals(self, double* x, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t row, k = self.k
        for row in range(count):
            self.kernels.add(k, -self.kernels.dot(k, x, self.normals + row * k), self.normals + row * k, x)

    cdef void remember(self, const double* slope, double taken) noexcept nogil:
        cdef Py_ssize_t j, k = self.k, slot = self.n_pairs % PAIRS
        cdef double along = self.kernels.dot(k, self.direction, self.slope)
        cdef double bend = along - self.kernels.dot(k, self.direction, slope)
        if not bend > 1e-6 * along:
            return
        for j in range(k):
            self.moves[slot * k + j] = taken * self.direction[j]
            self.changes[slot * k + j] = self.slope[j] - slope[j]
        self.curvatures[slot] = taken * bend
        self.n_pairs += 1

    cdef double propose(self, const double* gradient, double taken, double* step) noexcept nogil:
        """Write a step, and return the gain that it should bring.

        `taken` is the share of the last step that led to this gradient: 0 if none did, or U is new.
        """
        cdef Py_ssize_t j, pair, slot, k = self.k
        cdef double* direction = self.direction
        cdef double factor
        memcpy(step, gradient, k * sizeof(double))
        self.whiten(step)
        self.remove_normals(step, self.n_constraints)
        if taken:
            self.remember(step, taken)
        memcpy(self.slope, step, k * sizeof(double))
        memcpy(direction, step, k * sizeof(double))

        cdef Py_ssize_t oldest = max(0, self.n_pairs - PAIRS)
        for pair in range(self.n_pairs - 1, oldest - 1, -1):
            slot = pair % PAIRS
            factor = self.kernels.dot(k, self.moves + slot * k, direction)
            self.loadings[slot] = factor / self.curvatures[slot]
            self.kernels.add(k, -self.loadings[slot], self.changes + slot * k, direction)
        if self.n_pairs:
            slot = (self.n_pairs - 1) % PAIRS
            factor = self.kernels.dot(k, self.changes + slot * k, self.changes + slot * k)
            factor = self.curvatures[slot] / factor
            for j in range(k):
                direction[j] *= factor
        for pair in range(oldest, self.n_pairs):
            slot = pair % PAIRS
            factor = self.kernels.dot(k, self.changes + slot * k, direction) / self.curvatures[slot]
            self.kernels.add(k, self.loadings[slot] - factor, self.moves + slot * k, direction)

        self.remove_normals(direction, self.n_constraints)
        memcpy(step, direction, k * sizeof(double))
        self.unwhiten(step)
        return 0.5 * self.kernels.dot(k, self.slope, direction)
