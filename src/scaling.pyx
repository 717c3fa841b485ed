"""The change from the user's columns to the solver's."""

import numpy as np

from libc.math cimport fabs, log

from mislogit._core.memory cimport borrow, new_matrix, new_vector


cdef double scale_for(double centre, double spread) noexcept nogil:
    """0 for a column that varies only by rounding, which then shows as the constant that it is."""
    return 1 / spread if spread > max(1e-15 * fabs(centre), 1e-300) else 0


cdef class Scaling:
    """The solver's design is Z = [1, (X[:, columns] - centre) * scale] @ basis.

    `columns` and `basis` may be None. `width` counts the user's coefficients and `k` the solver's.
    """

    def __init__(self, bint intercept, columns, centre, scale, basis=None):
        if columns is not None:
            # An unpickled array has a copy of its dtype, and a design knows its columns by identity.
            columns = np.ascontiguousarray(columns, dtype=np.intp)
        self.intercept, self.columns, self.basis = intercept, columns, basis
        self.centre, self.scale = centre, scale
        self.slopes = len(scale)
        self.width = self.slopes + intercept
        self.k = self.width if basis is None else basis.shape[1]
        self.centres, self.scales = borrow(centre, self.slopes), borrow(scale, self.slopes)
        self.mixing = borrow(basis, self.width * self.k)

    def __reduce__(self):
        return Scaling, (self.intercept, self.columns, self.centre, self.scale, self.basis)

    def with_basis(self, basis):
        return Scaling(self.intercept, self.columns, self.centre, self.scale, basis)

    def subset(self, kept, basis=None):
        """Only the user's coefficients at `kept`, which starts with the intercept if there is one."""
        slopes = np.asarray(kept, dtype=np.intp)[self.intercept:] - self.intercept
        columns = slopes if self.columns is None else self.columns[slopes]
        return Scaling(self.intercept, columns, self.centre[slopes], self.scale[slopes], basis)

    def to_user(self, theta):
        """The user's coefficients for a vector of the solver's, or for each column of a matrix."""
        if self.basis is not None:
            theta = self.basis @ theta
        cdef bint single = theta.ndim == 1
        cdef Py_ssize_t j, m, count = 1 if single else theta.shape[1]
        cdef const double* given = borrow(theta, self.width * count)
        result = new_vector(given, self.width) if single else new_matrix(given, self.width, count)
        cdef double* first = borrow(result, self.width * count)
        cdef double* row
        for j in range(self.slopes):
            row = first + (j + self.intercept) * count
            for m in range(count):
                row[m] *= self.scales[j]
            if self.intercept:
                for m in range(count):
                    first[m] -= self.centres[j] * row[m]
        return result

    def to_solver(self, coef):
        """The solver's coefficients for a vector of the user's."""
        slopes = coef[self.intercept:]
        theta = np.concatenate([coef[:self.intercept] + slopes @ self.centre, slopes / self.scale])
        return theta if self.basis is None else np.linalg.solve(self.basis, theta)

    def log_determinant(self):
        """Of the matrix that `to_user` applies."""
        cdef Py_ssize_t j
        cdef double total = 0 if self.basis is None else np.linalg.slogdet(self.basis)[1]
        for j in range(self.slopes):
            total += log(self.scales[j])
        return total
