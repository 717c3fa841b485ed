"""A scan as a plain loop of NumPy fits."""

import numpy as np
from baselines.logistic import maximise, objective
from scipy import special


def scan_one(g, Z, y, method, weight=None, offset=None):
    """The coefficient, its standard error and the statistic. `Z` has the intercept, and NaN is missing."""
    rows = ~np.isnan(g)
    weight, offset = (np.full(len(y), d) if v is None else v for v, d in ((weight, 1.0), (offset, 0.0)))
    Z, y, weight, offset = np.c_[Z, g][rows], y[rows], weight[rows], offset[rows]
    if method == "linear":
        inverse = np.linalg.inv((Z.T * weight) @ Z)
        coef = inverse @ (Z.T @ (weight * y))
        errors = weight @ (y * (1 - Z @ coef) ** 2 + (1 - y) * (Z @ coef) ** 2)
        se = np.sqrt(errors / (weight.sum() - Z.shape[1]) * inverse[-1, -1])
        return coef[-1], se, (coef[-1] / se) ** 2
    model = {"weight": weight, "offset": offset, "firth": method == "firth"}
    null, null_value = maximise(Z, y, {Z.shape[1] - 1: 0}, **model)
    if method == "score":
        variance = np.linalg.inv(objective(null, Z, y, **model)[2])[-1, -1]
        score = Z[:, -1] @ (weight * (y - special.expit(Z @ null + offset)))
        return score * variance, np.sqrt(variance), score**2 * variance
    coef, value = maximise(Z, y, start=null, **model)
    return (
        coef[-1],
        np.sqrt(np.linalg.inv(objective(coef, Z, y, **model)[2])[-1, -1]),
        2 * (value - null_value),
    )


def scan(G, Z, y, method="mle", **options):
    return np.array([scan_one(g, Z, y, method, **options) for g in np.asarray(G, float).T]).T
