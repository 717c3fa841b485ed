"""Binary regression in plain NumPy and SciPy: what the kernels are timed and tested against.

Every function takes the full design matrix Z, with its column of ones.
"""

import numpy as np
from scipy import optimize, special, stats

LAWS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l, "cauchit": stats.cauchy}

# The derivative of the logarithm of each density
SLOPES = {
    "logit": lambda eta: -np.tanh(eta / 2),
    "probit": lambda eta: -eta,
    "cloglog": lambda eta: 1 - np.exp(eta),
    "cauchit": lambda eta: -2 * eta / (1 + eta**2),
}


def row_terms(eta, y, link="logit"):
    """One person's log-likelihood, score, observed and expected information."""
    if link == "logit":
        mu = special.expit(eta)
        return y * eta - np.logaddexp(0, eta), y - mu, mu * (1 - mu), mu * (1 - mu)
    law, slope = LAWS[link], SLOPES[link](eta)
    log_event, log_none = law.logcdf(eta), law.logsf(eta)
    up, down = np.exp(law.logpdf(eta) - log_event), np.exp(law.logpdf(eta) - log_none)
    observed = y * up * (up - slope) + (1 - y) * down * (down + slope)
    return y * log_event + (1 - y) * log_none, y * up - (1 - y) * down, observed, up * down


def objective(coef, Z, y, link="logit", weight=1.0, offset=0.0, firth=False):
    """The value, the gradient and the expected information."""
    eta = Z @ coef + offset
    loglik, score, _, expected = (weight * term for term in row_terms(eta, y, link))
    value, information = loglik.sum(), (Z.T * expected) @ Z
    if firth:
        value += 0.5 * np.linalg.slogdet(information)[1]
        up, down = row_terms(eta, 1, link)[1], -row_terms(eta, 0, link)[1]
        leverage = expected * np.sum(Z @ np.linalg.inv(information) * Z, axis=1)
        score = score + 0.5 * leverage * (2 * SLOPES[link](eta) - up + down)
    return value, Z.T @ score, information


def maximise(Z, y, fixed=None, start=None, **model):
    """Fisher scoring with step halving. `fixed` maps coefficients to the values that they keep."""
    fixed = fixed or {}
    coef = np.zeros(Z.shape[1]) if start is None else np.array(start, dtype=float)
    coef[list(fixed)] = list(fixed.values())
    free = [j for j in range(len(coef)) if j not in fixed]
    value, gradient, information = objective(coef, Z, y, **model)
    for _ in range(5000):
        step = np.zeros_like(coef)
        step[free] = np.linalg.solve(information[np.ix_(free, free)], gradient[free])
        if step @ gradient < 1e-22 * max(1, abs(value)):
            return coef + step, value
        while True:
            trial = objective(coef + step, Z, y, **model)
            if trial[0] > value - 1e-12 * abs(value) and trial[1] @ step > -0.5 * gradient @ step:
                break
            step /= 2
        coef, (value, gradient, information) = coef + step, trial
    raise RuntimeError("the baseline did not converge")


def covariance(Z, y, coef, kind, link="logit", sampling=1.0, offset=0.0):
    """For one person a row."""
    _, score, observed, expected = (sampling * term for term in row_terms(Z @ coef + offset, y, link))
    if kind == "model":
        return np.linalg.inv((Z.T * expected) @ Z)
    effects = Z @ np.linalg.inv((Z.T * observed) @ Z)
    leverage = observed * np.sum(effects * Z, axis=1)
    shrinkage = {"hc0": 1, "hc1": 1 - Z.shape[1] / len(y), "hc2": 1 - leverage, "hc3": (1 - leverage) ** 2}
    return (effects.T * (score**2 / shrinkage[kind])) @ effects


def satterthwaite_df(Z, coef, sampling=1.0):
    mu = special.expit(Z @ coef)
    w = mu * (1 - mu)
    effects = (Z.T * sampling).T @ np.linalg.inv((Z.T * (sampling * w)) @ Z)
    return 2 * (w @ effects**2) ** 2 / ((w * (1 - 2 * mu) ** 2) @ effects**4)


def profile_interval(Z, y, j, level=0.95, **model):
    coef, top = maximise(Z, y, **model)
    se = np.sqrt(np.linalg.inv(objective(coef, Z, y, **model)[2])[j, j])

    def excess(value):
        return 2 * (top - maximise(Z, y, {j: value}, coef, **model)[1]) - stats.chi2.ppf(level, 1)

    bounds = []
    for side in (-se, se):
        inner = coef[j]
        while excess(inner + side) < 0:
            inner += side
        bounds.append(optimize.brentq(excess, inner, inner + side, xtol=1e-10 * se))
    return bounds


def separation(Z, y):
    """The separated rows and each coefficient's direction, by one linear program for each question."""
    A = (2 * y - 1)[:, None] * Z

    def can_be_positive(target):
        return optimize.linprog(-target, A_ub=-A, b_ub=np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-7

    up, down = (np.array([can_be_positive(side * row) for row in np.eye(Z.shape[1])]) for side in (1, -1))
    rows = [i for i, row in enumerate(A) if can_be_positive(row)]
    return rows, np.where(up & down, np.nan, 1.0 * up - down)
