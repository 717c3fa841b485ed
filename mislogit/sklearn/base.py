"""What the estimators share: scikit-learn's rules for data, labels, weights and predictions."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import ClassifierTags, check_array
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from mislogit._core.links import probability
from mislogit._types import Floats, Indices, Matrix
from mislogit.data.frame import Frame
from mislogit.data.numbers import as_dense
from mislogit.errors import InputError
from mislogit.runtime.options import check_choice


class Binary:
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
        dense = as_dense(part)
        return Frame(labels, lambda k: dense[:, k], len(dense)) if labels else dense


class Classifier(Binary, ClassifierMixin, BaseEstimator):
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


def read_labels(y: Any) -> tuple[Any, Any, Any]:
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


def read_weights(sample_weight: Any, n_rows: int, weighting: str) -> tuple[Floats | None, bool]:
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


def read_seed(random_state: Any) -> Any:
    return random_state.randint(2**31 - 1) if hasattr(random_state, "randint") else random_state
