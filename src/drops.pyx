"""The log-likelihood at many moves of the linear predictor, for tests that are stepped together."""

from mislogit._core.kernels cimport LinkKernels, link_kernels
from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.simd cimport active_path

from mislogit._core.links import LINKS

cdef enum:
    BLOCK = 256


def drops(str link, eta, y, weight, loglik, score, float[:, ::1] moves):
    """For each row of `moves`, how far the log-likelihood at eta + move lies below its tangent at eta.

    `loglik` and `score` are the rows' terms at eta. Each move is overwritten by the change in the scores.
    At a maximum the tangent is flat. Taking it off anyway keeps the moves' rounding errors relative.
    """
    cdef Py_ssize_t i, test, block, start, rows, n = moves.shape[1]
    cdef int code = LINKS.index(link)
    cdef const LinkKernels* links = link_kernels(active_path())
    cdef const double* at = borrow(eta, n)
    cdef const double* shares = borrow(y, n)
    cdef const double* weights = borrow(weight, n)
    cdef const double* old_loglik = borrow(loglik, n)
    cdef const double* old_score = borrow(score, n)
    result = new_vector(NULL, moves.shape[0])
    cdef double* out = borrow(result, moves.shape[0])
    cdef double work[6][BLOCK]
    cdef double sums[BLOCK]
    cdef float* move
    with nogil:
        for test in range(moves.shape[0]):
            for i in range(BLOCK):
                sums[i] = 0
            for block in range((n + BLOCK - 1) // BLOCK):
                start = block * BLOCK
                rows, move = min(BLOCK, n - start), &moves[test, start]
                for i in range(rows):
                    work[0][i] = at[start + i] + move[i]
                links.terms(code, rows, work[0], shares + start, weights + start,
                            work[1], work[2], work[3], work[4], work[5])
                for i in range(rows):
                    sums[i] += old_loglik[start + i] - work[1][i] + old_score[start + i] * move[i]
                    move[i] = <float>(work[2][i] - old_score[start + i])
            out[test] = 0
            for i in range(BLOCK):
                out[test] += sums[i]
    return result
