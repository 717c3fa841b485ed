# What an evaluation gives beside the value and the gradient.
cdef enum Want:
    GRADIENT
    DIAGONAL  # of the expected information
    ROUGH  # a curvature that is never indefinite, to the few digits that steering needs
    EXPECTED  # the expected information
    CURVATURE  # minus the Hessian if the objective is `exact`, else something near it


cdef class Objective:
    cdef readonly Py_ssize_t k
    cdef readonly double value
    cdef double* gradient
    cdef double* diagonal
    cdef double* curvature  # upper triangle
    cdef double* reach  # the most that a unit of each coefficient moves a linear predictor
    cdef double curvature_cost  # with its factorisation, in gradients
    cdef double unit  # the least weight of a row
    cdef double pivot_floor  # the least pivot that leaves enough digits
    cdef int threads
    cdef bint exact, concave, lengthy

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil
    cdef void start(self, double* theta) noexcept nogil
    cdef bint rehearse(self, bint begin) noexcept nogil
