"""`fit`, `select` and `deepest_logistic` as scikit-learn estimators, for a response of two classes."""

import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from mislogit._core.links import probability
from mislogit._types import Floats, Indices, Mask, Matrix
from mislogit.data.frame import Frame
from mislogit.depth.effort import DEFAULT_BUDGET
from mislogit.depth.logistic import deepest_logistic
from mislogit.errors import CollinearityError, InputError, MislogitError, MislogitWarning, SeparationError
from mislogit.model.fitting import fit
from mislogit.model.prediction import predict_linear
from mislogit.model.result import Fit, solution_of
from mislogit.model.solver import MAX_ITER, TOL
from mislogit.runtime.caller import warn
from mislogit.runtime.extras import require
from mislogit.runtime.options import check_choice, check_count
from mislogit.selection.gic import select

require("sklearn", "mislogit.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, check_array, compute_sample_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

__all__ = ["DeepestClassifier", "GICSelector", "LogisticRegression"]


class _Binary:
    """Reads data by scikit-learn's rules, and leaves the search for bad values to the wrapped function."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _matrix(self, X: Any, reset: bool) -> Matrix:
        # check_array takes longer than a small fit.
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f":
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, accept_sparse=("csr", "csc"), ensure_all_finite=False)

    def _named(self, X: Matrix, columns: Indices | None = None) -> Any:
        """X, or some of its columns, under the names that it came with."""
        names = getattr(self, "feature_names_in_", None)
        if columns is None and (names is None or not isinstance(X, np.ndarray)):
            return X
        kept = range(X.shape[1]) if columns is None else columns.tolist()
        labels = [f"x{j}" if names is None else names[j] for j in kept]
        part = X if columns is None else X[:, columns]
        dense = part if isinstance(part, np.ndarray) else part.toarray()
        return Frame(labels, lambda k: dense[:, k], len(dense)) if labels else dense


class _Classifier(_Binary, ClassifierMixin, BaseEstimator):
    _columns: Indices | None  # those that the wrapped function was given, if not all

    def _log_odds(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _set_coef(self, coef: Floats, intercept: bool, kept: Indices | None = None) -> None:
        """`kept` are those of `_columns` that have a coefficient, if not all."""
        columns = np.arange(self.n_features_in_) if self._columns is None else self._columns
        self.coef_ = np.zeros((1, self.n_features_in_))
        self.coef_[0, columns if kept is None else columns[kept]] = coef[int(intercept) :]
        self.intercept_ = np.array([coef[0] if intercept else 0.0])

    def decision_function(self, X: Any) -> Floats:
        """The log odds of ``classes_[1]``."""
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        X = self._matrix(X, reset=False)
        return self._log_odds(X if self._columns is None else X[:, self._columns])

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities, with a column for each of `classes_`."""
        eta = self.decision_function(X)
        return np.column_stack([probability("logit", -eta), probability("logit", eta)])

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, which stays finite where that rounds to 0."""
        return -np.logaddexp(0, np.outer(self.decision_function(X), [1, -1]))

    def predict(self, X: Any) -> Any:
        """The more probable class."""
        is_event = self.decision_function(X) > 0
        return self.classes_[is_event.astype(np.intp)]


class LogisticRegression(_Classifier):
    """`mislogit.fit` as a classifier. Unlike scikit-learn's own, it has no ridge penalty.

    Parameters
    ----------
    method, cov, rescale, tol, max_iter, threads
        As in `mislogit.fit`. ``cov=None`` gives no p-values, and with many predictors no rescaling either.
    fit_intercept : bool
    collinear : {"drop", "raise"}
        "drop" gives a coefficient of 0 to a column that is constant or depends on earlier ones, such as the
        last of a full set of dummies. With more columns than rows, it keeps those that a `GICSelector`
        chooses, and there are no p-values.
    class_weight : dict or "balanced", optional
        These are sampling weights, so they do not inflate the sample size in tests.
    weighting : {"auto", "frequency", "sampling"}
        Whether `sample_weight` is `freq_weights` or `sampling_weights`. "auto" takes whole numbers to count
        repeated rows, as scikit-learn does, and any others as sampling weights.

    Attributes
    ----------
    fit_ : Fit
        With the p-values and intervals. In a pickle or deep copy of the estimator it holds no data.
    coef_ : ndarray of shape (1, n_features_in_)
    intercept_, n_iter_ : ndarray of shape (1,)
    classes_ : ndarray of shape (2,)
        Sorted. The second is the event.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], ["well", "well", "ill", "well", "ill", "ill"]
    >>> model = LogisticRegression().fit(X, y)
    >>> model.predict([[0.5]]).tolist(), model.coef_.round(2), model.fit_.pvalues.shape
    (['well'], array([[-1.21]]), (2,))
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        cov: str | None = "robust",
        rescale: bool | None = None,
        fit_intercept: bool = True,
        collinear: str = "drop",
        class_weight: Any = None,
        weighting: str = "auto",
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.cov = cov
        self.rescale = rescale
        self.fit_intercept = fit_intercept
        self.collinear = collinear
        self.class_weight = class_weight
        self.weighting = weighting
        self.tol = tol
        self.max_iter = max_iter
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None, cluster: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y
            Numeric predictors, and labels of two classes.
        sample_weight : array-like, optional
            See `weighting`.
        cluster : array-like, optional
            A label for each row, as in `mislogit.fit`.
        """
        if isinstance(cluster, str):
            raise InputError(
                f"cluster must have a label for each row, such as data[{cluster!r}], not a name."
            )
        X = self._matrix(X, reset=True)
        y, classes, event = _read_labels(y)
        counts, sampling = self._weights(y, sample_weight)
        self._columns, cov = None, self.cov
        if self.collinear == "drop" and self._is_too_wide(X, counts, sampling):
            self._columns, cov = self._select(X, y, sample_weight), None
        run = partial(
            fit, self._named(X, self._columns), y, method=self.method, rescale=self.rescale,
            intercept=self.fit_intercept, freq_weights=counts, sampling_weights=sampling, cluster=cluster,
            event=event, collinear=self.collinear, tol=self.tol, max_iter=self.max_iter, threads=self.threads,
        )  # fmt: skip
        try:
            result = run(cov=cov)
        except SeparationError:
            if cov != "robust" or (sampling is None and cluster is None):
                raise
            # One separated fold must not end a search, which needs only predictions.
            result = run(cov=None)
            warn("With sampling weights, class weights or clusters, separated data have no p-values.")
        # Firth's p-values go back to the data when first read, and by then the caller may have changed them.
        self.fit_ = result if result.method == "mle" else deepcopy(result)
        self.classes_, self.n_iter_ = classes, np.array([result.n_iter])
        self._set_coef(result.coef, self.fit_intercept, solution_of(result).estimate.scaling.columns)
        return self

    def _weights(self, y: Any, sample_weight: Any) -> tuple[Floats | None, Floats | None]:
        """The frequency weights and the sampling weights."""
        weights, sampled = _read_weights(sample_weight, len(y), self.weighting)
        counts, sampling = (None, weights) if sampled else (weights, None)
        if self.class_weight is None:
            return counts, sampling
        by_class = compute_sample_weight(self.class_weight, y)
        if self.class_weight == "balanced" and weights is not None:
            first = y == y[0]
            by_class = np.where(first, weights[~first].sum(), weights[first].sum())
        return counts, by_class if sampling is None else by_class * sampling

    def _is_too_wide(self, X: Matrix, *weights: Floats | None) -> bool:
        given = [each for each in weights if each is not None]
        rows = np.count_nonzero(np.all(given, axis=0)) if given else X.shape[0]
        return bool(0 < rows - bool(self.fit_intercept) < X.shape[1])

    def _select(self, X: Matrix, y: Any, sample_weight: Any) -> Indices:
        """`fit` refuses more columns than rows, but scikit-learn requires an estimator to accept them."""
        selector = GICSelector(
            min_size=int(not self.fit_intercept), fit_intercept=self.fit_intercept, weighting=self.weighting,
            threads=self.threads,
        )  # fmt: skip
        columns: Indices = selector.fit(X, y, sample_weight).get_support(indices=True)
        warn(
            f"With more columns than rows, a GICSelector chose {len(columns):,} of the {X.shape[1]:,}, "
            "and there are no p-values. For valid ones, use mislogit.split_pvalues."
        )
        return columns

    def _log_odds(self, X: Matrix) -> Floats:
        return predict_linear(solution_of(self.fit_).shown(), X, None, self.threads)[1]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "fit_" in state:
            state["fit_"] = _without_data(self.fit_)
        return state


class GICSelector(_Binary, SelectorMixin, BaseEstimator):
    """`mislogit.select` as a feature selector.

    The p-values of a later step that is fitted to the same rows are not valid: use `split_pvalues`.

    Parameters
    ----------
    method, order, penalty, gamma, keep, max_size, folds, threads
        As in `mislogit.select`.
    min_size : int
        If fewer columns are chosen, the best model of this size stands in, with a warning, because
        scikit-learn's estimators refuse a matrix without columns.
    fit_intercept : bool
    weighting : {"auto", "frequency", "sampling"}
        As in `LogisticRegression`. Sampling weights are scaled to add up to Kish's effective sample size.
    random_state : int or RandomState, optional
        For the folds of ``method="sscv"``.

    Attributes
    ----------
    selection_ : Selection
    support_ : ndarray of bool

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((300, 500))
    >>> y = 2 * (X[:, 3] - X[:, 7]) + rng.logistic(size=300) > 0
    >>> GICSelector().fit(X, y).get_feature_names_out().tolist()
    ['x3', 'x7']
    """

    def __init__(
        self,
        *,
        method: str = "ssnet",
        order: str = "lasso",
        penalty: str | float = "ebic",
        gamma: float | None = None,
        keep: Any = None,
        min_size: int = 1,
        max_size: int | None = None,
        folds: Any = 10,
        fit_intercept: bool = True,
        weighting: str = "auto",
        random_state: Any = None,
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.order = order
        self.penalty = penalty
        self.gamma = gamma
        self.keep = keep
        self.min_size = min_size
        self.max_size = max_size
        self.folds = folds
        self.fit_intercept = fit_intercept
        self.weighting = weighting
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Select the columns.

        Parameters
        ----------
        X, y
            Numeric predictors, and labels of two classes.
        sample_weight : array-like, optional
            See `weighting`.
        """
        least = check_count("min_size", self.min_size, least=0)
        X = self._matrix(X, reset=True)
        y, _, event = _read_labels(y)
        weights, sampled = _read_weights(sample_weight, len(y), self.weighting)
        run = partial(
            select, self._named(X), y, method=self.method, order=self.order, penalty=self.penalty,
            gamma=self.gamma, keep=self.keep, max_size=self.max_size, folds=self.folds,
            seed=_seed(self.random_state), intercept=self.fit_intercept, event=event, threads=self.threads,
            progress=False,
        )  # fmt: skip
        if sampled and weights is not None and weights.min() >= 0 and weights.any():
            # Counted as people, weights in the thousands would select every column.
            weights = weights / weights.max()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "freq_weights is", MislogitWarning)
                selection = run(freq_weights=weights * (weights.sum() / (weights @ weights)))
        else:
            selection = run(freq_weights=weights)
        self.selection_ = selection
        support = selection.support
        if len(support) < least:
            support = next((model for model in selection.models if len(model) >= least), selection.models[-1])
            warn(
                f"The criterion chose {len(selection.support):,} columns, and {len(support):,} are passed on "
                f"because min_size={least}. There is no evidence that the added ones matter."
            )
        self.support_ = np.isin(np.arange(X.shape[1]), support)
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class DeepestClassifier(_Classifier):
    """`mislogit.deepest_logistic` as a classifier. It takes no weights, and drops collinear columns.

    Parameters
    ----------
    ties, refit, exact, budget, threads
        As in `mislogit.deepest_logistic`.
    threshold : float, optional
        The probability on the boundary that is searched for; by default, the share of events. `predict`
        always cuts at one half, so 0.5 makes it that boundary.
    random_state : int or RandomState, optional
        For the local search.

    Attributes
    ----------
    fit_ : DeepestLogistic
    coef_, intercept_, classes_
        As in `LogisticRegression`.

    Examples
    --------
    >>> X, y = np.c_[[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 90]], [0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 0]
    >>> DeepestClassifier(refit=True).fit(X, y).predict([[2], [9]])
    array([0, 1])
    """

    def __init__(
        self,
        *,
        ties: str = "median",
        refit: bool = False,
        threshold: float | None = None,
        exact: bool | None = None,
        budget: float = DEFAULT_BUDGET,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.ties = ties
        self.refit = refit
        self.threshold = threshold
        self.exact = exact
        self.budget = budget
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y
            Numeric predictors, and labels of two classes.
        """
        X = self._matrix(X, reset=True)
        y, classes, event = _read_labels(y)
        run = partial(
            deepest_logistic, y=y, ties=self.ties, refit=self.refit, threshold=self.threshold, event=event,
            exact=self.exact, budget=self.budget, seed=_seed(self.random_state), threads=self.threads,
            progress=False,
        )  # fmt: skip
        try:
            self.fit_, self._columns = run(self._named(X)), None
        except CollinearityError:
            pilot = fit(X, y, method="firth", cov=None, event=event, collinear="drop", threads=self.threads)
            self._columns = solution_of(pilot).estimate.scaling.columns
            self.fit_ = run(self._named(X, self._columns))
        self.classes_ = classes
        self._set_coef(self.fit_.coef, intercept=True)
        return self

    def _log_odds(self, X: Matrix) -> Floats:
        return self.fit_._linear_predictor(X)


def _read_labels(y: Any) -> tuple[Any, Any, Any]:
    """The labels as a vector, their classes, and the `event` option, which is None where it is plain."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        y = column_or_1d(y, warn=True)
    if y.dtype.kind in "biuf" and 0 < np.count_nonzero(y == 1) == len(y) - np.count_nonzero(y == 0) < len(y):
        return y, np.array([0, 1], y.dtype), None
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind != "binary":
        prefix = "Unknown label type. " * (kind == "continuous")
        raise InputError(f"{prefix}Only binary classification is supported. The target is {kind}.")
    classes = np.unique(y)
    return y, classes, classes.tolist()[-1]


def _read_weights(sample_weight: Any, n_rows: int, weighting: str) -> tuple[Floats | None, bool]:
    """The weights, and whether they are sampling weights rather than counts."""
    weighting = check_choice("weighting", weighting, ("auto", "frequency", "sampling"))
    if sample_weight is None:
        return None, False
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows:,} rows.")
    return weights, bool(
        (weights != weights.round()).any()
    ) if weighting == "auto" else weighting == "sampling"


def _seed(random_state: Any) -> Any:
    return random_state.randint(2**31 - 1) if hasattr(random_state, "randint") else random_state


def _without_data(result: Fit) -> Fit:
    with suppress(MislogitError):
        return result.without_data()
    # The caller's arrays have changed, or a profile failed. Neither may stop a model from being saved.
    solution = solution_of(result)
    separation = solution.separation and solution.separation.without_data()
    return Fit(replace(solution, model=None, separation=separation, recalibration=None))
