"""Running the scan's kernel over blocks of candidates, and fitting alone the few that it leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core import settle
from mislogit._core.candidate import FIELDS, N_OBS, STATUS
from mislogit._core.dense import DenseDesign
from mislogit._core.filters import filter_complete
from mislogit._core.scaling import Scaling
from mislogit._core.scan import Scanner
from mislogit._types import Floats, Indices
from mislogit.batch.candidates import Candidates
from mislogit.batch.null import Null, fit_null
from mislogit.batch.status import status_of
from mislogit.data import Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.data.numbers import as_dense
from mislogit.errors import MislogitError
from mislogit.model.inference.profile import lr_statistics
from mislogit.model.model import blas_limit
from mislogit.model.solver import Settings, make_model
from mislogit.model.solving import solve
from mislogit.runtime.memory import require_memory
from mislogit.runtime.threads import parallel_map

FILTERS = ("score", "linear")  # the methods that fit no candidate
BLOCK_ENTRIES = 2**19
FILTERED_ENTRIES = (
    2**23
)  # in a block that is not copied: a filter is bound by memory, and long rows read faster
ENTRIES_A_THREAD = 8000  # fitting them takes about as long as starting one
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
    n, rows = plan.null.n, plan.null.model.problem.kept_rows
    idle: list[Scanner] = []
    entries, cost = BLOCK_ENTRIES, 1.0
    if plan.method in FILTERS:
        cost = 0.05
        if rows is None and candidates.is_read_in_place:
            entries = FILTERED_ENTRIES
    threads = min(threads, int(cost * n * candidates.count / ENTRIES_A_THREAD) + 1)
    width = max(GROUP, min(entries // n, 1024) // GROUP * GROUP)
    width = max(1, min(width, -(-candidates.count // threads)))

    in_place = rows is None and candidates.is_read_in_place
    doubles = (FIELDS + 2) * candidates.count + threads * n * (2 + GROUP if in_place else 8 + width)
    require_memory(
        doubles, "A scan of {} candidates", "Scan them in parts, or on fewer threads", candidates.count
    )
    table = np.empty((FIELDS, candidates.count))

    def work(task: tuple[int, Candidates, int]) -> None:
        first, panel, start = task
        block, unread = panel.block(start, start + width, rows)
        results = _scan_block(plan, idle, block)
        if unread:
            results[unread] = _failure(settle.NOT_NUMERIC, 0)
        table[:, first + start : first + start + len(results)] = results.T

    with blas_limit(plan.null.model.design.k + 1):
        for first, panel in candidates.panels():
            parallel_map(
                work, [(first, panel, start) for start in range(0, panel.count, width)], threads, label
            )
    return table


def _run(plan: Plan, idle: list[Scanner], block: NDArray[Any]) -> Floats:
    """A row for each candidate. `idle` holds the workspaces that no thread is using."""
    code, count = float(np.float32(plan.code)) if block.dtype == np.float32 else plan.code, block.shape[1]
    design = DenseDesign(block, scaling=Scaling(False, None, np.zeros(count), np.ones(count)))
    if plan.method in FILTERS:
        results = filter_complete(plan.null, design, code, plan.method == "linear")
        if (results[:, STATUS] == settle.OK).all():
            return results
    else:
        results = np.full((count, FIELDS), float(settle.UNSETTLED))
    try:
        scanner = idle.pop()
    except IndexError:
        scanner = Scanner(plan.null, plan.method, plan.robust)
    single = np.float32 in (block.dtype, plan.null.model.design.X.dtype)
    scanner.run(design, code, 1e-6 if single else 1e-9, results)
    idle.append(scanner)
    return results


def _scan_block(plan: Plan, idle: list[Scanner], block: NDArray[Any]) -> Floats:
    results = _run(plan, idle, block)
    for j in np.flatnonzero(results[:, STATUS] == settle.UNSETTLED):
        values, n_obs = block[:, j], results[j, N_OBS]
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
    X = as_dense(X)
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
    if plan.method in FILTERS:
        plan = replace(plan, null=fit_null(problem, plan.method, drop=True))
        return _run(plan, [], values[:, None])[0]
    problem = replace(problem, X=np.column_stack([problem.X, values]), encoding=ArrayEncoding(slopes + 1))
    model = make_model(problem, firth=plan.method == "firth")
    solution = solve(model, "robust" if plan.robust else "model", Settings(plan.method == "auto", drop=True))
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
