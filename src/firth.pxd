from mislogit._core.likelihood cimport Likelihood
from mislogit._core.objective cimport Objective
from mislogit._core.sweep cimport Worker


cdef class Firth(Objective):
    cdef readonly Likelihood likelihood
    cdef list owner
    cdef double* factor  # of the Fisher information at the last evaluation
    cdef double* form
    cdef double* score
    cdef double pivot
    cdef bint augment

    cdef void visit(self, Worker* worker) noexcept nogil
