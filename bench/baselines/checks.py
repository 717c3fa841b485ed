"""Specification statistics, the bootstrap and the posterior mean in NumPy. `Z` has any intercept."""

import numpy as np
from scipy import special, stats

LAWS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l, "cauchit": stats.cauchy}


def score_test(Z, y, eta, kind, link="logit"):
    """The statistic, its rank and its variance beyond chi-squared's, by a singular value decomposition."""
    law, (left, right) = LAWS[link], np.triu_indices(Z.shape[1])
    added = np.c_[eta**2, eta**3] if kind == "link" else Z[:, left] * Z[:, right]
    if kind == "information":
        added = added * ((law.logpdf(eta + 1e-4) - law.logpdf(eta - 1e-4)) / 2e-4)[:, None]
    variance = law.cdf(eta) * law.sf(eta)
    root = (law.pdf(eta) / np.sqrt(variance))[:, None]
    added = root * added[:, added.any(axis=0)]
    added /= np.linalg.norm(added, axis=0)
    fitted = np.linalg.qr(root * Z)[0]
    vectors, values, _ = np.linalg.svd(added - fitted @ (fitted.T @ added), full_matrices=False)
    vectors = vectors[:, values > 1e-7]
    statistic = np.square(vectors.T @ ((y - law.cdf(eta)) / np.sqrt(variance))).sum()
    return statistic, vectors.shape[1], np.square(vectors).sum(axis=1) ** 2 @ (1 / variance - 6)


def hosmer_lemeshow(y, probability, groups=10):
    """For probabilities without ties."""
    cuts = np.quantile(probability, np.arange(1, groups) / groups)
    size, observed, expected = (
        np.bincount(np.searchsorted(cuts, probability), values) for values in (None, y, probability)
    )
    return ((observed - expected) ** 2 * (1 / expected + 1 / (size - expected))).sum()


def newton(Z, y, weight=1, start=0):
    coef = np.zeros(Z.shape[1]) + start
    for _ in range(50):
        probability = special.expit(Z @ coef)
        information = weight * probability * (1 - probability)
        step = np.linalg.solve(Z.T * information @ Z, Z.T @ (weight * (y - probability)))
        coef += step
        if np.abs(step).max() < 1e-8:
            break
    return coef


def pairs_bootstrap(Z, y, n_resamples, rng):
    return np.array([newton(Z[rows], y[rows]) for rows in rng.integers(len(y), size=(n_resamples, len(y)))])


def posterior_on_grid(Z, y, log_prior, axes, link="logit"):
    """The mean and the standard deviation, over the product of evenly spaced `axes`."""
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    eta = points @ Z.T
    log_density = np.where(y == 1, LAWS[link].logcdf(eta), LAWS[link].logsf(eta)).sum(axis=1) + log_prior(
        points
    )
    weights = special.softmax(log_density)
    mean = weights @ points
    return mean, np.sqrt(weights @ (points - mean) ** 2)


def importance_mean(Z, y, coef, cov, n_draws, rng):
    """The posterior mean under a flat prior, from a t law at the maximum."""
    proposal = stats.multivariate_t(np.zeros(len(coef)), df=4 + len(coef), seed=rng)
    units = proposal.rvs(n_draws)
    points = coef + units @ np.linalg.cholesky(cov).T
    signed = Z * (2 * y - 1)[:, None]
    blocks = np.array_split(points, 1 + n_draws * len(y) // 2**18)
    loglik = np.concatenate([special.log_expit(block @ signed.T).sum(axis=1) for block in blocks])
    return special.softmax(loglik - proposal.logpdf(units)) @ points
