"""Running the scan's kernel over blocks of candidates, and fitting alone the few that it leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core import scan as kernel
from mislogit._core import settle
from mislogit._core.dense import DenseDesign
from mislogit._core.scaling import Scaling
from mislogit._types import Floats, Indices
from mislogit.batch.candidates import Candidates
from mislogit.batch.null import Null, fit_null
from mislogit.batch.status import status_of
from mislogit.data import Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.errors import MislogitError
from mislogit.model.fitting import solve
from mislogit.model.model import blas_limit
from mislogit.model.profile import lr_statistics
from mislogit.model.solver import make_model
from mislogit.runtime.threads import parallel_map

BLOCK_ENTRIES = 2**19
GROUP = 16  # the kernel turns this many columns of a row-major block at a time


@dataclass(slots=True)
class Plan:
    """All that a block of candidates needs. It pickles, so a cluster's workers can have it."""

    null: Null
    method: str
    robust: bool
    code: float  # of a missing value, or NaN


def scan_all(plan: Plan, candidates: Candidates, threads: int, label: str | None = None) -> Floats:
    """A row for each of the kernel's fields, and a column for each candidate."""
    table = np.empty((kernel.FIELDS, candidates.count))
    idle: list[kernel.Scanner] = []
    width = max(GROUP, min(BLOCK_ENTRIES // plan.null.n, 1024) // GROUP * GROUP)
    width = max(1, min(width, -(-candidates.count // threads)))

    def work(task: tuple[int, Candidates, int]) -> None:
        first, panel, start = task
        try:
            scanner = idle.pop()
        except IndexError:
            scanner = kernel.Scanner(plan.null, plan.method, plan.robust)
        block, unread = panel.block(start, start + width, plan.null.model.problem.kept_rows)
        results = _scan_block(plan, scanner, block)
        results[unread] = _failure(settle.NOT_NUMERIC, 0)
        table[:, first + start : first + start + len(results)] = results.T
        idle.append(scanner)

    with blas_limit(plan.null.model.design.k + 1):
        for first, panel in candidates.panels():
            parallel_map(
                work, [(first, panel, start) for start in range(0, panel.count, width)], threads, label
            )
    return table


def _run(plan: Plan, scanner: kernel.Scanner, block: NDArray[Any]) -> Floats:
    single = np.float32 in (block.dtype, plan.null.model.design.X.dtype)
    code = float(np.float32(plan.code)) if block.dtype == np.float32 else plan.code
    as_given = Scaling(False, None, np.zeros(block.shape[1]), np.ones(block.shape[1]))
    return scanner.run(DenseDesign(block, scaling=as_given), code, 1e-6 if single else 1e-9)


def _scan_block(plan: Plan, scanner: kernel.Scanner, block: NDArray[Any]) -> Floats:
    results = _run(plan, scanner, block)
    for j in np.flatnonzero(results[:, kernel.STATUS] == settle.UNSETTLED):
        values, n_obs = block[:, j], results[j, kernel.N_OBS]
        present = np.flatnonzero((values == values) & (values != plan.code))
        try:
            results[j] = _fit_alone(plan, _on_rows(plan.null.model.problem, present), values[present], n_obs)
        except MislogitError as error:
            results[j] = _failure(status_of(error), n_obs)
    return results


def _failure(status: int, n_obs: float) -> Floats:
    return np.array([np.nan, np.nan, np.nan, np.nan, n_obs, status])


def _on_rows(problem: Problem, rows: Indices) -> Problem:
    weight, offset = (None if values is None else values[rows] for values in (problem.weight, problem.offset))
    X = problem.X[rows]
    X = X if isinstance(X, np.ndarray) else X.toarray()
    return Problem(
        X, problem.y[rows], problem.encoding, problem.intercept, problem.event, weight, offset=offset
    )


def _fit_alone(plan: Plan, problem: Problem, values: NDArray[Any], n_obs: float) -> Floats:
    """Covariates that the candidate's missing rows leave redundant are dropped."""
    slopes = problem.X.shape[1]
    if slopes + problem.intercept >= (
        len(values) if problem.weight is None else np.count_nonzero(problem.weight)
    ):
        return _failure(settle.COLLINEAR, n_obs)
    if plan.method in ("score", "linear"):
        plan = replace(plan, null=fit_null(problem, plan.method, drop=True))
        return _run(plan, kernel.Scanner(plan.null, plan.method, False), values[:, None])[0]
    problem = replace(problem, X=np.column_stack([problem.X, values]), encoding=ArrayEncoding(slopes + 1))
    model = make_model(problem, firth=plan.method == "firth")
    solution = solve(model, "robust" if plan.robust else "model", plan.method == "auto", drop=True)
    if solution.names[-1] != f"x{slopes}":
        return _failure(settle.COLLINEAR, n_obs)
    estimate, covariance = solution.estimate, solution.require_covariance()
    coef, se = estimate.scaling.to_user(estimate.theta)[-1], covariance.errors()[-1]
    if covariance.df is None:
        statistic, df = lr_statistics(*solution.maximum(), [[len(solution.names) - 1]])[0], np.inf
    else:
        statistic, df = (coef / se) ** 2, covariance.df[-1]
    separated = plan.method == "auto" and solution.method == "firth"
    return np.array([coef, se, statistic, df, n_obs, settle.SEPARATED if separated else settle.OK])
