"""A guard for sample splitting, of our own making.

A screen may pass a column in place of the ones that it resembles, and the test then credits it with their
effect. So each finding is tested once more, on all the data, beside the columns that best predict it.
"""

from math import log

import numpy as np

from mislogit._core.interrupt import poll
from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.selection.columns import dense_columns, measure
from mislogit.selection.jobs import Job, run_jobs
from mislogit.selection.lasso import Lasso
from mislogit.selection.refit import robust_pvalues

MOST_RIVALS = 8


def find_rivals(lasso: Lasso, column: int, job: Job) -> list[int]:
    """The columns that predict this one, by forward least squares under the extended BIC."""
    problem, weight, moments = lasso.problem, lasso.weight, lasso.moments
    rows = np.count_nonzero(weight)
    least_gain = 1 - np.exp(-(log(rows) + 2 * log(len(moments.mean))) / rows)

    def centred(j: int) -> Floats:
        return dense_columns(problem.X, np.array([j]))[:, 0] - moments.mean[j]

    spread = np.where(lasso.usable & (moments.spread > 0), moments.spread, np.inf)
    spread[column] = np.inf
    residual = centred(column)
    rivals: list[int] = []
    directions: list[Floats] = []  # the rivals, made orthonormal
    while (
        len(rivals) < MOST_RIVALS
        and (left := (weight * residual**2).sum()) > (1e-6 * moments.spread[column]) ** 2
    ):
        poll()
        match = np.abs(measure(problem, weight, weight * residual, job.threads).gradient) / spread
        best = int(match.argmax())
        if match[best] ** 2 < 1e-9 * left:
            break
        direction = centred(best)
        for earlier in directions:
            direction -= (weight * direction * earlier).sum() * earlier
        direction /= np.sqrt((weight * direction**2).sum())
        share = (weight * direction * residual).sum()
        if share**2 < least_gain * left:
            break
        residual -= share * direction
        rivals.append(best)
        directions.append(direction)
    return rivals


def guard_pvalues(problem: Problem, lasso: Lasso, findings: Indices, regulars: Indices) -> Floats:
    """Each finding's p-value beside its rivals, the other findings and the `regulars` of the screens.

    Any rival could have been the finding, so the p-values are adjusted for all of them.
    """
    base = np.concatenate([findings, np.setdiff1d(regulars, findings)])
    in_base = robust_pvalues(problem, base, lasso.job.threads)

    def test(place: int, job: Job) -> tuple[list[int], float]:
        rivals = find_rivals(lasso, findings[place], job)
        if not len(others := np.setdiff1d(rivals, base).astype(np.intp)):
            return rivals, in_base[place]
        return rivals, robust_pvalues(problem, np.concatenate([base, others]), job.threads)[place]

    rivals, pvalues = zip(*run_jobs(test, range(len(findings)), lasso.job, "rivals"), strict=True)
    return np.minimum(len(set(findings.tolist()).union(*rivals)) * np.array(pvalues), 1)
