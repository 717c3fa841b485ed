"""`fit`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from numpy import ndarray

from mislogit._core.firth import Firth
from mislogit._core.likelihood import Likelihood
from mislogit._core.links import LINKS
from mislogit.data import as_problem
from mislogit.data.libraries import is_dask
from mislogit.errors import ConvergenceError, InputError, MislogitWarning, SeparationWarning
from mislogit.model.clustered import cluster_covariance
from mislogit.model.clusters import count_clusters
from mislogit.model.covariance import (
    KINDS,
    Covariance,
    model_covariance,
    needs_sandwich,
    refuse_separated_sandwich,
    sandwich_covariance,
)
from mislogit.model.estimate import Estimate, estimate_model, read_estimate
from mislogit.model.inflation import MANY_SLOPES
from mislogit.model.model import Model, blas_limit
from mislogit.model.recalibration import recalibrate, require_recalibration
from mislogit.model.result import Fit
from mislogit.model.separation import Separation, separation_of
from mislogit.model.solution import PENALISED, Solution, make_solution
from mislogit.model.solver import MAX_ITER, TOL, Run, make_model
from mislogit.model.table import describe_blind
from mislogit.model.wide import check_rescale, limit_profiles, mdypl_may_stand_in, solve_mdypl, with_rescaling
from mislogit.runtime.caller import warn
from mislogit.runtime.options import check_between, check_choice, check_count, check_flag
from mislogit.runtime.threads import count_threads

METHODS = ("auto", "mle", *PENALISED, "mdypl")


def fit(
    X: Any,
    y: Any,
    *,
    method: str = "auto",
    link: str = "logit",
    cov: str | None = "robust",
    rescale: bool | None = None,
    intercept: bool = True,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    cluster: Any = None,
    event: Any = None,
    missing: str = "raise",
    collinear: str = "raise",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    threads: int | None = None,
) -> Fit:
    """Fit a binary regression, with tests that hold when the model is wrong or the data are separated.

    Parameters
    ----------
    X : array-like, sparse matrix, frame or str
        The predictors, or a formula such as ``"y ~ age + C(site)"``. An array is read in place.
    y : array-like, str or frame
        The response or its column name; after a formula, the frame.
    method : {"auto", "mle", "firth", "flic", "flac", "mdypl"}
        "auto" gives the maximum likelihood estimate where it exists, and otherwise Firth's with a
        `SeparationWarning`. "mle" raises `SeparationError` there. "flic" and "flac" correct Firth's
        estimate so that its predictions add up to the number of events. "mdypl" is the logistic fit to a
        response moved toward one half, with the tests and intervals of the high-dimensional theory. "auto"
        uses it, rescaled, for completely separated data with 50 or more slopes and p / n of 0.05 or more.
    link : {"logit", "probit", "cloglog", "cauchit"}
        The cauchit likelihood is not concave, and its fit is the maximum reached from zero slopes.
    cov : {"robust", "model", "hc0", "hc1", "hc2", "hc3", None}
        "robust" is the HC2 sandwich (HC3 for the cauchit) with a t reference for each coefficient. "model"
        is the inverse information. Under either, a Firth fit tests by the profile penalised likelihood.
        "hc0" to "hc3" are those sandwiches with a normal reference. None gives coefficients only.
    rescale : bool, optional
        Whether to divide the estimates and their standard errors by the factor by which many predictors
        inflate them, which is then `Fit.inflation`. By default this is done if `method` is "auto", `cov`
        is "robust", and there are 20 or more slopes with p / n of 0.05 or more.
    intercept : bool
        Whether to add one, as the first coefficient.
    freq_weights : array-like or str, optional
        How many people each row stands for.
    sampling_weights : array-like or str, optional
        Survey weights. Their scale does not matter, and they need a sandwich covariance.
    trials : array-like, number or str, optional
        The people in each row, of whom `y` counts the events.
    offset : array-like, number or str, optional
        Added to the linear predictor.
    cluster : array-like or str, optional
        Labels of any type, for rows that may be correlated. "robust" is then CR2 with a t reference.
    event : optional
        The label in `y` to model. Needed unless the labels are bool, 0/1, -1/1, 1/2, yes/no or true/false.
    missing, collinear : {"raise", "drop"}
        "drop" leaves out incomplete rows, or columns that depend on earlier ones, and reports them.
    tol : float
        The fit ends when no coefficient's next step would move a linear predictor by more.
    max_iter : int
        The most steps that the solver may take.
    threads : int, optional
        By default, all the CPUs that the process may use. Small fits use one.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        The message names the column and the row.
    SeparationError
        The data are separated, and the MLE or a sandwich was demanded.
    ConvergenceError
        The iteration stopped short of `tol`.

    Warns
    -----
    SeparationWarning
        The data are separated, and "auto" gave another estimate.

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)
    >>> result.names, result.coef.round(3), result.method
    (('Intercept', 'x0'), array([-2.885,  1.23 ]), 'mle')
    """
    method = check_choice("method", method, METHODS)
    link = check_choice("link", link, LINKS)
    cov = check_choice("cov", cov, KINDS)
    drop = check_choice("collinear", collinear, ("raise", "drop")) == "drop"
    if tol is not TOL or max_iter is not MAX_ITER:
        tol, max_iter = check_between("tol", tol, 1e-15, 0.1), check_count("max_iter", max_iter)
    if cov == "model" and sampling_weights is not None:
        raise InputError(
            'cov="model" is not valid with sampling weights. Use cov="robust", or pass the weights as '
            "freq_weights if they count people."
        )
    if cov == "model" and cluster is not None:
        raise InputError('cov="model" takes the rows as independent. With cluster=, use cov="robust".')
    if rescale is not None and (rescale := check_flag("rescale", rescale)):
        check_rescale(method, link, cov)
    if type(X) is not ndarray and is_dask(y if isinstance(X, str) else X):
        from mislogit.model.partitioned.fitting import fit_partitioned

        rows = {"freq_weights": freq_weights, "sampling_weights": sampling_weights, "trials": trials}
        rows |= {"offset": offset, "cluster": cluster, "intercept": intercept, "event": event}
        made = fit_partitioned(X, y, method, link, cov, drop, tol, max_iter, rescale, missing=missing, **rows)
        _announce(made._solution, method)
        return made
    problem = as_problem(
        X,
        y,
        intercept=intercept,
        freq_weights=freq_weights,
        sampling_weights=sampling_weights,
        trials=trials,
        offset=offset,
        event=event,
        missing=missing,
        labels=None if cluster is None else {"cluster": cluster},
        check_finite=False,
    )
    model = make_model(problem, link, count_threads(threads), method in PENALISED)
    if method == "mdypl":
        if link != "logit":
            raise InputError(f'method="mdypl" is defined for the logit link; got link={link!r}.')
        solution = solve_mdypl(model, cov, drop, tol, max_iter, bool(rescale))
    elif rescale or (model.design.k >= MANY_SLOPES and (rescale, method, cov) == (None, "auto", "robust")):
        solution = _solve_rescaled(model, cov, method == "auto", drop, tol, max_iter, bool(rescale))
    else:
        solution = solve(model, cov, method == "auto", drop, tol, max_iter, method)
    _announce(solution, method)
    return Fit(solution)


def _announce(solution: Solution, method: str) -> None:
    """Warn of a fallback from maximum likelihood, and of terms that one cluster determines."""
    if solution.method != "mle" and method == "auto" and solution.separation is not None:
        estimate = "Firth's estimate" if solution.method == "firth" else "The rescaled mDYPL estimate"
        warn(f"{solution.separation.describe()} {estimate} is given instead.", SeparationWarning)
        limit_profiles(solution)
    if solution.n_clusters and (blind := describe_blind(solution)):
        warn(blind, MislogitWarning)


def solve(
    model: Model,
    cov: str | None = "robust",
    fall_back: bool = True,
    drop: bool = False,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    method: str | None = None,
    found: tuple[Run, Separation | None] | None = None,
) -> Solution:
    """`fit` for a model that is already validated. It gives no warning.

    `method` matters only if it is "flic" or "flac", and `model.firth` must then be set. `found` is
    what `estimate_model` gave, if the caller has run it.
    """
    corrected = method if method == "flic" or method == "flac" else None
    if corrected:
        require_recalibration(model, corrected)
    n_clusters = count_clusters(model) if "cluster" in model.problem.labels else None
    recalibration = firth = None
    with blas_limit(model.design.k):
        run, separation = found or estimate_model(model, fall_back, drop, tol, max_iter)
        model, problem, estimate = run.model, model.problem, read_estimate(run)
        sampled = problem.sampling is not None
        pseudo = sampled or n_clusters is not None
        sandwich = needs_sandwich(cov, model.firth, pseudo)
        if sandwich and model.firth:
            separation = separation or separation_of(model)
            refuse_separated_sandwich(separation, pseudo)
        covariance = None if cov is None else _covariance(run, estimate, cov if sandwich else "model")
        if corrected:
            firth = estimate
            estimate, recalibration = recalibrate(model, firth, corrected, tol, max_iter)
            if corrected == "flac" and cov is not None and not sandwich:
                covariance = model_covariance(model, model.likelihood(), estimate)
    method = corrected or ("firth" if model.firth else "mle")
    solution = make_solution(model, estimate, covariance, method, separation)
    solution.n_clusters, solution.recalibration, solution.firth = n_clusters, recalibration, firth
    return solution


def _solve_rescaled(
    model: Model, cov: str | None, fall_back: bool, drop: bool, tol: float, max_iter: int, demanded: bool
) -> Solution:
    """Unless the rescaling is `demanded`, this gives what `solve` does where it is not needed or found."""
    shrinkable = fall_back and mdypl_may_stand_in(model, demanded)
    with blas_limit(model.design.k):
        run, separation = estimate_model(model, fall_back, drop, tol, max_iter, shrinkable)
        if shrinkable and separation is not None and separation.kind == "complete":
            with suppress(ConvergenceError):
                return replace(solve_mdypl(run.model, cov, drop, tol, max_iter, True), separation=separation)
            run, _ = estimate_model(replace(run.model, firth=True), False, drop, tol, max_iter)
        return with_rescaling(solve(model, cov, found=(run, separation)), demanded)


def _covariance(run: Run, estimate: Estimate, kind: str) -> Covariance:
    # The run's own workspace is reused, which a small fit notices.
    objective = run.newton.objective
    likelihood = objective.likelihood if isinstance(objective, Firth) else objective
    assert isinstance(likelihood, Likelihood)
    if kind == "model":
        return model_covariance(run.model, likelihood, estimate)
    if "cluster" in run.model.problem.labels:
        return cluster_covariance(run.model, estimate, kind)
    return sandwich_covariance(run.model, likelihood, estimate, kind)
