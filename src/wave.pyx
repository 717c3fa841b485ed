"""Kubkowski and Mielniczuk's fourth response: the probit, with a wave between -1 and 1."""

from libc.math cimport M_PI, cos, fabs

from mislogit._core.kernels cimport PROBIT, link_kernels
from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.simd cimport active_path

cdef double REACH = 40  # the probit is 0 or 1 past this, and its kernel takes no infinity


def wave(bint continuous, indices):
    """For an array of any shape, or a number."""
    flat = indices.ravel()
    cdef Py_ssize_t i, n = len(flat)
    bounded, result = new_vector(NULL, n), new_vector(NULL, n)
    cdef const double* given = borrow(flat, n)
    cdef double* s = borrow(bounded, n)
    cdef double* q = borrow(result, n)
    with nogil:
        for i in range(n):
            s[i] = REACH if given[i] > REACH else -REACH if given[i] < -REACH else given[i]
        link_kernels(active_path()).probability(PROBIT, n, s, q)
        for i in range(n):
            if fabs(s[i]) <= 1:
                q[i] = 0.5 * ((q[i] if continuous else 1) + cos(4 * M_PI * s[i]) * q[i])
    return result if indices.ndim == 1 else result.reshape(indices.shape)[()]
