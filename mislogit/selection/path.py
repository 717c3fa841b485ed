"""The Lasso and elastic-net path."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from mislogit._types import Floats, Indices, Matrix
from mislogit.data import as_problem
from mislogit.errors import InputError
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_number
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import check_count
from mislogit.selection.columns import WorkingCopy
from mislogit.selection.jobs import Job
from mislogit.selection.lasso import Lasso
from mislogit.selection.linear import Predictor, Step, Steps
from mislogit.selection.penalty import DEFAULT_TOL, Grid, Penalty

SATURATED = 0.999  # the share of the null deviance at which an automatic path stops
SUMMARY_ROWS = 12


@dataclass(frozen=True, repr=False, eq=False)
class LassoPath:
    """The result of `lasso_path`.

    Attributes
    ----------
    lambdas : ndarray
        The penalties that were fitted.
    coef : ndarray
        One row for each lambda, intercept first, on the scale of the user's columns. It is built on first
        use; `sparse_coef` and `coef_at` avoid that.
    names : tuple of str
        One for each column of `coef`.
    n_nonzero, deviance, deviance_explained : ndarray
        For each lambda. The count leaves out the intercept.
    null_deviance : float
        What `deviance_explained` is a share of.
    l1_ratio : float
        As asked for.
    stop_reason : str or None
        Why the path has fewer lambdas than were asked for.
    """

    lambdas: Floats
    null_deviance: float
    l1_ratio: float
    stop_reason: str | None
    _steps: Steps
    _predictor: Predictor

    @property
    def names(self) -> tuple[str, ...]:
        return ("Intercept",) * self._predictor.intercept + self._predictor.encoding.names

    @cached_property
    def coef(self) -> Floats:
        steps, first = self._steps, int(self._predictor.intercept)
        require_memory(len(steps) * self._predictor.n_columns, "coef", "Use sparse_coef or coef_at")
        coef = np.zeros((len(steps), first + self._predictor.n_columns))
        coef[:, :first] = steps.intercepts[:, None]
        coef[steps.owners, first + steps.columns] = steps.coef
        return coef

    @property
    def sparse_coef(self) -> Matrix:
        """`coef` as a SciPy CSR array."""
        steps = self._steps
        parts, shape = (steps.coef, steps.columns, steps.starts), (len(steps), self._predictor.n_columns)
        slopes = scipy.sparse.csr_array(parts, shape=shape, copy=True)
        if not self._predictor.intercept:
            return slopes
        return scipy.sparse.hstack([scipy.sparse.csr_array(steps.intercepts[:, None]), slopes], "csr")

    @property
    def n_nonzero(self) -> Indices:
        return self._steps.sizes

    @property
    def deviance(self) -> Floats:
        return 2 * self._predictor.n_obs * self._steps.losses

    @property
    def deviance_explained(self) -> Floats:
        return 1 - self.deviance / self.null_deviance

    def _step_at(self, at: float) -> Step:
        if isinstance(at, (int, float, np.integer, np.floating)):
            nearest = np.abs(self.lambdas - at).argmin()
            if abs(self.lambdas[nearest] - at) <= 1e-6 * self.lambdas[nearest]:
                return self._steps[int(nearest)]
        raise InputError(
            f"{at!r} is not a lambda of this path. Take one of its `lambdas`, or refit with lambdas=."
        )

    def coef_at(self, at: float) -> Floats:
        """The coefficients at one of `lambdas`.

        Parameters
        ----------
        at : float
            That lambda. Nothing is interpolated.
        """
        return self._predictor.full_coef(self._step_at(at))

    def predict(self, X: Any, offset: Any = None, *, at: float | None = None) -> Floats:
        """Probabilities for new rows: a column for each lambda, or a vector for the lambda `at`.

        Parameters
        ----------
        X, offset
            As in `Fit.predict`.
        at : float, optional
            One of `lambdas`.
        """
        if at is None:
            return self._predictor.probabilities(X, offset, self._steps)
        return self._predictor.probabilities(X, offset, Steps.of(self._step_at(at)))[:, 0]

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each lambda."""
        columns = {"lambda": self.lambdas, "n_nonzero": self.n_nonzero, "deviance": self.deviance}
        return make_frame({**columns, "deviance_explained": self.deviance_explained}, backend)

    @property
    def _title(self) -> str:
        return "Lasso" if self.l1_ratio == 1 else f"Elastic net (l1_ratio {self.l1_ratio:g})"

    def summary(self) -> Summary:
        """The size and the deviance of the fits at up to 12 lambdas."""
        rows = np.unique(np.linspace(0, len(self.lambdas) - 1, SUMMARY_ROWS).round().astype(int))
        table = {
            "lambda": [format_number(value) for value in self.lambdas[rows]],
            "non-zero": [f"{count:,}" for count in self.n_nonzero[rows]],
            "deviance explained": [f"{max(share, 0):.1%}" for share in self.deviance_explained[rows]],
        }
        shown = f" ({len(rows)} shown)" if len(rows) < len(self.lambdas) else ""
        facts = {**self._predictor.facts(), "Lambdas": f"{len(self.lambdas):,}{shown}"}
        notes = [f"The path stopped early: {self.stop_reason}."] if self.stop_reason else []
        return Summary(f"{self._title} path", facts, table, notes)

    def __repr__(self) -> str:
        stopped = f"; stopped early: {self.stop_reason}" if self.stop_reason else ""
        count, (first, last) = len(self.lambdas), self.lambdas[[0, -1]]
        span = f"{count:,} lambdas from {first:.4g} to {last:.4g}" if count > 1 else f"lambda {first:.4g}"
        used = f"up to {self.n_nonzero.max():,} of {self._predictor.n_columns:,} columns"
        return f"<LassoPath: {span}, {used}{stopped}>"


