"""`fit_many`."""

from dataclasses import replace
from typing import Any

import numpy as np

from mislogit._core import settle
from mislogit._core.links import LINKS
from mislogit._core.many import Stack, fit_each
from mislogit._types import Floats
from mislogit.batch.fits import Fits
from mislogit.batch.problems import Problems, read_input
from mislogit.batch.status import status_of
from mislogit.errors import MislogitError, SeparationError
from mislogit.model.inference.profile import coefficient_contrasts
from mislogit.model.inflation import MANY_SLOPES, is_many
from mislogit.model.model import Model, blas_limit
from mislogit.model.sandwich.covariance import KINDS, LEVERAGE_POWERS, robust_kind
from mislogit.model.solver import make_model, run_newton, with_sound_columns
from mislogit.report.lazy import read_only
from mislogit.runtime.memory import require_memory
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
    collinear: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> Fits:
    """Fit many responses on one design, or each design of a stack. A fit that fails gets a status.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or str
        The predictors, or a stack of shape (fits, rows, columns). Or a formula such as
        ``"flu + cough ~ age + C(site)"``, in which "." on the left stands for every other column.
    Y : array-like, frame or list of str
        One column for each fit. A stack also takes shape (fits, rows), or one response for all its slices.
        Names refer to a frame `X`. After a formula, the frame.
    method : {"auto", "mle", "firth"}
        Where the data are separated, "auto" gives Firth's estimate and "mle" gives NaN.
    cov : {"robust", "model", "hc0", "hc1", "hc2", "hc3", None}
        As in `fit`. A Firth fit's standard errors are always the model's.
    missing : {"raise", "drop"}
        "drop" leaves a row out of just the fits in which it is incomplete.
    collinear : {"raise", "drop"}
        "drop" leaves out columns that depend on earlier ones. One that does so in only some fits has NaN in
        those; under "raise" they get the status "collinear".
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
    cov = check_choice("cov", cov, KINDS)
    missing = check_choice("missing", missing, ("raise", "drop"))
    drop = check_choice("collinear", collinear, ("raise", "drop")) == "drop"
    label, threads = "Fits" if check_flag("progress", progress) else None, count_threads(threads)
    shared, stack, responses = read_input(
        X, Y, event, intercept=intercept, freq_weights=freq_weights, offset=offset, missing=missing
    )
    model = make_model(replace(shared, y=np.full(len(shared.y), 0.5)), link)
    with blas_limit(model.design.k):
        if stack is None:
            model = with_sound_columns(run_newton(model, max_iter=1), drop).model
        columns = model.scaling.columns
        problems = Problems(shared, stack, responses, method, link, cov, missing == "drop", drop, columns)
        return _fit_all(problems, model, threads, label)


def _fit_all(problems: Problems, model: Model, threads: int, label: str | None) -> Fits:
    design, count, firth = model.design, len(problems), problems.method == "firth"
    doubles = count * (3 * design.k + 1) + min(threads, count) * (5 * design.n + 10 * design.k**2)
    require_memory(
        doubles, "{} fits of {} coefficients", "Fit them in parts, or on fewer threads", count, design.k
    )
    everyone = model.weights.sum()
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
        rows, loglik[part], codes[part] = fit_each(settler, contrasts, y, weights, start, firth)
        table[:, part] = rows.swapaxes(0, 1)
        people = np.full(len(y), everyone) if weights is None else weights.sum(axis=1)
        if problems.cov == "hc1" and not firth:
            fitted = codes[part] == settle.OK
            codes[part][fitted & (people <= design.k)] = settle.UNSETTLED
            fitted &= people > design.k
            table[1, part][fitted] /= np.sqrt(1 - design.k / people[fitted, None])
        if problems.may_rescale and design.scaling.slopes >= MANY_SLOPES:
            crowded = np.array([is_many(design.scaling.slopes, total) for total in people])
            codes[part][crowded & (codes[part] == settle.OK)] = settle.UNSETTLED
        for index in (start + np.flatnonzero(codes[part] == settle.UNSETTLED)).tolist():
            loglik[index], codes[index] = _fit_alone(problems, index, firth, table[:, index])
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


def _fit_alone(problems: Problems, index: int, firth: bool, rows: Floats) -> tuple[float, int]:
    """The log-likelihood and the status. The coefficients, errors and degrees of freedom go in `rows`."""
    rows[:] = np.nan
    try:
        solution = problems.solve(index, firth)
    except SeparationError:
        if problems.method == "mle":
            return np.nan, settle.SEPARATED
        loglik, status = _fit_alone(problems, index, True, rows)
        return loglik, settle.SEPARATED if status == settle.OK else status
    except MislogitError as error:
        return np.nan, status_of(error)
    estimate, covariance, places = solution.estimate, solution.covariance, problems.places(solution)
    rows[0, places], rows[1:, places] = estimate.scaling.to_user(estimate.theta), np.inf
    if covariance is not None:
        rows[1, places] = covariance.errors()
        rows[2, places] = np.inf if covariance.df is None else covariance.df
    return estimate.loglik, settle.OK
