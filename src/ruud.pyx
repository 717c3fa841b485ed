"""Ruud's two equations: for the intercept, and for the slope of a standardised index Z."""

from libc.math cimport fabs, isinf, log, sqrt
from libc.string cimport memcpy, memset

from mislogit._core.adaptive_rule cimport NODES, AdaptiveRule
from mislogit._core.kernels cimport LOGIT, TileKernels, link_kernels, tile_kernels
from mislogit._core.linalg cimport solve_transposed, solve_upper
from mislogit._core.memory cimport borrow, new_vector
from mislogit._core.newton cimport CONVERGED, Newton
from mislogit._core.objective cimport GRADIENT, Objective, Want
from mislogit._core.quadrature cimport Rule, normal_rule
from mislogit._core.simd cimport active_path

cdef enum:
    BLOCK = 256
    MAX_SOLVES = 30
    MAX_ITER = 200

cdef double ROUNDING = 3.6e-15
cdef double FLATTENING = 0.39269908169872414  # pi / 8


cdef class CurveLikelihood(Objective):
    """The expected log-likelihood of a logistic curve in Z, on a rule's nodes.

    The equations see only E Y and E ZY, so any response with the right two will do: here `level` plus
    `share` times `values`.
    """

    cdef Rule rule
    cdef const double* values
    cdef double level, share
    cdef double[8] store

    def __init__(self):
        self.gradient, self.reach, self.curvature = &self.store[0], &self.store[2], &self.store[4]
        self.k, self.threads, self.unit = 2, 1, 1e-300
        self.exact = self.concave = True

    cdef int evaluate(self, const double* theta, Want want) except -1 nogil:
        cdef const TileKernels* kernels = tile_kernels(active_path())
        cdef double[BLOCK] eta, y, loglik, score, observed, expected, skew
        cdef Py_ssize_t i, block, start, rows
        cdef const double* z
        self.value = self.gradient[0] = self.gradient[1] = 0
        memset(self.curvature, 0, 4 * sizeof(double))
        for block in range((self.rule.count + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            z, rows = self.rule.nodes + start, min(BLOCK, self.rule.count - start)
            for i in range(rows):
                eta[i], y[i] = theta[0] + theta[1] * z[i], self.level + self.share * self.values[start + i]
            link_kernels(active_path()).terms(
                LOGIT, rows, eta, y, self.rule.weights + start, loglik, score, observed, expected, skew)
            for i in range(rows):
                observed[i] = expected[i] * z[i]
            self.value += kernels.sum(rows, loglik)
            self.gradient[0] += kernels.sum(rows, score)
            self.gradient[1] += kernels.dot(rows, score, z)
            self.curvature[0] += kernels.sum(rows, expected)
            self.curvature[1] += kernels.sum(rows, observed)
            self.curvature[3] += kernels.dot(rows, observed, z)
        return 0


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


cpdef Newton make_driver(Objective objective, double events):
    """For an expected log-likelihood with this rate of events.

    It stops on the gain left, since nodes far in a tail make every step look long.
    """
    cdef Newton newton = Newton(objective, 1e-13, MAX_ITER)
    # The second term is what rounding leaves when 1 - q is tiny.
    newton.gain_tol = max(1e-17 * min(events, 1 - events), 1e-30 * events * events / (1 - events))
    newton.certify = newton.watch = False
    return newton


cdef int start(
    Newton newton, CurveLikelihood curve, double events, double linear_slope, bint normal
) except -1:
    """Kubkowski and Mielniczuk's start, with a covariance in place of E q', which misses jumps."""
    cdef double[BLOCK] nodes, weights
    # Averaging over Z flattens a logistic curve, nearly as it does a probit, and the factor undoes that.
    cdef double flattened = min(max(linear_slope / events / (1 - events), -3), 3)
    cdef double factor = 1 / sqrt(max(1 - FLATTENING * flattened * flattened, 0.25))
    cdef double[2] guess = [factor * log(events / (1 - events)), factor * flattened]
    memcpy(newton.point, guess, sizeof(guess))
    # A straight line has the response's two moments and none of its roughness, so a few even steps suffice.
    curve.rule = Rule(0, BLOCK, &nodes[0], &weights[0])
    if normal and normal_rule(&curve.rule, 1.5 * fabs(guess[1]), 8):
        curve.values, curve.level, curve.share = &nodes[0], events, linear_slope
        curve.reach[0], curve.reach[1], newton.max_iter = 1, 8, 8
        if newton.iterate() != CONVERGED:
            memcpy(newton.point, guess, sizeof(guess))
        newton.max_iter = MAX_ITER
    return 0


cdef Newton settle(AdaptiveRule rule, double correlation, double variance):
    """Solve, and refine the rule, until it resolves the curve that it leads to. None on failure."""
    cdef CurveLikelihood curve = CurveLikelihood()
    cdef Newton newton = make_driver(curve, rule.events)
    cdef Py_ssize_t i
    start(newton, curve, rule.events, correlation * rule.moment / variance, isinf(rule.df))
    for _ in range(MAX_SOLVES):
        curve.rule = Rule(rule.count * NODES, 0, rule.z, rule.w)
        curve.values, curve.level, curve.share = rule.q, (1 - correlation) * rule.events, correlation
        curve.reach[0] = 1
        for i in range(rule.count):
            curve.reach[1] = max(curve.reach[1], fabs(rule.panels[i].low), fabs(rule.panels[i].high))
        newton.steering.ready = False
        if newton.iterate() != CONVERGED:
            return None
        if not rule.resolve(newton.point[0], newton.point[1]):
            return newton
    return None


def solve(AdaptiveRule rule, direction, mean, double spread, double correlation, double variance):
    """For Z = (x - mean) @ direction / spread, which has this variance and correlation with the true index.

    Returns Z's intercept and slope, the expected log-likelihood, the coefficients of x, their errors, and
    the linear coefficients. None if the iteration fails.
    """
    cdef Newton newton = settle(rule, correlation, variance)
    if newton is None:
        return None
    cdef Py_ssize_t j, width = len(direction)
    cdef const double* along = borrow(direction, width)
    cdef const double* centre = borrow(mean, width)
    cdef double intercept = newton.point[0], slope = newton.point[1], shift = 0
    cdef double unit = 1 / spread if spread else 0, linear_slope = correlation * rule.moment / variance
    for j in range(width):
        shift += unit * along[j] * centre[j]

    # What an error in each equation does to the intercept of x, and to the slope.
    cdef double[4] levers = [1, -shift, 0, 1]
    cdef double[2] bound
    cdef double* lever
    cdef const double* gradient = newton.objective.gradient
    if variance > 1:
        newton.objective.evaluate(newton.point, GRADIENT)
    for j in range(2):
        lever = levers + 2 * j
        solve_transposed(newton.steering.factor, lever, 2)
        solve_upper(newton.steering.factor, lever, 2)
        bound[j] = rule.error(lever[0], lever[1])
        if variance > 1:
            # Heavy tails slow the last steps, so the next one may be above rounding.
            bound[j] += 2 * fabs(lever[0] * gradient[0] + lever[1] * gradient[1])

    vectors = [new_vector(NULL, width + 1) for _ in range(3)]
    cdef double* coef = borrow(vectors[0], width + 1)
    cdef double* error = borrow(vectors[1], width + 1)
    cdef double* linear = borrow(vectors[2], width + 1)
    coef[0], linear[0] = intercept - slope * shift, rule.events - linear_slope * shift
    error[0] = bound[0] + ROUNDING * fabs(slope * shift)
    for j in range(width):
        coef[j + 1], linear[j + 1] = slope * unit * along[j], linear_slope * unit * along[j]
        error[j + 1] = bound[1] * unit * fabs(along[j])
    return intercept, slope, newton.value, *vectors
