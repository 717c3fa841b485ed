"""An objective whose sums come from elsewhere, so that the one driver can fit data that it cannot see."""

from libc.string cimport memcpy

from mislogit._core cimport blas
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.linalg cimport NARROW, mirror_upper
from mislogit._core.memory cimport borrow, new_matrix, new_vector, zeros
from mislogit._core.objective cimport CURVATURE, EXPECTED, GRADIENT, Objective, Want


cdef class Delegated(Objective):
    """`compute(theta, want)` gives the value, the gradient, the curvature and the reach.

    `want` is "gradient", "expected" or "observed". A pass over such data costs far more than the curvature
    adds to it, so the driver asks for that at every step.
    """

    cdef readonly object compute
    cdef object origin
    cdef const double* origin_values
    cdef list owner

    def __init__(self, compute, start, double unit, double pivot_floor, bint exact, bint concave):
        cdef Py_ssize_t k = len(start)
        self.origin, self.origin_values = start, borrow(start, k)
        self.compute, self.k, self.owner = compute, k, []
        self.gradient = zeros(self.owner, (k + 2) * k)
        self.reach = self.gradient + k
        self.curvature = self.reach + k
        self.unit, self.pivot_floor, self.exact, self.concave = unit, pivot_floor, exact, concave
        self.curvature_cost, self.threads = 0.5, 1
        if k > NARROW:
            blas.load()

    cdef void start(self, double* theta) noexcept nogil:
        memcpy(theta, self.origin_values, self.k * sizeof(double))

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        cdef Py_ssize_t k = self.k
        with gil:
            name = "gradient" if want == GRADIENT else "observed" if want == CURVATURE else "expected"
            self.value, gradient, curvature, reach = self.compute(new_vector(theta, k), name)
            memcpy(self.gradient, borrow(gradient, k), k * sizeof(double))
            memcpy(self.reach, borrow(reach, k), k * sizeof(double))
            memcpy(self.curvature, borrow(curvature, k * k), k * k * sizeof(double))
        return 0


def evaluate(Likelihood likelihood not None, theta, bint observed):
    """One part's share of what a `Delegated` needs."""
    cdef Py_ssize_t k = likelihood.k
    cdef const double* point = borrow(theta, k)
    with nogil:
        likelihood.evaluate(point, CURVATURE if observed else EXPECTED)
        mirror_upper(likelihood.curvature, k)
    return (likelihood.value, new_vector(likelihood.gradient, k), new_matrix(likelihood.curvature, k, k),
            new_vector(likelihood.reach, k))
