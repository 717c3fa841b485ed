"""What gets averaged, on whole arrays: densities, their terms, and each row's misfit."""

from libc.math cimport M_PI, exp, fabs, lgamma, sqrt

from mislogit._core.kernels cimport LOGIT, LinkKernels, link_kernels, tile_kernels
from mislogit._core.memory cimport borrow, new_matrix, new_vector
from mislogit._core.simd cimport active_path

cdef enum:
    BLOCK = 256


cdef double density_at_zero(double df) noexcept:
    if df > 1000:  # where the two log-gammas would cancel
        return exp(-1 / (4 * df) + 1 / (24 * df * df * df)) / sqrt(2 * M_PI)
    return exp(lgamma((df + 1) / 2) - lgamma(df / 2)) / sqrt(M_PI * df)


def density(nodes, double df):
    """Student's density at a vector of nodes."""
    cdef Py_ssize_t count = len(nodes)
    values = new_vector(NULL, count)
    integrand_kernels(active_path()).relative_density(df, count, borrow(nodes, count), borrow(values, count))
    return density_at_zero(df) * values


def logarithms(values):
    """A row of log(x) and log(1 - x) for each x of an array."""
    cdef Py_ssize_t count = values.size
    result = new_matrix(NULL, count, 2)
    integrand_kernels(active_path()).logarithms(count, borrow(values, count), borrow(result, 2 * count))
    return result


def are_probabilities(values):
    cdef Py_ssize_t i, inside = 0, count = len(values)
    cdef const double* q = borrow(values, count)
    for i in range(count):
        inside += (q[i] >= 0) & (q[i] <= 1)
    return inside == count


def misfit_terms(predictor, truth, probs, double size):
    """The mean divergence of a logit from the truth, and four rows of terms, each times its probability.

    They are the information, the score's square, the score, and the magnitude that rounds in that score.
    `size` is the sum of the coefficients' absolute values.
    """
    cdef const LinkKernels* links = link_kernels(active_path())
    cdef Py_ssize_t i, block, start, rows, n = len(predictor)
    result = new_matrix(NULL, 4, n)
    cdef const double* eta = borrow(predictor, n)
    cdef const double* q = borrow(truth, n)
    cdef const double* w = borrow(probs, n)
    cdef double* out = borrow(result, 4 * n)
    cdef double[BLOCK] p, not_p, variance, loglik, entropy, spare
    cdef double divergence = 0
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            rows = min(BLOCK, n - start)
            links.terms(LOGIT, rows, eta, q, w, loglik, p, not_p, out, spare)
            links.outcomes(LOGIT, rows, eta, not_p, p, variance, spare)
            integrand_kernels(active_path()).entropy(rows, q, entropy)
            for i in range(rows):
                out[n + i] = w[i] * (q[i] * not_p[i] * not_p[i] + (1 - q[i]) * p[i] * p[i])
                out[2 * n + i] = w[i] * (q[i] * not_p[i] - (1 - q[i]) * p[i])
                out[3 * n + i] = w[i] * (q[i] * (q[i] < 1) + variance[i] * (1 + fabs(eta[i]) + size))
                loglik[i] += w[i] * entropy[i]
            divergence -= tile_kernels(active_path()).sum(rows, loglik)
            eta, q, w, out = eta + rows, q + rows, w + rows, out + rows
    return divergence, result
