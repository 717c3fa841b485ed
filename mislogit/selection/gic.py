"""Two-step selection (Kubkowski and Mielniczuk): the Lasso orders the columns, and GIC picks a prefix."""

import warnings
from dataclasses import dataclass
from math import ceil, inf, log
from typing import Any

import numpy as np

from mislogit._types import Floats, Indices, Mask
from mislogit.data import as_problem
from mislogit.errors import InputError, MislogitWarning, SeparationWarning
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.options import Seed, check_between, check_choice, check_count
from mislogit.runtime.progress import progress_bar
from mislogit.runtime.threads import serial_blas
from mislogit.selection.candidates import check_keep, count_candidates, noise_lambda, screening_lasso
from mislogit.selection.cv import cross_validate, fold_labels, make_folds
from mislogit.selection.jobs import Job
from mislogit.selection.lasso import Lasso
from mislogit.selection.linear import Predictor, Step, Steps, count_people
from mislogit.selection.penalty import Grid
from mislogit.selection.refit import fit_columns
from mislogit.selection.search import Criterion, Search
from mislogit.selection.taming import tame

PENALTIES = ("aic", "bic", "ric", "ebic", "hgbicp")
NET_SIZE = 20
LEAST_LAMBDA = 1e-6  # a column that enters below it is little more than a rounded copy of kept ones


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """The result of `select`. It has no p-values, since those of a refit would ignore the selection.

    Attributes
    ----------
    support : ndarray
        The sorted positions of the selected and kept columns.
    names : tuple of str
        Their names.
    terms : dict
        Those names by term, so that a factor's dummies stand under the factor.
    coef : ndarray
        The intercept, then the refitted coefficient of each column of `support`.
    full_coef : ndarray
        The same with a 0 for every other column.
    deviance : float
        Of the refit.
    criterion, models
        For sizes 0, 1, ..., not counting kept columns: the least criterion that was met, and its support.
    penalty : float
        What each selected column adds to the criterion.
    method : str
        As asked for.
    separated : bool
        Whether the selected columns separate the data, in which case `coef` is Firth's estimate.
    """

    support: Indices
    names: tuple[str, ...]
    terms: dict[str, tuple[str, ...]]
    coef: Floats
    deviance: float
    criterion: Floats
    models: tuple[Indices, ...]
    penalty: float
    method: str
    separated: bool
    _penalty_name: str
    _predictor: Predictor

    @property
    def full_coef(self) -> Floats:
        return self._predictor.full_coef(self._fit)

    @property
    def _fit(self) -> Step:
        first = int(self._predictor.intercept)
        return Step(self.support, self.coef[first:], self.coef[:first].sum(), loss=np.nan)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Probabilities for new rows, which have all the columns that the selection saw."""
        return self._predictor.probabilities(X, offset, Steps.of(self._fit))[:, 0]

    def _table(self) -> dict[str, Any]:
        first = ["Intercept"] * self._predictor.intercept
        term_of = {name: term for term, names in self.terms.items() for name in names}
        return {
            "name": [*first, *self.names],
            "term": [*first, *map(term_of.get, self.names)],
            "coef": self.coef,
        }

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each coefficient."""
        return make_frame(self._table(), backend)

    def summary(self) -> Summary:
        """The selected columns and their refitted coefficients."""
        columns, size = self._table(), len(self.support) - len(self.models[0])
        labels, cells, previous = [], [], None
        for name, term, value in zip(*columns.values(), strict=True):
            if term not in (name, previous):
                labels.append(term)
                cells.append("")
            labels.append(name if name == term else f"  {name}")
            cells.append(format_number(value))
            previous = term
        nearby = range(max(size - 2, 0), min(size + 3, len(self.criterion)))
        kept = f", and {len(self.models[0]):,} kept" if len(self.models[0]) else ""
        facts = {
            **self._predictor.facts(),
            "Selected": f"{size:,}{kept}",
            "Penalty": f"{format_number(self.penalty)} a column{self._penalty_name}",
            "GIC by size": ", ".join(f"{k}: {self.criterion[k]:.1f}" for k in nearby),
        }
        notes = ["Selection inflates the coefficients of weak columns. For tests, call split_pvalues()."]
        if self.separated:
            notes.insert(0, "The selected columns separate the data, so these are Firth's coefficients.")
        return Summary(f"Two-step selection ({self.method})", facts, {"term": labels, "coef": cells}, notes)

    def __repr__(self) -> str:
        chosen = format_list(self.terms) or "no columns"
        return f"<Selection: {chosen} ({len(self.support):,} of {self._predictor.n_columns:,} columns)>"


