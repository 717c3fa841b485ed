"""`fit_many`."""

from dataclasses import replace
from typing import Any

import numpy as np

from mislogit._core import settle
from mislogit._core.links import LINKS
from mislogit._core.many import Stack, fit_each
from mislogit._types import Floats
from mislogit.batch.fits import Fits
from mislogit.batch.problems import Problems, read_design, read_responses
from mislogit.batch.status import status_of
from mislogit.errors import CollinearityError, MislogitError, SeparationError
from mislogit.model.covariance import LEVERAGE_POWERS, robust_kind
from mislogit.model.inflation import MANY_SLOPES, is_many
from mislogit.model.model import Model, blas_limit
from mislogit.model.profile import coefficient_contrasts
from mislogit.model.solver import make_model, run_newton, with_sound_columns
from mislogit.report.lazy import read_only
from mislogit.runtime.options import check_choice, check_flag
from mislogit.runtime.threads import count_threads, parallel_map

TOL = 1e-6  # the last step is Newton's, so this leaves about 1e-12 in a coefficient
BLOCK_CYCLES = 8e6
BLOCK_ENTRIES = 2**18
PASSES = 8  # over the data in a typical fit


def fit_many(
    X: Any,
    Y: Any,
    *,
    method: str = "auto",
    link: str = "logit",
    cov: str | None = "robust",
    intercept: bool = True,
    freq_weights: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> Fits:
    """Fit many responses on one design, or each design of a stack. A fit that fails gets a status.

    Parameters
    ----------
    X : array-like, sparse matrix or frame
        The predictors, or a stack of shape (fits, rows, columns).
    Y : array-like or frame
        One column for each fit. A stack also takes shape (fits, rows), or one response for all its slices.
    method : {"auto", "mle", "firth"}
        Where the data are separated, "auto" gives Firth's estimate and "mle" gives NaN.
    cov : {"robust", "model", "hc0", "hc2", "hc3", None}
        As in `fit`. A Firth fit's standard errors are always the model's.
    missing : {"raise", "drop"}
        "drop" leaves a row out of just the fits in which it is incomplete.
    link, intercept, freq_weights, offset, event, threads
        As in `fit`, and the same for every fit.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    Fits

    Examples
    --------
    >>> import mislogit as ml
    >>> fits = ml.fit_many([1, 2, 3, 4, 5], [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 0]])
    >>> fits.status.tolist(), fits.coef[:, 1].round(2)
    (['ok', 'separated', 'one_class'], array([1.09, 1.18,  nan]))
    """
    method, link = check_choice("method", method, ("auto", "mle", "firth")), check_choice("link", link, LINKS)
    cov = check_choice("cov", cov, ("robust", "model", "hc0", "hc2", "hc3", None))
    drop = check_choice("missing", missing, ("raise", "drop")) == "drop"
    label, threads = "Fits" if check_flag("progress", progress) else None, count_threads(threads)
    options = {"intercept": intercept, "freq_weights": freq_weights, "offset": offset, "missing": missing}
    shared, stack = read_design(X, options)
    responses = read_responses(Y, X, shared, None if stack is None else len(stack), event, drop)
    problems = Problems(shared, stack, responses, method, link, cov, drop)
    model = make_model(replace(shared, y=np.full(len(shared.y), 0.5)), link)
    with blas_limit(model.design.k):
        if stack is None:
            model = _require_sound_columns(model)
        return _fit_all(problems, model, threads, label)


def _require_sound_columns(model: Model) -> Model:
    try:
        return with_sound_columns(run_newton(model, max_iter=1), drop=False).model
    except CollinearityError as error:
        # The advice names an option that only `fit` has.
        raise CollinearityError(str(error).replace(', or pass collinear="drop"', "")) from None


def _fit_all(problems: Problems, model: Model, threads: int, label: str | None) -> Fits:
    design, count = model.design, len(problems)
    idle: list[settle.Settler] = []
    table, loglik, codes = np.empty((3, count, design.k)), np.empty(count), np.empty(count, np.int8)
    contrasts = coefficient_contrasts(design.scaling) if problems.stack is None else np.eye(design.k)
    cycles = PASSES * (design.n * (design.pass_cost + design.gram_cost) + 1000)
    size = int(max(1, min(BLOCK_CYCLES / cycles, BLOCK_ENTRIES / design.n)))

    def work(start: int) -> None:
        try:
            settler = idle.pop()
        except IndexError:
            settler = _make_settler(problems, model)
        part = slice(start, start + size)
        y, weights = problems.block(start, start + size)
        rows, loglik[part], codes[part] = fit_each(
            settler, contrasts, y, weights, start, problems.method == "firth"
        )
        table[:, part] = rows.swapaxes(0, 1)
        if problems.may_rescale and design.scaling.slopes >= MANY_SLOPES:
            people = np.full(len(y), model.weights.sum()) if weights is None else weights.sum(axis=1)
            crowded = np.array([is_many(design.scaling.slopes, total) for total in people])
            codes[part][crowded & (codes[part] == settle.OK)] = settle.UNSETTLED
        for index in (start + np.flatnonzero(codes[part] == settle.UNSETTLED)).tolist():
            table[:, index], loglik[index], codes[index] = _fit_alone(
                problems, index, problems.method == "firth"
            )
        idle.append(settler)

    parallel_map(work, range(0, count, size), threads, label)
    if problems.method == "mle":
        table[:, codes == settle.SEPARATED] = loglik[codes == settle.SEPARATED] = np.nan
    return Fits(model.names, read_only(loglik), table, codes, problems)


def _make_settler(problems: Problems, model: Model) -> settle.Settler:
    if problems.stack is not None:
        model = replace(model, design=Stack(problems.stack, model.problem.intercept))
    kind = robust_kind(problems.link) if problems.cov == "robust" else problems.cov
    return settle.Settler(
        model.likelihood(), TOL, LEVERAGE_POWERS.get(kind or "", -1), problems.cov == "robust"
    )


def _fit_alone(problems: Problems, index: int, firth: bool) -> tuple[Floats | float, float, int]:
    try:
        solution = problems.solve(index, firth)
    except SeparationError:
        if problems.method == "mle":
            return np.nan, np.nan, settle.SEPARATED
        rows, loglik, status = _fit_alone(problems, index, firth=True)
        return rows, loglik, settle.SEPARATED if status == settle.OK else status
    except MislogitError as error:
        return np.nan, np.nan, status_of(error)
    estimate, covariance = solution.estimate, solution.covariance
    rows = np.full((3, len(estimate.theta)), np.inf)
    rows[0] = estimate.scaling.to_user(estimate.theta)
    if covariance is not None:
        rows[1], rows[2] = covariance.errors(), np.inf if covariance.df is None else covariance.df
    return rows, estimate.loglik, settle.OK
