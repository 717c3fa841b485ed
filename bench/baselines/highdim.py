"""The high-dimensional equations and corrections in plain NumPy: a product grid, and a prox at each node."""

import numpy as np
from scipy.optimize import minimize, root
from scipy.special import expit, ndtr
from scipy.stats import norm


def normal_grid(count):
    nodes = np.linspace(-8, 8, count)
    return nodes, norm.pdf(nodes) * (nodes[1] - nodes[0])


def score_and_weight(t, y, link):
    if link == "logit":
        return y - expit(t), expit(t) * expit(-t)
    sign = 2 * y - 1
    hazard = np.exp(norm.logpdf(t) - norm.logcdf(sign * t))
    return sign * hazard, hazard * (hazard + sign * t)


def prox(s, y, lam, link="logit"):
    """By bisection or, for the logit, by Newton's method, which converges from the inflection."""
    if link == "logit":
        t = np.zeros_like(s, dtype=float)
        for _ in range(200):
            chance = expit(t)
            step = (s + lam * (y - chance) - t) / (1 + lam * chance * (1 - chance))
            t += step
            if not np.abs(step / (1 + np.abs(t))).max() > 1e-9:
                break
        return t
    low, high = -np.abs(s) - 2 * lam - 1, np.abs(s) + 2 * lam + 1
    for _ in range(55):
        t = (low + high) / 2
        above = s + lam * score_and_weight(t, y, link)[0] > t
        low, high = np.where(above, t, low), np.where(above, high, t)
    return t


def residuals(alpha, sigma, lam, b, gamma, intercept, kappa, link="logit", shrinkage=1.0, count=81):
    """Sur and Candès's equations, with a fourth for the intercept. The third is empty at gamma = 0."""
    z, mass = normal_grid(count)
    z1, mass = z[:, None], np.outer(mass, mass)
    s = b + alpha * gamma * z1 + np.sqrt(kappa) * sigma * z
    chance = (expit if link == "logit" else ndtr)(intercept + gamma * z1)
    sums = np.zeros(4)
    for y, share in ((0.5 + shrinkage / 2, chance), (0.5 - shrinkage / 2, 1 - chance)):
        psi, w = score_and_weight(prox(s, y, lam, link), y, link)
        sums += [np.sum(mass * share * term) for term in (psi**2, 1 / (1 + lam * w), z1 * psi, psi)]
    return np.array([lam**2 * sums[0] / (kappa * sigma) ** 2 - 1, sums[1] - 1 + kappa, sums[2], sums[3]])


def constants(kappa, gamma, intercept=0.0):
    """alpha, sigma and lam, for the logit and a signal."""
    found = root(
        lambda x: residuals(*np.exp(x[:3]), x[3], gamma, intercept, kappa),
        [*np.log([1 + 2 * kappa, 4, 12 * kappa]), intercept],
    )
    return np.exp(found.x[:3])


def boundary(gamma, intercept):
    z, mass = normal_grid(801)
    chance = expit(intercept + gamma * z)

    def excess(a):
        return (a * a + 1) * ndtr(a) + a * norm.pdf(a)

    def objective(t):
        return mass @ (chance * excess(t[0] + t[1] * z) + (1 - chance) * excess(-t[0] - t[1] * z))

    return minimize(objective, [0, 0], tol=1e-10).fun


def left_out_predictors(Z, y, coef):
    """SLOE's approximation to each row's linear predictor under the fit without that row."""
    eta = Z @ coef
    psi, w = score_and_weight(eta, y, "logit")
    variance = np.vecdot(Z @ np.linalg.inv(Z.T * w @ Z), Z)
    return eta - psi * variance / (1 - w * variance)


def bartlett_scale(Z, held):
    def squared_leverages(columns):
        return np.sum(np.sum(np.linalg.qr(columns)[0] ** 2, axis=1) ** 2)

    return 1 + (squared_leverages(Z) - squared_leverages(np.delete(Z, held, axis=1))) / (2 * len(held))


def estimated_constants(Z, y, coef, shrinkage=1.0):
    """alpha, sigma, lam and gamma for a logistic fit, to about three digits."""
    (z, mass), kappa = normal_grid(25), (Z.shape[1] - 1) / len(y)
    left_out = left_out_predictors(Z, 0.5 + shrinkage * (y - 0.5), coef)
    spread, covariance, centre = left_out.std(), np.cov(left_out, y)[0, 1], (Z @ coef).mean()

    def equations(x):
        (alpha, sigma, lam, gamma), (b, intercept) = np.exp(x[:4]), x[4:]
        if shrinkage == 1:
            gaps = np.hypot(alpha * gamma, np.sqrt(kappa) * sigma) - spread, b - centre
        else:
            chance = mass * expit(intercept + gamma * z)
            gaps = alpha * gamma * z @ chance - covariance, chance.sum() - y.mean()
        return *residuals(alpha, sigma, lam, b, gamma, intercept, kappa, "logit", shrinkage, len(z)), *gaps

    start = [*np.log([1, 3, 8 * kappa, spread]), centre, centre]
    return np.exp(root(equations, start, tol=1e-3).x[:4])
