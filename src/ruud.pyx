"""Ruud's two equations: for the intercept, and for the slope of a standardised index Z."""

import numpy as np

from libc.math cimport fabs, log, sqrt

from mislogit._core.dense cimport DenseDesign
from mislogit._core.kernels cimport TileKernels, tile_kernels
from mislogit._core.likelihood cimport Likelihood
from mislogit._core.linalg cimport solve_transposed, solve_upper
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.newton cimport CONVERGED, Newton
from mislogit._core.objective cimport Objective
from mislogit._core.scaling cimport Scaling
from mislogit._core.simd cimport active_path

cdef int MAX_SOLVES = 30
cdef double ROUNDING = 3.6e-15
cdef Scaling UNSCALED = Scaling(True, None, np.zeros(1), np.ones(1))


def locate(beta, mean, root):
    """The centre and the scale of the index beta[0] + x @ beta[1:], where x = mean + Z @ root."""
    cdef Py_ssize_t j, width = len(mean)
    cdef const double* slopes = borrow(beta, width + 1) + 1
    cdef const double* upper = borrow(root, width * width)
    cdef const TileKernels* kernels = tile_kernels(active_path())
    cdef double squares = 0
    for j in range(width):
        squares += kernels.dot(width - j, upper + j * width + j, slopes + j) ** 2
    return slopes[-1] + kernels.dot(width, borrow(mean, width), slopes), sqrt(squares)


cpdef Newton maximise(Objective objective, start, double events):
    """The driver at the top of an expected log-likelihood with this rate of events, or None.

    It stops on the gain left, since nodes far in a tail make every step look long.
    """
    cdef Newton newton = Newton(objective, 1e-13, 200)
    # The second term is what rounding leaves when 1 - q is tiny.
    newton.gain_tol = max(1e-17 * min(events, 1 - events), 1e-30 * events * events / (1 - events))
    newton.certify = newton.watch = False
    return newton if newton.run(start) == CONVERGED else None


cdef Newton settle(panels, double correlation, double linear_slope):
    """Solve, and refine the panels, until they resolve the curve that they lead to."""
    cdef Py_ssize_t i
    cdef double events = panels.events
    cdef double* y
    cdef Newton newton
    # Kubkowski and Mielniczuk's start, with a covariance in place of E q', which misses jumps.
    cdef double[2] start = [log(events / (1 - events)), min(max(linear_slope / events / (1 - events), -3), 3)]
    theta = new_vector(start, 2)
    for _ in range(MAX_SOLVES):
        nodes, weights, q = panels.rule()
        # The equations see only E Y and E ZY. With omitted predictors, this response has the right ones.
        y, events = borrow(q, len(q)), panels.events
        for i in range(len(q)):
            y[i] = correlation * y[i] + (1 - correlation) * events
        design = DenseDesign(nodes[:, None], True, None, UNSCALED)
        newton = maximise(Likelihood(design, q, weights), theta, events)
        if newton is None or not panels.resolve(newton.point[0], newton.point[1]):
            return newton
        theta = newton.theta
    return None


def solve(panels, direction, mean, double spread, double correlation, double variance):
    """For Z = (x - mean) @ direction / spread, which has this variance and correlation with the true index.

    Returns Z's intercept and slope, the expected log-likelihood, the coefficients of x, their errors, and
    the linear coefficients. None if the iteration fails.
    """
    cdef Newton newton = settle(panels, correlation, correlation * panels.moment / variance)
    if newton is None:
        return None
    cdef Py_ssize_t j, width = len(direction)
    cdef const double* along = borrow(direction, width)
    cdef const double* centre = borrow(mean, width)
    cdef double intercept = newton.point[0], slope = newton.point[1], shift = 0
    cdef double unit = 1 / spread if spread else 0, linear_slope = correlation * panels.moment / variance
    for j in range(width):
        shift += unit * along[j] * centre[j]

    # What an error in each equation does to the intercept of x, and to the slope.
    cdef double[4] levers = [1, -shift, 0, 1]
    for j in range(2):
        solve_transposed(newton.steering.factor, levers + 2 * j, 2)
        solve_upper(newton.steering.factor, levers + 2 * j, 2)
    bounds = panels.errors(intercept, slope, new_matrix(levers, 2, 2))
    if variance > 1:
        # Heavy tails slow the last steps, so the next one may be above rounding.
        bounds += 2 * np.abs(new_matrix(levers, 2, 2) @ newton.objective.at(newton.theta)[1])
    cdef const double* bound = borrow(bounds, 2)

    vectors = [new_vector(NULL, width + 1) for _ in range(3)]
    cdef double* coef = borrow(vectors[0], width + 1)
    cdef double* error = borrow(vectors[1], width + 1)
    cdef double* linear = borrow(vectors[2], width + 1)
    coef[0], linear[0] = intercept - slope * shift, panels.events - linear_slope * shift
    error[0] = bound[0] + ROUNDING * fabs(slope * shift)
    for j in range(width):
        coef[j + 1], linear[j + 1] = slope * unit * along[j], linear_slope * unit * along[j]
        error[j + 1] = bound[1] * unit * fabs(along[j])
    return intercept, slope, newton.value, *vectors
