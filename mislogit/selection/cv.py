"""Choosing lambda by cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mislogit._core.links import probability
from mislogit._types import Floats, Indices
from mislogit.data import Problem, as_problem
from mislogit.errors import InputError
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_number
from mislogit.runtime.options import Seed, check_choice, check_count, make_generator
from mislogit.selection.folds import Folds, deal, smaller_class
from mislogit.selection.jobs import Job, run_jobs
from mislogit.selection.lasso import Lasso
from mislogit.selection.linear import Steps
from mislogit.selection.path import LassoPath, trace_path
from mislogit.selection.penalty import DEFAULT_TOL, Grid, Penalty
from mislogit.selection.refit import row_losses

MOST_FOLDS = 10_000
MEASURES = ("deviance", "brier", "error", "auc")
THREADED_CELLS = 10_000
RANKED_AT_ONCE = 1 << 22


def _auc(y: Floats, eta: Floats, weight: Floats) -> float:
    rank = np.unique(eta, return_inverse=True)[1]
    events, others = np.bincount(rank, weight * y), np.bincount(rank, weight * (1 - y))
    return (events * (others.cumsum() - others / 2)).sum() / (events.sum() * others.sum())


def _losses(measure: str, y: Floats, eta: Floats) -> Floats:
    if measure == "deviance":
        return 2 * row_losses(y, eta)
    if measure == "brier":
        return (y - probability("logit", eta)) ** 2 + y * (1 - y)
    return np.where(eta > 0, 1 - y, y)


def _score(measure: str, steps: Steps, held_out: Problem) -> Floats:
    """Of each fit, on the rows that have weight."""
    assert held_out.weight is not None
    rows = np.flatnonzero(held_out.weight)
    y, weight = held_out.y[rows], held_out.weight[rows] / held_out.weight.sum()
    offset, scores = 0 * y if held_out.offset is None else held_out.offset[rows], np.zeros(len(steps))
    if measure == "auc":  # which needs all the rows of a fit at once
        for places in np.array_split(
            np.arange(len(steps)), min(len(steps), len(rows) * len(steps) // RANKED_AT_ONCE + 1)
        ):
            etas = np.concatenate([eta for _, eta in steps.take(places).linear_predictors(held_out.X, rows)])
            scores[places] = [_auc(y, eta + offset, weight) for eta in etas.T]
        return scores
    for part, eta in steps.linear_predictors(held_out.X, rows):
        losses = _losses(measure, y[part].repeat(len(steps)), (eta + offset[part, None]).ravel())
        scores += np.einsum(
            "i,ij->j", weight[part], losses.reshape(eta.shape)
        )  # ties stay ties, unlike in BLAS
    return scores


@dataclass(frozen=True, repr=False, eq=False)
class LassoCV:
    """The result of `lasso_cv`.

    Attributes
    ----------
    path : LassoPath
        Fitted to all the data.
    lambdas, curve, curve_se : ndarray
        The held-out `measure` at each lambda, and its standard error over the folds.
    lambda_min : float
        The lambda with the best `curve`.
    lambda_1se : float
        The largest lambda within one standard error of that.
    coef, names
        The coefficients at `lambda_1se`, intercept first, and their names.
    measure : str
        As asked for.
    n_folds : int
    """

    path: LassoPath
    curve: Floats
    curve_se: Floats
    lambda_min: float
    lambda_1se: float
    measure: str
    n_folds: int

    @property
    def lambdas(self) -> Floats:
        return self.path.lambdas

    @property
    def names(self) -> tuple[str, ...]:
        return self.path.names

    @property
    def coef(self) -> Floats:
        return self.coef_at("1se")

    def _lambda(self, at: str | float) -> float:
        if isinstance(at, str):
            return self.lambda_min if check_choice("at", at, ("min", "1se")) == "min" else self.lambda_1se
        return at

    def coef_at(self, at: str | float) -> Floats:
        """The coefficients at one lambda, intercept first.

        Parameters
        ----------
        at : {"1se", "min"} or float
            `lambda_1se`, `lambda_min` or one of `lambdas`.
        """
        return self.path.coef_at(self._lambda(at))

    def predict(self, X: Any, offset: Any = None, *, at: str | float = "1se") -> Floats:
        """Probabilities for new rows, at one lambda.

        Parameters
        ----------
        X, offset
            As in `Fit.predict`.
        at : {"1se", "min"} or float
            `lambda_1se`, `lambda_min` or one of `lambdas`.
        """
        return self.path.predict(X, offset, at=self._lambda(at))

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each lambda."""
        columns = {"lambda": self.lambdas, "n_nonzero": self.path.n_nonzero}
        return make_frame({**columns, self.measure: self.curve, "se": self.curve_se}, backend)

    def summary(self) -> Summary:
        """The fits at `lambda_min` and `lambda_1se`."""
        rows = [int(np.argmax(self.lambdas == value)) for value in (self.lambda_min, self.lambda_1se)]
        table = {"": ["min", "1se"], "lambda": [format_number(value) for value in self.lambdas[rows]]}
        table["non-zero"] = [f"{count:,}" for count in self.path.n_nonzero[rows]]
        table[self.measure] = [format_number(value) for value in self.curve[rows]]
        table["se"] = [format_number(value) for value in self.curve_se[rows]]
        notes = list(self.path.summary().notes)
        if len(self.lambdas) > 1 and self.lambda_min == self.lambdas.min() and not notes:
            notes.append("The best lambda is the smallest that was tried, so a smaller one may be better.")
        title = f"{self.path._title}, {self.n_folds}-fold cross-validation"
        return Summary(title, self.path._predictor.facts(), table, notes)

    def __repr__(self) -> str:
        return (
            f"<LassoCV: {self.n_folds} folds, {self.measure}; lambda_min {self.lambda_min:.4g}, "
            f"lambda_1se {self.lambda_1se:.4g}>"
        )


