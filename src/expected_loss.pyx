"""How much a logistic curve expects its own boundary to misclassify."""

from libc.math cimport fabs, log

from mislogit._core.kernels cimport LOGIT, link_kernels, tile_kernels
from mislogit._core.memory cimport borrow
from mislogit._core.simd cimport active_path

cdef enum:
    BLOCK = 256


def expected_loss(double slope, scores, double threshold):
    """Under expit(logit(threshold) + slope * scores), in units in which a flat curve loses 1 for each row."""
    cdef Py_ssize_t i, block, rows, n = len(scores)
    cdef const double* score = borrow(scores, n)
    cdef double[BLOCK] eta, wrong, cost
    cdef double total = 0, level = log(threshold / (1 - threshold))
    cdef double[2] levels = [-level, level]
    cdef double[2] costs = [1 / (1 - threshold), 1 / threshold]
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            rows = min(BLOCK, n - block * BLOCK)
            for i in range(rows):
                eta[i], cost[i] = levels[score[i] < 0] - slope * fabs(score[i]), costs[score[i] < 0]
            link_kernels(active_path()).probability(LOGIT, rows, eta, wrong)
            total += tile_kernels(active_path()).dot(rows, cost, wrong)
            score += rows
    return total
