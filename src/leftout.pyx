"""Moments of the approximate leave-one-out predictors (Yadlowsky, Yun, McLean and D'Amour 2021)."""

from libc.math cimport INFINITY, fabs, sqrt

from mislogit._core.kernels cimport link_kernels
from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.simd cimport active_path

from mislogit._core.links import LINKS

cdef double FAR_OUT = 4.5  # in standard deviations

ctypedef struct Moments:
    double mean, spread, widest


cdef Moments clipped_moments(Py_ssize_t count, const double* values, const double* mass, double low,
                             double high, bint centred) noexcept nogil:
    cdef Py_ssize_t i
    cdef double gap, mean = 0, square = 0, widest = 0
    for i in range(count if centred else 0):
        mean += mass[i] * min(max(values[i], low), high)
    for i in range(count):
        gap = min(max(values[i], low), high) - mean
        square += mass[i] * gap * gap
        widest = max(widest, fabs(gap))
    return Moments(mean, sqrt(square), widest)


def left_out_moments(str link, eta, variance, y, weights, double total, double shrinkage, bint centred):
    """Their standard deviation, the mean that goes with it, their covariance with y, and the mean leverage.

    `variance` is that of one person's fitted predictor `eta`, and `total` the sum of `weights`. Without
    `centred`, moments are about zero. A few wild rows are not a strong signal, so they are pulled in, and
    the mean is that of `eta`, moved by as much. Normal values are almost never moved.
    """
    cdef Py_ssize_t i, n = len(eta), count = 0
    cdef int code = LINKS.index(link), event
    owner = new_vector(NULL, 8 * n)
    cdef double* outcomes = borrow(owner, 8 * n)
    cdef double* values = outcomes + 4 * n  # a row with counts has one for each outcome
    cdef double* mass = outcomes + 6 * n
    cdef const double* fitted = borrow(eta, n)
    cdef const double* noise = borrow(variance, n)
    cdef const double* share = borrow(y, n)
    cdef const double* weight = borrow(weights, n)
    cdef double response, part, score, own, leverage = 0, shift = 0, covariance = 0
    cdef double low = -INFINITY, high = INFINITY
    cdef Py_ssize_t first_event = 0
    cdef Moments moments
    with nogil:
        link_kernels(active_path()).outcomes(
            code, n, fitted, outcomes, outcomes + n, outcomes + 2 * n, outcomes + 3 * n)
        for event in range(2):
            first_event, response = count, 0.5 + shrinkage * (event - 0.5)
            for i in range(n):
                part = weight[i] * (share[i] if event else 1 - share[i]) / total
                if part > 0:
                    score = response * outcomes[i] - (1 - response) * outcomes[n + i]
                    own = noise[i] * (response * outcomes[2 * n + i] + (1 - response) * outcomes[3 * n + i])
                    values[count], mass[count] = fitted[i] - score * noise[i] / max(1 - own, 1e-8), part
                    leverage += part * own
                    shift += part * (fitted[i] - values[count])
                    count += 1
        moments = clipped_moments(count, values, mass, low, high, centred)
        for _ in range(50):
            if moments.widest <= 1.001 * FAR_OUT * moments.spread:
                break
            low, high = moments.mean - FAR_OUT * moments.spread, moments.mean + FAR_OUT * moments.spread
            moments = clipped_moments(count, values, mass, low, high, centred)
        for i in range(count):
            part = 0.5 if i >= first_event else -0.5
            covariance += part * mass[i] * (min(max(values[i], low), high) - moments.mean)
    return moments.spread, moments.mean + shift, covariance, leverage
