"""`scan`."""

from math import isnan
from typing import Any

import numpy as np

from mislogit._core.candidate import STATISTIC, STATUS
from mislogit._core.scan import METHODS
from mislogit._core.settle import OK
from mislogit.batch.candidates import Candidates, read_candidates
from mislogit.batch.codes import read_code, refuse_coded_covariates, warn_of_unnamed_code
from mislogit.batch.engine import FILTERS, Plan, scan_all
from mislogit.batch.null import fit_null
from mislogit.batch.scanned import Scan
from mislogit.data import Problem, as_problem
from mislogit.data.formula import bind, parse
from mislogit.data.frame import Frame, as_frame
from mislogit.data.libraries import is_dask, is_instance
from mislogit.data.rows import Rows
from mislogit.errors import InputError, SeparationWarning
from mislogit.runtime.caller import warn
from mislogit.runtime.options import check_choice, check_flag
from mislogit.runtime.threads import count_threads


def scan(
    candidates: Any,
    y: Any,
    covariates: Any = None,
    *,
    method: str = "auto",
    cov: str = "model",
    missing_code: float | None = None,
    intercept: bool = True,
    freq_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "raise",
    collinear: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> Scan:
    """Test each candidate in a logistic regression of its own, beside covariates that all of them share.

    Parameters
    ----------
    candidates : array-like, sparse matrix, frame or Dask array
        One column for each, read in blocks. A value that is NaN, null or masked drops that row for that
        candidate only. A candidate that cannot be tested gets a status, and the scan goes on.
    y : array-like or str
        The response. With a frame, also a column's name, or a formula that gives the covariates too.
    covariates : array-like, frame or list of str, optional
        Names refer to a frame of candidates. Its columns that have another role are not tested.
    method : {"auto", "mle", "firth", "score", "linear"}
        "auto" is maximum likelihood, with Firth's estimate for a candidate that separates the classes.
        "score" fits only the covariates, and is too liberal for rare candidates of a rare outcome.
        "linear" is the filter by least squares.
    cov : {"model", "robust"}
        "model" tests by the likelihood ratio. "robust" gives the standard error and the test of `fit`'s
        default, which hold when the model is wrong.
    missing_code : number, optional
        One more value that marks a missing cell of `candidates`, such as -9 in an int8 array. It does
        not apply to the response or the covariates.
    missing, collinear : {"raise", "drop"}
        As in `fit`, for the response and the covariates.
    intercept, freq_weights, trials, offset, event, threads
        As in `fit`.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    Scan

    Examples
    --------
    >>> import mislogit as ml
    >>> genotypes = [[0, 1, 2], [1, 0, 2], [2, 1, 2], [0, 0, 2], [1, -9, 2], [2, 0, 2], [1, 0, 2]]
    >>> found = ml.scan(genotypes, [0, 1, 0, 0, 1, 1, 1], missing_code=-9)
    >>> found.status.tolist(), found.n_obs.tolist(), found.pvalue.round(2)
    (['ok', 'separated', 'constant'], [7, 6, 7], array([0.3 , 0.13,  nan]))
    """
    method, cov = check_choice("method", method, METHODS), check_choice("cov", cov, ("model", "robust"))
    drop = check_choice("collinear", collinear, ("raise", "drop")) == "drop"
    label, threads = "Scan" if check_flag("progress", progress) else None, count_threads(threads)
    if cov == "robust" and method in FILTERS:
        raise InputError(f'cov="robust" is not available with method="{method}". Use method="auto".')
    if method == "linear" and offset is not None:
        raise InputError('An offset is in log odds, so method="linear" cannot use it.')
    code = read_code(missing_code, getattr(candidates, "dtype", None))
    if isinstance(candidates, str):
        raise InputError('The candidates come first. Pass a formula as y: scan(frame, "y ~ age + sex").')
    options = {"freq_weights": freq_weights, "trials": trials, "offset": offset}
    options |= {"intercept": intercept, "event": event, "missing": missing}

    if is_dask(candidates):
        from mislogit.batch.dask_blocks import column_blocks, scan_blocks

        candidates = column_blocks(candidates)
        source = Candidates(None, *candidates.shape)
        problem = _read_null(source, y, covariates, options)
    else:
        frame = as_frame(candidates)
        covariates, reserved = _share_frame(frame, y, covariates, options, code)
        if frame and isinstance(y, str) and not _is_formula(y) and _lacks(covariates, y):
            y = frame.source(y)
        source = read_candidates(frame or candidates, reserved)
        problem = _read_null(source, y, covariates, options)
    if missing_code is None:
        warn_of_unnamed_code(source)
    null = fit_null(problem, method, drop, threads)
    if null.separation is not None:
        found = null.separation.describe()
        warn(f"Before any candidate is added: {found} Every fit is Firth's.", SeparationWarning)
    plan = Plan(null, method, cov == "robust", code)
    table = scan_blocks(plan, candidates) if source.source is None else scan_all(plan, source, threads, label)
    if cov == "model":
        table[STATISTIC, table[STATUS] == OK] /= null.lrt_scale
    return Scan(method, cov, problem.event, null.model.names, source.names, table)


def _is_formula(y: Any) -> bool:
    return isinstance(y, str) and "~" in y


def _lacks(covariates: Any, name: str) -> bool:
    frame = as_frame(covariates)
    return frame is None or name not in frame


def _share_frame(
    frame: Frame | None, y: Any, covariates: Any, options: dict[str, Any], code: float
) -> tuple[Any, set[str]]:
    """The covariates, taken from the candidates' frame where they are named, and the columns so used."""
    if isinstance(covariates, str):
        covariates = [covariates]
    elif is_instance(covariates, "pandas", "Index"):
        covariates = covariates.tolist()
    named = isinstance(covariates, (list, tuple)) and all(isinstance(name, str) for name in covariates)
    if frame is None:
        if named and covariates:
            raise InputError("covariates names columns, but the candidates are not a frame. Pass the values.")
        return None if named else covariates, set()
    if named and covariates and _is_formula(y):
        raise InputError(
            "The formula gives the covariates. Add these to it, or pass the response's name as y."
        )
    roles = [y, options["freq_weights"], options["trials"], options["offset"]]
    used = [name for name in roles if isinstance(name, str) and not _is_formula(name)]
    if not named and covariates is not None:
        return covariates, set(used)
    shared = [*(covariates or [])]
    if _is_formula(y):
        formula = parse(y, frame, set())
        used += bind(formula.response, frame).inputs
        shared += [name for term in formula.terms for piece in term for name in bind(piece, frame).inputs]
    if not isnan(code):
        refuse_coded_covariates(frame, shared, code)
    used += shared
    if not used:
        return None, set()
    return frame.subset(used), set(used)


def _read_null(source: Candidates, y: Any, covariates: Any, options: dict[str, Any]) -> Problem:
    if _is_formula(y):
        problem = as_problem(y, covariates, **options)
    else:
        problem = as_problem(np.empty((source.n_rows, 0)) if covariates is None else covariates, y, **options)
    rows = len(problem.y) + (0 if problem.dropped_rows is None else len(problem.dropped_rows))
    if rows != source.n_rows:
        raise InputError(
            f"The candidates have {source.n_rows:,} rows but the response has {rows:,}. They need one row "
            "for each observation, and one column for each candidate."
        )
    for label, values in {"y": y, "covariates": covariates, **options}.items():
        if is_instance(values, "pandas", "Series", "DataFrame"):
            Rows(rows, source.index).align(label, values.index)
    return problem