def _criterion(penalty: Any, gamma: Any, n: float, p: int) -> Criterion:
    if gamma is not None and not (isinstance(penalty, str) and penalty.lower() == "ebic"):
        raise InputError("gamma applies only to penalty='ebic'.")
    if not isinstance(penalty, str):
        return Criterion(check_between("penalty", penalty, 0, inf))
    gamma = 1 if gamma is None else gamma
    if gamma != 0:
        gamma = check_between("gamma", gamma, 0, inf)
    log_n, log_p = log(max(n, 2)), log(max(p, 1))
    per_column = {
        "aic": 2,
        "bic": log_n,
        "ric": 2 * log(max(p, 2)),
        "ebic": log_n + 2 * gamma * log_p,
        "hgbicp": log_n + 2 * log_p + 1,  # the 1 is each column's share of tr H when the model is right
    }
    name = check_choice("penalty", penalty, PENALTIES)
    return Criterion(float(per_column[name]), with_misfit=name == "hgbicp")


def _choose_lambdas(lasso: Lasso, method: str, grid: Grid, folds: Any, seed: Seed) -> Floats:
    if method == "ss":
        if grid.given is not None and len(grid.given) > 1:
            raise InputError("method='ss' takes one lambda. For several, use 'ssnet' or 'sscv'.")
        return np.array([noise_lambda(lasso)]) if grid.given is None else grid.given
    wide = np.count_nonzero(lasso.weight) <= count_candidates(lasso)
    largest = lasso.lambda_max
    if grid.given is None and 0 < largest <= 2 * LEAST_LAMBDA:
        return np.ones(1)
    ratio = max(0.05 if wide else 0.001, LEAST_LAMBDA / (largest or 1))
    if method == "ssnet":
        return np.unique(lasso.lambdas(Grid(grid.given, NET_SIZE, ratio)))[::-1].copy()
    grid = Grid(grid.given, 50, ratio)
    return np.array([cross_validate(lasso, grid, make_folds(lasso, folds, seed), "deviance").lambda_1se])


