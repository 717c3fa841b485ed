"""`fit`."""

from typing import Any

from numpy import ndarray

from mislogit._core.links import LINKS
from mislogit.data import as_problem
from mislogit.data.libraries import is_dask
from mislogit.errors import InputError, MislogitWarning, SeparationWarning
from mislogit.model.inflation import MANY_SLOPES
from mislogit.model.result import Fit
from mislogit.model.sandwich.covariance import (
    KINDS,
)
from mislogit.model.solution import PENALISED, Solution
from mislogit.model.solver import MAX_ITER, TOL, Settings, make_model
from mislogit.model.solving import solve, solve_rescaled
from mislogit.model.table import describe_blind
from mislogit.model.wide import check_rescale, limit_profiles, solve_mdypl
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
    settings = Settings(method == "auto", drop, tol, max_iter)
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
        made = fit_partitioned(X, y, method, link, cov, settings, rescale, missing=missing, **rows)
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
        solution = solve_mdypl(model, cov, settings, bool(rescale))
    elif rescale or (model.design.k >= MANY_SLOPES and (rescale, method, cov) == (None, "auto", "robust")):
        solution = solve_rescaled(model, cov, settings, bool(rescale))
    else:
        solution = solve(model, cov, settings, method)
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
