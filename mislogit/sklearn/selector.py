"""`select` as a feature selector."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from mislogit._types import Mask
from mislogit.errors import MislogitWarning
from mislogit.runtime.caller import warn
from mislogit.runtime.options import check_count
from mislogit.selection.gic import select
from mislogit.sklearn.base import Binary, read_labels, read_seed, read_weights


class GICSelector(Binary, SelectorMixin, BaseEstimator):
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
        y, _, event = read_labels(y)
        weights, sampled = read_weights(sample_weight, len(y), self.weighting)
        run = partial(
            select, self._named(X), y, method=self.method, order=self.order, penalty=self.penalty,
            gamma=self.gamma, keep=self.keep, max_size=self.max_size, folds=self.folds,
            seed=read_seed(self.random_state), intercept=self.fit_intercept, event=event,
            threads=self.threads, progress=False,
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