def select(
    X: Any,
    y: Any,
    *,
    method: str = "ssnet",
    order: str = "lasso",
    penalty: str | float = "ebic",
    gamma: float | None = None,
    keep: Any = None,
    max_size: int | None = None,
    lambdas: Any = None,
    folds: Any = 10,
    groups: Any = None,
    seed: Seed = None,
    intercept: bool = True,
    freq_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> Selection:
    """Select columns by the Lasso, and then by an information criterion.

    The Lasso's non-zero columns are put in order, and the prefix with the least deviance plus `penalty` times
    its size wins. The target is the support of the best logistic approximation, so the link may be wrong.

    Parameters
    ----------
    X, y
        Predictors and a response, or a formula and a frame.
    method : {"ssnet", "ss", "sscv"}
        Order the columns at each of 20 lambdas, at one lambda, or at the cross-validated `lambda_1se`.
    order : {"lasso", "wald"}
        By standardised Lasso coefficient, or by Wald statistic in a refit of the Lasso's support.
    penalty : {"ebic", "aic", "bic", "ric", "hgbicp"} or float
        For each column: log n + 2 gamma log p, 2, log n, 2 log p, or that number. "hgbicp" is "ebic" plus
        a term that grows with the model's misspecification. "aic" and "bic" select too much if p is large.
    gamma : float, optional
        For "ebic"; 1 by default. With few rows, 0.5 misses fewer columns and admits more false ones.
    keep : name, position, or a sequence or mask of them, optional
        Columns or terms that every model holds, free of both penalties.
    max_size : int, optional
        The most columns to select. By default a quarter of the observations.
    lambdas : float or sequence, optional
        In place of the method's own.
    folds, groups, seed
        For "sscv", as in `lasso_cv`.
    intercept, freq_weights, trials, offset, event, missing, threads, progress
        As in `lasso_path`.

    Returns
    -------
    Selection

    Warns
    -----
    SeparationWarning
        If the selected columns separate the data.

    Examples
    --------
    >>> import numpy as np, mislogit as ml
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((300, 2000))
    >>> y = (X[:, 3] - X[:, 7]) ** 3 + rng.logistic(size=300) > 0
    >>> ml.select(X, y)
    <Selection: x3, x7 (2 of 2,000 columns)>
    """
    method = check_choice("method", method, ("ssnet", "ss", "sscv"))
    order = check_choice("order", order, ("lasso", "wald"))
    _criterion(penalty, gamma, 2, 2)  # refuse a bad option before the long work
    job, grid = Job.check(threads, progress, "lambdas"), Grid.check(lambdas, NET_SIZE, None)
    if method != "sscv" and (groups is not None or not np.array_equal(folds, 10)):
        raise InputError("folds and groups apply only to method='sscv'.")
    problem = as_problem(
        X, y, intercept=intercept, freq_weights=freq_weights, trials=trials, offset=offset, event=event,
        missing=missing, labels=fold_labels(folds, groups),
    )  # fmt: skip
    n = count_people(problem)
    limit = ceil(n / 4) if max_size is None else check_count("max_size", max_size, least=0)
    kept = check_keep(problem, keep)
    lasso = screening_lasso(problem, kept, job)
    tamed = tame(lasso)
    screens = [lasso] if tamed is None else [screening_lasso(tamed.problem, kept, job), lasso]
    criterion = _criterion(penalty, gamma, n, count_candidates(screens[0]))
    paths = [(screen, screen.fit(_choose_lambdas(screen, method, grid, folds, seed))) for screen in screens]
    with serial_blas:
        search = Search(lasso, criterion, limit, tamed)
        orderings = [search.order_by_lasso(screen, step) for screen, steps in paths for step in steps]
        if order == "wald":
            search.order_by_wald(orderings)
        search.bound_by_union(orderings)
        with progress_bar(len(orderings), job.label and "refits") as advance:
            for ordering in orderings:
                search.run(ordering)
                advance(1)
        models, scores = search.by_size(orderings)
    if len(search.best) == limit < max(len(ordering.columns) for ordering in orderings) and max_size is None:
        warnings.warn(
            f"The selection reached its limit of {limit:,} columns. Raise max_size, or use a larger penalty.",
            MislogitWarning,
            stacklevel=2,
        )
    supports = tuple(np.unique(np.array([*kept, *search.forced, *model], np.intp)) for model in models)
    label = f" ({penalty.lower()})" if isinstance(penalty, str) else ""
    return _report(
        lasso,
        screens[0].usable | lasso.usable,
        supports[len(search.best)],
        supports,
        scores,
        criterion.per_column,
        method,
        label,
    )


def _report(
    lasso: Lasso, usable: Mask, support: Indices, models: tuple[Indices, ...], scores: Floats,
    penalty: float, method: str, label: str,
) -> Selection:  # fmt: skip
    usable, slopes = usable[support], np.zeros(len(support))
    fit, predictor = (
        fit_columns(lasso.problem, support[usable], lasso.job.threads),
        Predictor.of(lasso.problem),
    )
    terms = predictor.names_by_term(support)
    names = tuple(name for names in terms.values() for name in names)
    slopes[usable] = fit.slopes
    coef, separated = np.append([fit.intercept] * predictor.intercept, slopes), len(fit.diverging) > 0
    if separated:
        warnings.warn(
            f"The selected columns ({format_list(names)}) separate the data, so coef holds Firth's estimate. "
            "Check that none of them was derived from the response.",
            SeparationWarning,
            stacklevel=3,
        )
    return Selection(
        support, names, terms, coef, fit.deviance, scores, models, penalty, method, separated, label,
        predictor,
    )  # fmt: skip