def make_folds(lasso: Lasso, folds: Any, seed: Seed) -> Folds:
    """From the problem's labels "folds", or else `folds` random ones that keep its "groups" whole."""
    problem, rng = lasso.problem, make_generator(seed)
    given: Indices | None = problem.labels.get("folds")
    if given is None:
        return deal(problem, check_count("folds", folds, 2, MOST_FOLDS), problem.labels.get("groups"), rng)
    if "groups" in problem.labels:
        raise InputError("Pass groups with a number of folds, or each row's fold, not both.")
    used = np.unique(given[lasso.weight > 0])
    if not 2 <= len(used) <= MOST_FOLDS:
        raise InputError(f"folds must have from 2 to {MOST_FOLDS:,} different labels; got {len(used):,}.")
    return Folds(problem, len(used), np.searchsorted(used, given))


def cross_validate(lasso: Lasso, grid: Grid, folds: Folds, measure: str, max_nonzero: Any = None) -> LassoCV:
    for fold in range(folds.count):
        training, held_out = folds.split(fold)
        if not smaller_class(training):
            raise InputError(
                "One fold holds all the events or all the non-events, so the rest have one class. "
                "Cross-validation needs each class in at least two folds."
            )
        if measure == "auc" and not smaller_class(held_out):
            raise InputError(
                "measure='auc' needs both classes in every fold. Use fewer folds, or 'deviance'."
            )
    copy = lasso.make_copy(lasso.lambdas(grid))
    path = trace_path(lasso, grid, max_nonzero, copy)
    rising, place = np.unique(path.lambdas, return_inverse=True)

    def score(fold: int, job: Job) -> tuple[float, Floats]:
        training, held_out = folds.split(fold)
        assert held_out.weight is not None
        steps = Lasso(training, lasso.penalty, job, rough=True).fit(rising[::-1].copy(), copy)
        return held_out.weight.sum(), _score(measure, steps, held_out)

    job = lasso.job.alone_if(lasso.problem.X.size < THREADED_CELLS)
    sizes, scores = zip(*run_jobs(score, range(folds.count), job, "folds"), strict=True)
    values = np.array(scores)[:, ::-1][:, place]
    curve = np.average(values, axis=0, weights=sizes)
    se = np.sqrt(np.average((values - curve) ** 2, axis=0, weights=sizes) / (folds.count - 1))
    loss = -curve if measure == "auc" else curve
    best = np.lexsort((-path.lambdas, loss))[0]
    simplest = path.lambdas[loss <= loss[best] + se[best]].max()
    return LassoCV(path, curve, se, float(path.lambdas[best]), float(simplest), measure, folds.count)


def lasso_cv(
    X: Any,
    y: Any,
    *,
    folds: Any = 10,
    groups: Any = None,
    measure: str = "deviance",
    seed: Seed = None,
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
) -> LassoCV:
    """Fit a Lasso path, and choose its lambda by cross-validation.

    The folds run in parallel on one shared copy of `X`. Each is standardised by its own training rows.

    Parameters
    ----------
    X, y
        Predictors and a response, or a formula and a frame.
    folds : int or labels
        The number of random folds, stratified by the response; or each row's fold.
    groups : labels, optional
        Rows with the same label stay in one fold. Use it for repeated measurements.
    measure : {"deviance", "brier", "error", "auc"}
        Per person. "error" is the share misclassified at a probability of one half.
    seed : int or Generator, optional
        For the random folds. Pass one to make the result repeat.
    lambdas, n_lambdas, min_ratio, l1_ratio, standardize, penalty_factor, max_nonzero, tol
        As in `lasso_path`.
    intercept, freq_weights, sampling_weights, trials, offset, event, missing, threads, progress
        As in `lasso_path`.

    Returns
    -------
    LassoCV

    Examples
    --------
    >>> import numpy as np, mislogit as ml
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 1000))
    >>> y = 2 * X[:, 0] - 2 * X[:, 1] + rng.logistic(size=200) > 0
    >>> cv = ml.lasso_cv(X, y, seed=0)
    >>> cv.lambda_1se >= cv.lambda_min
    True
    >>> cv.predict(X[:3]).shape
    (3,)
    """
    job, grid = Job.check(threads, progress, "lambdas"), Grid.check(lambdas, n_lambdas, min_ratio)
    measure = check_choice("measure", measure, MEASURES)
    problem = as_problem(
        X, y, intercept=intercept, freq_weights=freq_weights, sampling_weights=sampling_weights,
        trials=trials, offset=offset, event=event, missing=missing, labels=fold_labels(folds, groups),
    )  # fmt: skip
    lasso = Lasso(problem, Penalty.check(problem, penalty_factor, l1_ratio, standardize, tol), job)
    return cross_validate(lasso, grid, make_folds(lasso, folds, seed), measure, max_nonzero)


def fold_labels(folds: Any, groups: Any) -> dict[str, Any]:
    """The per-row labels among these options, for `as_problem`."""
    return {"groups": groups, "folds": folds if hasattr(folds, "__len__") else None}
