"""Information criteria."""

from math import log

import numpy as np

from mislogit._core.linalg import inverse_factor
from mislogit.errors import InputError
from mislogit.model.model import blas_limit
from mislogit.model.sandwich.clustered import cluster_covariance
from mislogit.model.sandwich.covariance import sandwich_covariance
from mislogit.model.solution import Solution


def aic(solution: Solution) -> float:
    return _penalised(solution, "AIC", 2)


def bic(solution: Solution) -> float:
    return _penalised(solution, "BIC", log(solution.estimate.total))


def _penalised(solution: Solution, name: str, price: float) -> float:
    if solution.sampled:
        raise InputError(
            f"{name} is not valid with sampling weights, which give no true likelihood. Use tic."
        )
    return -2 * solution.estimate.loglik + price * len(solution.estimate.theta)


def tic(solution: Solution) -> float:
    model, estimate = solution.data(), solution.sandwich_estimate
    with blas_limit(model.design.k):
        if solution.n_clusters is None:
            meat = sandwich_covariance(model, model.likelihood(), estimate, "hc0").meat
        else:
            meat = cluster_covariance(model, estimate, "hc0").meat
        root = inverse_factor(estimate.factor)
    assert meat is not None
    return -2 * solution.estimate.loglik + 2 * float(np.vdot(meat @ root, root))
