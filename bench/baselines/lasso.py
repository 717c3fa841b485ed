"""The Lasso and two-step selection in plain NumPy: slow, and easy to check by eye."""

import numpy as np
from scipy.special import expit


def _penalties(X, weight, l1_ratio, standardize, penalty_factor):
    """Each column's unit, and its weights in the two penalties."""
    if hasattr(X, "toarray"):
        mean = X.T @ weight
        spread = np.sqrt(np.maximum(X.multiply(X).T @ weight - mean**2, 0))
    else:
        X = X - X[weight.argmax()]
        spread = np.sqrt(weight @ (X - weight @ X) ** 2)
    unit = spread if standardize else np.ones(X.shape[1])
    factors = (
        np.ones(X.shape[1]) if penalty_factor is None else np.divide(penalty_factor, np.mean(penalty_factor))
    )
    return unit, l1_ratio * factors * unit, (1 - l1_ratio) * factors * unit**2


def kkt_violations(
    X,
    y,
    lambdas,
    coef,
    *,
    l1_ratio=1,
    standardize=True,
    penalty_factor=None,
    weight=None,
    offset=0,
    intercept=True,
):
    """For each row of `coef`, the worst violation of a KKT condition as a share of its lambda."""
    X = X if hasattr(X, "toarray") else np.asarray(X, float)
    weight = np.full(len(y), 1 / len(y)) if weight is None else weight / np.sum(weight)
    unit, l1, l2 = _penalties(X, weight, l1_ratio, standardize, penalty_factor)
    slopes, lambdas = coef[:, int(intercept) :], np.asarray(lambdas)[:, None]
    residual = weight * (y - expit((X @ slopes.T).T + intercept * coef[:, :1] + offset))
    total = intercept * residual.sum(axis=1, keepdims=True)
    gradient = (X.T @ residual.T).T - total * (X.T @ weight) - lambdas * l2 * slopes
    excess = np.where(
        slopes == 0, np.abs(gradient) - lambdas * l1, np.abs(gradient - lambdas * l1 * np.sign(slopes))
    )
    excess = excess / np.where(unit > 0, unit, np.inf if intercept else 1)
    return (np.c_[excess, np.abs(total)] / lambdas).max(axis=1)


def lasso_path(X, y, lambdas, *, l1_ratio=1, standardize=True, tol=0.01):
    """Reweighted least squares around cyclic coordinate descent, with a pass over X at each step."""
    n, p = X.shape
    unit, l1, l2 = _penalties(X, np.full(n, 1 / n), l1_ratio, standardize, None)
    Z = np.asfortranarray(np.c_[np.ones(n), X - X.mean(axis=0)])
    unit, l1, l2 = np.r_[1, unit], np.r_[0, l1], np.r_[0, l2]
    b, path = np.zeros(p + 1), []
    for lam in lambdas:
        while True:
            mu = expit(Z @ b)
            weight, residual = mu * (1 - mu) / n, (y - mu) / n
            gradient = residual @ Z - lam * l2 * b
            excess = np.where(b == 0, np.abs(gradient) - lam * l1, np.abs(gradient - lam * l1 * np.sign(b)))
            if (excess <= tol * lam * unit).all():
                break
            for j in np.tile(np.flatnonzero((b != 0) | (excess > 0)), 3):
                weighted = weight * Z[:, j]
                curvature = weighted @ Z[:, j]
                pull = curvature * b[j] + residual @ Z[:, j]
                updated = np.sign(pull) * max(abs(pull) - lam * l1[j], 0) / (curvature + lam * l2[j])
                residual -= (updated - b[j]) * weighted
                b[j] = updated
        path.append(np.r_[b[0] - b[1:] @ X.mean(axis=0), b[1:]])
    return np.array(path)


def refit(X, y):
    """The maximum likelihood coefficients, intercept first, and the deviance."""
    Z = np.c_[np.ones(len(y)), X]
    b = np.zeros(Z.shape[1])
    for _ in range(30):
        mu = expit(Z @ b)
        step = np.linalg.lstsq(Z.T * (mu * (1 - mu)) @ Z, (y - mu) @ Z)[0]
        b += step
        if np.abs(step).max() < 1e-9:
            break
    return b, 2 * np.logaddexp(0, np.where(y, -1, 1) * (Z @ b)).sum()


def best_prefix(X, y, coefs, penalty, longest):
    """The support with the least GIC, and that GIC, from refitting every prefix of every row of `coefs`."""
    family = {()}
    for slopes in coefs[:, 1:]:
        order = np.argsort(-np.abs(slopes) * X.std(axis=0), kind="stable")[
            : min(np.count_nonzero(slopes), longest)
        ]
        family |= {tuple(sorted(order[: size + 1].tolist())) for size in range(len(order))}
    score, support = min((refit(X[:, list(s)], y)[1] + penalty * len(s), s) for s in family)
    return list(support), score