def trace_path(
    lasso: Lasso, grid: Grid, max_nonzero: Any = None, copy: WorkingCopy | None = None
) -> LassoPath:
    most = None if max_nonzero is None else check_count("max_nonzero", max_nonzero, least=0)
    lambdas = lasso.lambdas(grid)
    rising, place = np.unique(lambdas, return_inverse=True)
    place = len(rising) - 1 - place
    least_loss = (1 - SATURATED) * lasso.null_loss if grid.given is None else 0
    steps = lasso.fit(rising[::-1].copy(), copy, least_loss=least_loss, most_active=most)
    if not steps:
        raise InputError(f"Even the largest lambda has more than max_nonzero={most} non-zero coefficients.")
    reason = None
    if grid.given is None and not lasso.lambda_max:
        reason = "no penalised column is correlated with the residuals, so every lambda gives this fit"
    elif len(steps) < len(rising) and steps[-1].loss < least_loss:
        reason = f"the fit explains {SATURATED:.1%} of the deviance, so the data are all but separated"
    elif len(steps) < len(rising):
        reason = f"the next fit has more than max_nonzero={most} non-zero coefficients"
    reached, predictor = place < len(steps), Predictor.of(lasso.problem)
    return LassoPath(
        lambdas[reached],
        2 * predictor.n_obs * lasso.null_loss,
        lasso.penalty.l1_ratio,
        reason,
        steps.take(place[reached]),
        predictor,
    )


def lasso_path(
    X: Any,
    y: Any,
    *,
    lambdas: Any = None,
    n_lambdas: int = 100,
    min_ratio: float | None = None,
    l1_ratio: float = 1.0,
    standardize: bool = True,
    penalty_factor: Any = None,
    max_nonzero: int | None = None,
    tol: float = DEFAULT_TOL,
    intercept: bool = True,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> LassoPath:
    """Fit the logistic Lasso or elastic net at each of a sequence of lambdas.

    The objective is glmnet's: ``-loglik / n + lambda * sum(v * (a |s b| + (1 - a) (s b)^2 / 2))``, where
    ``a`` is `l1_ratio`, ``v`` is `penalty_factor`, and ``s`` is each column's standard deviation.

    Parameters
    ----------
    X, y
        Predictors and a response, or a formula and a frame. `X` may be sparse, and is never changed.
    lambdas : sequence of float, optional
        Positive, in any order; the result keeps that order. By default `n_lambdas` values, evenly spaced on
        the log scale, from the first that sets every penalised coefficient to 0 down to `min_ratio` times it.
    n_lambdas : int
        The length of the default sequence.
    min_ratio : float, optional
        By default 0.01 with more columns than rows, and 0.0001 otherwise.
    l1_ratio : float
        From 0 (ridge) to 1 (the Lasso).
    standardize : bool
        False makes ``s`` 1. Either way the coefficients are on the scale of `X`.
    penalty_factor : sequence or dict, optional
        One value for each column, or a dict by column or term in which the rest are 1. They are rescaled to
        average 1. A column with 0 is not penalised, and one with infinity is left out.
    max_nonzero : int, optional
        Stop before the first fit in which more penalised coefficients are non-zero.
    tol : float
        The largest violation of any column's KKT condition, as a share of lambda.
    intercept, freq_weights, sampling_weights, trials, offset, event, missing, threads
        As in `fit`.
    progress : bool
        Show a bar on long work at a terminal.

    Returns
    -------
    LassoPath

    Raises
    ------
    SeparationError
        If the unpenalised columns alone separate the data.

    Examples
    --------
    >>> import numpy as np, mislogit as ml
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 1000))
    >>> y = 2 * X[:, 0] - 2 * X[:, 1] + rng.logistic(size=200) > 0
    >>> path = ml.lasso_path(X, y)
    >>> path.coef.shape
    (100, 1001)
    >>> np.flatnonzero(path.coef[10, 1:]).tolist()
    [0, 1]
    """
    job, grid = Job.check(threads, progress, "lambdas"), Grid.check(lambdas, n_lambdas, min_ratio)
    problem = as_problem(
        X, y, intercept=intercept, freq_weights=freq_weights, sampling_weights=sampling_weights,
        trials=trials, offset=offset, event=event, missing=missing,
    )  # fmt: skip
    penalty = Penalty.check(problem, penalty_factor, l1_ratio, standardize, tol)
    return trace_path(Lasso(problem, penalty, job), grid, max_nonzero)
