"""The links' row kernels, on whole arrays."""

from mislogit._core.kernels cimport link_kernels
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.simd cimport active_path

LINKS = ("logit", "probit", "cloglog", "cauchit")


def probability(str link, eta, result=None):
    """The probability of an event at each linear predictor. `result` is another vector to write them in."""
    cdef Py_ssize_t n = len(eta)
    cdef int code = LINKS.index(link)
    if result is None:
        result = new_vector(NULL, n)
    cdef const double* given = borrow(eta, n)
    cdef double* out = borrow(result, n)
    with nogil:
        link_kernels(active_path()).probability(code, n, given, out)
    return result


def terms(str link, eta, y, weight):
    """Five rows: log-likelihood, score, observed and expected information, and skew (see links.h)."""
    cdef Py_ssize_t n = len(eta)
    cdef int code = LINKS.index(link)
    result = new_matrix(NULL, 5, n)
    cdef double* out = borrow(result, 5 * n)
    link_kernels(active_path()).terms(code, n, borrow(eta, n), borrow(y, n), borrow(weight, n),
                                      out, out + n, out + 2 * n, out + 3 * n, out + 4 * n)
    return result


def outcomes(str link, eta):
    """Four rows: one person's absolute score for an event and for none, then the observed information."""
    cdef Py_ssize_t n = len(eta)
    cdef int code = LINKS.index(link)
    result = new_matrix(NULL, 4, n)
    cdef double* out = borrow(result, 4 * n)
    link_kernels(active_path()).outcomes(code, n, borrow(eta, n), out, out + n, out + 2 * n, out + 3 * n)
    return result
