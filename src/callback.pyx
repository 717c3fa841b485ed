"""A concave objective written in Python, for small problems that are not sums over rows."""

from libc.string cimport memcpy

from mislogit._core.memory cimport borrow, new_vector, zeros
from mislogit._core.objective cimport Objective, Want


cdef class Callback(Objective):
    """`function(theta)` returns the value, the gradient and minus the Hessian. theta should be near 1."""

    cdef object function
    cdef list owner

    def __init__(self, function, Py_ssize_t k):
        cdef Py_ssize_t j
        self.function, self.k, self.owner = function, k, []
        self.gradient = zeros(self.owner, k * (k + 2))
        self.reach, self.curvature = self.gradient + k, self.gradient + 2 * k
        for j in range(k):
            self.reach[j] = 1
        self.exact = self.concave = True
        self.threads, self.unit = 1, 1e-300

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        with gil:
            self.value, gradient, curvature = self.function(new_vector(theta, self.k))
            memcpy(self.gradient, borrow(gradient, self.k), self.k * sizeof(double))
            memcpy(self.curvature, borrow(curvature, self.k * self.k), self.k * self.k * sizeof(double))
        return 0
