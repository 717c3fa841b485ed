"""What the Newton driver maximises."""

from mislogit._core.linalg cimport mirror_upper
from mislogit._core.memory cimport borrow, new_matrix, new_vector


cdef class Objective:
    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        """Set `value`, `gradient` and `reach`, and `diagonal` or `curvature` as wanted."""
        return 0

    cdef void start(self, double* theta) noexcept nogil:
        """Write a starting point."""

    cdef bint rehearse(self, bint begin) noexcept nogil:
        """Switch to a cheap stand-in with a nearby maximum, or back. False if there is none."""
        return False

    def at(self, theta):
        """The value and the gradient."""
        cdef const double* point = borrow(theta, self.k)
        with nogil:
            self.evaluate(point, GRADIENT)
        return self.value, new_vector(self.gradient, self.k)

    def information(self, theta, bint expected=False):
        """Minus the Hessian, or its expectation."""
        cdef const double* point = borrow(theta, self.k)
        with nogil:
            self.evaluate(point, EXPECTED if expected else CURVATURE)
            mirror_upper(self.curvature, self.k)
        return new_matrix(self.curvature, self.k, self.k)
