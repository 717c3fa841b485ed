"""Which columns a selection must keep, and which it may choose from."""

from typing import Any

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.errors import InputError
from mislogit.selection.columns import measure
from mislogit.selection.jobs import Job
from mislogit.selection.lasso import Lasso
from mislogit.selection.penalty import Penalty, find_columns

SAME = 1e-12  # standardised products this close come from the same column, up to rounding


def check_keep(problem: Problem, keep: Any) -> Indices:
    """Sorted positions, from one or several positions or names, or from a mask."""
    if keep is None:
        keep = []
    keys = [keep] if isinstance(keep, str) or not np.iterable(keep) else list(keep)
    if keys and all(isinstance(key, (bool, np.bool_)) for key in keys):
        if len(keys) != problem.X.shape[1]:
            raise InputError(
                f"keep is a mask of length {len(keys):,}, but there are {problem.X.shape[1]:,} columns."
            )
        return np.flatnonzero(keys)
    return np.unique(np.concatenate([np.empty(0, np.intp), *find_columns(problem, "keep", keys)]))


def screening_lasso(problem: Problem, kept: Indices, job: Job, rough: bool = False) -> Lasso:
    """The plain Lasso, with no penalty on the columns `kept`, and without repeats of a column."""
    factors = np.ones(problem.X.shape[1])
    factors[kept] = 0
    lasso = Lasso(problem, Penalty(factors), job, rough)
    lasso.leave_out(_repeats(lasso))
    return lasso


def _repeats(lasso: Lasso) -> Indices:
    """Penalised columns that are an earlier column in other units. The Lasso would share one coefficient
    among them, and so push them all down the order."""
    columns = np.flatnonzero(lasso.usable & ~lasso.free)
    size = np.hypot(lasso.moments.spread, lasso.moments.mean * (not lasso.problem.intercept))[columns]
    first = np.abs(lasso.moments.gradient[columns]) / size
    if not (np.diff(np.sort(first)) <= SAME).any():
        return columns[:0]
    probe = np.random.default_rng(0).standard_normal(len(lasso.weight))
    probe = lasso.weight * (probe - lasso.problem.intercept * (lasso.weight * probe).sum())
    second = np.abs(measure(lasso.problem, lasso.weight, probe, lasso.job.threads).gradient[columns]) / size
    groups = _runs(first) * len(columns) + _runs(second)
    return np.delete(columns, np.unique(groups, return_index=True)[1])


def _runs(values: Floats) -> Indices:
    """A label for each value, shared by those that are the same up to rounding."""
    order, labels = np.argsort(values), np.zeros(len(values), np.intp)
    labels[order[1:]] = np.cumsum(np.diff(values[order]) > SAME)
    return labels


def count_candidates(lasso: Lasso) -> int:
    return int(np.count_nonzero(lasso.usable & ~lasso.free))


def noise_lambda(lasso: Lasso) -> float:
    """sqrt(log p) standard errors of the gradient of a column that is unrelated to the response."""
    problem = lasso.problem
    share = float((lasso.weight * problem.y).sum())
    squares = (
        lasso.weight**2
        if problem.counts is None
        else lasso.weight**2 / np.where(problem.counts, problem.counts, 1)
    )
    return float(np.sqrt(share * (1 - share) * np.log(max(count_candidates(lasso), 2)) * squares.sum()))
