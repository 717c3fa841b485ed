"""Unpenalised fits of a few columns, with every repair and check that `fit` makes."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy

from mislogit._core.links import terms
from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.errors import CollinearityError, SeparationError
from mislogit.model.inference.profile import lr_statistics
from mislogit.model.inference.wald import wald_pvalues
from mislogit.model.model import blas_limit
from mislogit.model.result import Fit
from mislogit.model.solution import Solution
from mislogit.model.solver import Settings, make_model
from mislogit.model.solving import solve
from mislogit.selection.columns import take_columns


@dataclass(frozen=True)
class ColumnFit:
    """Maximum likelihood, or Firth's estimate if any column diverges. A redundant column gets 0."""

    intercept: float
    slopes: Floats
    deviance: float
    eta: Floats
    independent: Indices  # the columns that are not redundant
    diverging: Indices


def _solve(problem: Problem, columns: Indices, cov: str | None, threads: int) -> tuple[Solution, Indices]:
    """The solution, and the places in `columns` of those that it did not drop as redundant."""
    part = replace(problem, X=take_columns(problem.X, columns), encoding=ArrayEncoding(len(columns)))
    solution = solve(make_model(part, threads=threads), cov, Settings(drop=True))
    used = solution.estimate.scaling.columns
    return solution, np.arange(len(columns)) if used is None else used


def fit_columns(problem: Problem, columns: Indices, threads: int) -> ColumnFit:
    slopes = np.zeros(len(columns))
    if not len(columns) and not problem.intercept:
        eta = np.zeros(len(problem.y)) if problem.offset is None else problem.offset
        losses = row_losses(problem.y, eta) * (1 if problem.weight is None else problem.weight)
        return ColumnFit(0.0, slopes, 2 * losses.sum(), eta, columns, columns)
    solution, used = _solve(problem, columns, None, threads)
    estimate, separation = solution.estimate, solution.separation
    coef = estimate.scaling.to_user(estimate.theta)
    slopes[used] = coef[problem.intercept :]
    with blas_limit(len(coef)):
        eta = solution.data().predictor(estimate.theta)
    diverging = np.isin(solution.encoding.names, separation.diverging if separation else ())
    intercept = coef[0] if problem.intercept else 0.0
    return ColumnFit(intercept, slopes, -2 * estimate.loglik, eta, columns[used], columns[diverging])


def robust_pvalues(problem: Problem, columns: Indices, threads: int) -> Floats:
    """`fit`'s default p-values, with 1 for a column that these rows cannot test."""
    pvalues = np.ones(len(columns))
    rows = len(problem.y) if problem.weight is None else np.count_nonzero(problem.weight)
    if 0 < len(columns) <= rows - problem.intercept:
        # Under sampling weights no test survives separation, and columns of zeros leave nothing to fit.
        with suppress(SeparationError, CollinearityError):
            solution, used = _solve(problem, columns, "robust", threads)
            found = _firth_pvalues(solution) if solution.uses_profile else Fit(solution).pvalues
            pvalues[used] = found[problem.intercept :]
    return pvalues


def _firth_pvalues(solution: Solution) -> Floats:
    """Each costs a fit, so a coefficient that has no chance after adjustment gets 1."""
    fit, pvalues = Fit(solution), np.ones(len(solution.estimate.theta))
    diverging = np.isin(fit.names, fit.separation.diverging)
    statistics = np.abs(fit.coef / fit.se)
    # Wald's statistic understates the evidence for a coefficient that diverges.
    hopeful = np.where(diverging, statistics > 1.5, len(pvalues) * wald_pvalues(statistics, None) < 2)
    if len(tested := np.flatnonzero(hopeful)):
        ratios = lr_statistics(solution.data(), solution.estimate, tested[:, None].tolist())
        pvalues[tested] = scipy.special.chdtrc(1, ratios)
    return pvalues


def row_losses(y: Floats, eta: Floats) -> Floats:
    """Minus the log-likelihood of one person in each row."""
    return -terms("logit", eta, y, np.ones(len(y)))[0]
