"""`fit` as a classifier."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import compute_sample_weight

from mislogit._types import Floats, Indices, Matrix
from mislogit.errors import InputError, MislogitError, SeparationError
from mislogit.model.fitting import fit
from mislogit.model.inference.prediction import predict_linear
from mislogit.model.result import Fit, solution_of
from mislogit.model.solver import MAX_ITER, TOL
from mislogit.runtime.caller import warn
from mislogit.sklearn.base import Classifier, read_labels, read_weights
from mislogit.sklearn.selector import GICSelector


class LogisticRegression(Classifier):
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
        y, classes, event = read_labels(y)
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
        weights, sampled = read_weights(sample_weight, len(y), self.weighting)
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


def _without_data(result: Fit) -> Fit:
    with suppress(MislogitError):
        return result.without_data()
    # The caller's arrays have changed, or a profile failed. Neither may stop a model from being saved.
    solution = solution_of(result)
    separation = solution.separation and solution.separation.without_data()
    return Fit(replace(solution, model=None, separation=separation, recalibration=None))
