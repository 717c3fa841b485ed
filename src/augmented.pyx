"""FLAC's objective: the data, and pseudo-data on the same design that have an intercept of their own."""

from libc.string cimport memcpy

from mislogit._core.likelihood cimport Likelihood
from mislogit._core.memory cimport borrow, zeros
from mislogit._core.objective cimport DIAGONAL, ROUGH, Objective, Want


cdef class Augmented(Objective):
    """The last coefficient is added to the pseudo-data's predictor. Z[:, 0] must be constant."""

    cdef Likelihood data, pseudo
    cdef list owner
    cdef double* shifted
    cdef double lever  # the first coefficient's change for a unit of the predictor

    def __init__(self, Likelihood data not None, Likelihood pseudo not None):
        cdef Py_ssize_t k = data.k + 1
        basis = data.design.scaling.basis
        self.data, self.pseudo, self.k, self.owner = data, pseudo, k, []
        self.lever = 1 if basis is None else 1 / borrow(basis, basis.size)[0]
        self.shifted = zeros(self.owner, (k + 4) * k)
        self.gradient = self.shifted + k
        self.diagonal = self.gradient + k
        self.reach = self.diagonal + k
        self.curvature = self.reach + k
        self.exact, self.concave, self.lengthy = True, True, data.lengthy
        self.curvature_cost, self.pivot_floor = data.curvature_cost, data.pivot_floor
        self.unit, self.threads = min(data.unit, pseudo.unit), data.threads

    cdef void start(self, double* theta) noexcept nogil:
        self.data.start(theta)
        theta[self.k - 1] = 0

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        cdef Py_ssize_t i, j, last = self.k - 1
        cdef double* row
        memcpy(self.shifted, theta, last * sizeof(double))
        self.shifted[0] += self.lever * theta[last]
        self.data.evaluate(theta, want)
        self.pseudo.evaluate(self.shifted, want)
        self.value = self.data.value + self.pseudo.value
        for j in range(last):
            self.gradient[j] = self.data.gradient[j] + self.pseudo.gradient[j]
            self.reach[j] = self.data.reach[j]
        self.gradient[last], self.reach[last] = self.lever * self.pseudo.gradient[0], 1
        if want == DIAGONAL:
            for j in range(last):
                self.diagonal[j] = self.data.diagonal[j] + self.pseudo.diagonal[j]
            self.diagonal[last] = self.lever * self.lever * self.pseudo.diagonal[0]
        if want >= ROUGH:
            for i in range(last):
                row = self.curvature + i * self.k
                for j in range(i, last):
                    row[j] = self.data.curvature[i * last + j] + self.pseudo.curvature[i * last + j]
                row[last] = self.lever * self.pseudo.curvature[i]
            self.curvature[self.k * self.k - 1] = self.lever * self.curvature[last]
        return 0
