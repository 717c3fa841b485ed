"""Tests of linear constraints on the coefficients."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from mislogit._core import products
from mislogit._types import Floats
from mislogit.data.numbers import as_numbers
from mislogit.errors import ConvergenceError, InputError
from mislogit.model.inference.contrast_degrees import Degrees
from mislogit.model.inference.hypotheses import WaldTest, find_terms
from mislogit.model.inference.profile import coefficient_contrasts, joint_statistic
from mislogit.model.model import blas_limit
from mislogit.model.recalibration import with_offset
from mislogit.model.solution import Solution

RANK_TOL = 1e-10
LEAST_PRICE = 1 / 3


def wald_test(solution: Solution, terms: Any, value: Any) -> WaldTest:
    covariance, estimate = solution.require_covariance(), solution.estimate
    matrix, label = _read_constraints(solution, terms)
    if not len(matrix):
        raise InputError("The matrix of constraints has no rows, so there is nothing to test.")
    values = as_numbers("value", value, 0, 1)
    if values.size not in (1, len(matrix)):
        raise InputError(f"value must be one number, or {len(matrix)}: one for each constraint.")
    matrix, values = _independent(matrix, np.broadcast_to(values, len(matrix)))
    contrasts, count = matrix @ coefficient_contrasts(estimate.scaling), len(matrix)
    units = np.abs(contrasts).max(axis=1)
    contrasts, values = contrasts / units[:, None], values / units
    # The same constraints, recombined so that the model's covariance of them is the identity.
    triangle = np.transpose(np.linalg.qr((contrasts @ covariance.root).T, mode="r"))
    contrasts, values = np.linalg.solve(triangle, contrasts), np.linalg.solve(triangle, values)

    if covariance.along is not None and count > 1 and not values.any():
        # Zero is zero on any scale, and the scale's error would cap a joint statistic.
        solution = replace(solution, covariance=replace(covariance, along=None))

    title, wishart = "Wald test", np.inf
    if solution.uses_profile or (solution.profiled and matrix[:, solution.profiled].any()):
        title, statistic = "Penalised likelihood-ratio test", _profile_statistic(solution, contrasts, values)
    else:
        statistic = _wald_statistic(solution, contrasts, contrasts @ estimate.theta - values)
        if covariance.df is not None:
            wishart = _degrees(solution, matrix, contrasts)
    if wishart > 1e12:
        pvalue = float(scipy.special.chdtrc(count, statistic))
        return WaldTest(statistic, count, 1.0, np.inf, pvalue, (label,), title)
    denominator = _denominator(wishart, count, solution.n_clusters)
    scale = wishart / denominator
    pvalue = float(scipy.special.fdtrc(count, denominator, statistic / (count * scale)))
    return WaldTest(statistic, count, scale, denominator, pvalue, (label,), title)


def _denominator(wishart: float, count: int, n_clusters: int | None) -> float:
    """Hotelling's reference pays a degree of freedom for each constraint past the first.

    Unequal clusters give a better conditioned matrix than the fewer equal ones that they count as,
    and at the full price the test would almost never reject.
    """
    price = 1 if n_clusters is None else min(max(wishart / (n_clusters - 1), LEAST_PRICE), 1)
    return max(wishart - price * (count - 1), min(wishart, 1))


def _read_constraints(solution: Solution, terms: Any) -> tuple[Floats, str]:
    names = solution.names
    k = len(names)
    if terms is None:
        if not solution.terms:
            raise InputError("The model has no slopes to test.")
        return np.eye(k)[solution.estimate.scaling.intercept :], "all slopes"
    if isinstance(terms, Mapping):
        for name in terms:
            if name not in names:
                raise InputError(f"The model has no coefficient {name!r}. They are listed in fit.names.")
        terms = [terms.get(name, 0) for name in names]
    elif isinstance(terms, str):
        terms = [terms]
    if np.iterable(terms) and any(isinstance(term, str) for term in terms):
        # In the caller's order, which `value` follows.
        held = dict.fromkeys(j for term in terms for j in find_terms(solution, term)[0])
        return np.eye(k)[list(held)], find_terms(solution, list(terms))[1]
    matrix = np.atleast_2d(as_numbers("terms", terms, 0, 1, 2))
    if matrix.shape[1] != k:
        raise InputError(
            f"Pass names, or a matrix with {k} columns: one for each of fit.names. Got shape {matrix.shape}."
        )
    return matrix, "constraints"


def _independent(matrix: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Leave out the constraints that follow from others, such as the last of all pairwise differences."""
    if not matrix.any():
        raise InputError("The constraints are all zero, so there is nothing to test.")
    balanced = matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-300)
    units = np.abs(balanced).max(axis=1)
    units[units == 0] = 1
    balanced, targets = balanced / units[:, None], values / units
    triangle, order = scipy.linalg.qr(balanced.T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > RANK_TOL)
    if rank == len(matrix):
        return matrix, values
    kept, rest = order[:rank], order[rank:]
    implied = targets[kept] @ np.linalg.solve(triangle[:rank, :rank], triangle[:rank, rank:])
    if np.abs(implied - targets[rest]).max() > 1e-8 * np.abs(targets).max():
        raise InputError("The constraints contradict each other: no coefficients give these values.")
    return matrix[kept], values[kept]


def _wald_statistic(solution: Solution, contrasts: Floats, gaps: Floats) -> float:
    matrix = solution.require_covariance().of(contrasts)
    if np.isnan(matrix).any():
        raise InputError(
            "This cannot be estimated without one particular cluster, so a clustered covariance cannot "
            "test it. A predictor must vary in, or across, several clusters."
        )
    if solution.n_clusters is not None and len(gaps) >= solution.n_clusters:
        raise InputError(
            f"{solution.n_clusters} clusters are too few to test {len(gaps)} constraints. Test fewer terms."
        )
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] <= 1e-12 * max(variances[-1], 1):
        raise InputError("The sandwich covariance of these constraints is singular. Test fewer terms.")
    return float(((gaps @ axes) ** 2 / variances).sum())


def _degrees(solution: Solution, matrix: Floats, contrasts: Floats) -> float:
    df, used = solution.require_covariance().df, np.flatnonzero(matrix)
    if df is not None and len(used) == 1:
        return float(df[used[0]])
    return Degrees(solution).joint(contrasts)


def _profile_statistic(solution: Solution, contrasts: Floats, values: Floats) -> float:
    model, maximum = solution.maximum()
    root, spare = solution.require_covariance().root, len(maximum.theta) - model.design.k
    if values.any():
        # Moving the origin onto the constraints makes them homogeneous.
        origin = root @ (values @ contrasts @ root)
        with blas_limit(model.design.k):
            model = with_offset(model, products.multiply(model.sweep(), origin))
        maximum = replace(maximum, theta=maximum.theta - np.pad(origin, (0, spare)))
    statistic = joint_statistic(model, maximum, np.ascontiguousarray(np.pad(contrasts, ((0, 0), (0, spare)))))
    if np.isnan(statistic):
        raise ConvergenceError("The fit under these constraints did not converge.")
    return statistic
