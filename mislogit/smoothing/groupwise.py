"""Logistic coefficients from a parametric model of each class (Hjort 1990, Remark I)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from mislogit._core import products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.scaling import Scaling
from mislogit._core.sweep import Sweep
from mislogit._types import Floats
from mislogit.data import Encoding, Problem, as_problem
from mislogit.data.numbers import dense_rows
from mislogit.errors import InputError
from mislogit.model.least_squares import require_intercept_and_slopes, sound_model
from mislogit.model.model import INTERCEPT, blas_limit, chunks, make_design
from mislogit.report.frame import make_frame
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_columns, format_list, format_number
from mislogit.runtime.options import check_choice
from mislogit.runtime.threads import count_threads
from mislogit.smoothing.beta import beta_shapes, beta_terms
from mislogit.smoothing.terms import polynomial_terms, term_names

FAMILIES = {
    "gaussian": "Gaussian classes with one covariance",
    "quadratic": "Gaussian classes with their own covariances",
    "beta": "independent Beta predictors in each class",
}
CLASSES = ("non-events", "events")
MAX_QUADRATIC = 2_000
LEAST_PIVOT = 1e-11


@dataclass(frozen=True, repr=False, eq=False)
class GroupwiseFit:
    """What `groupwise_fit` returns. It refers to no data.

    Attributes
    ----------
    family : str
    names : tuple of str
        The terms of the log-odds: the intercept, then the columns, their products or their logarithms.
    coef : ndarray
    """

    family: str
    names: tuple[str, ...]
    coef: Floats
    _encoding: Encoding
    _event: str
    _scaling: Scaling | None = None
    _form: Floats | None = None  # the log-odds in the scaling's coordinates: a vector, or a quadratic form

    def predict(self, X: Any) -> Floats:
        """The probability of an event for each new row."""
        rows = self._encoding.encode(X)
        if not rows.shape[0]:
            return np.zeros(0)
        if self._form is None:
            logs = beta_terms(rows, self._encoding)
            return scipy.special.expit(self.coef[0] + logs @ self.coef[1:])
        design = make_design(rows, scaling=self._scaling)
        if self._form.ndim == 1:
            return scipy.special.expit(products.multiply(Sweep(design), self._form))
        blocks = (dense_rows(Z) for _, Z in chunks(design, design.k))
        return scipy.special.expit(np.concatenate([np.vecdot(Z @ self._form, Z) for Z in blocks]))

    def to_frame(self, backend: str = "pandas") -> Any:
        """The coefficients, as a pandas, polars or Arrow frame."""
        return make_frame({"term": list(self.names), "coef": self.coef}, backend)

    def summary(self) -> Summary:
        """The coefficients."""
        table = format_columns({"": self.names, "coef": self.coef})
        note = "If the class model is wrong, these and the logistic fit's coefficients have different limits."
        return Summary(
            "Group-wise fit", {"Event": self._event, "Model": FAMILIES[self.family]}, table, [note]
        )

    def __repr__(self) -> str:
        return f"<GroupwiseFit, {self.family}: coef [{format_list(map(format_number, self.coef))}]>"


def groupwise_fit(
    X: Any,
    y: Any,
    family: str = "gaussian",
    *,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> GroupwiseFit:
    """Fit each class's predictors by maximum likelihood, and give the log-odds that the two fits imply.

    Parameters
    ----------
    X, y, freq_weights, sampling_weights, trials, event, missing, threads
        As in `fit`.
    family : {"gaussian", "quadratic", "beta"}
        Normal classes with a common covariance, or each with its own; or independent Beta predictors,
        which must lie strictly between 0 and 1.

    Returns
    -------
    GroupwiseFit

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.groupwise_fit([0, 2, 1, 3], [0, 0, 1, 1]).coef
    array([-1.5,  1. ])
    """
    family, workers = check_choice("family", family, FAMILIES), count_threads(threads)
    problem = as_problem(
        X,
        y,
        freq_weights=freq_weights,
        sampling_weights=sampling_weights,
        trials=trials,
        event=event,
        missing=missing,
        check_finite=family == "beta",
    )
    require_intercept_and_slopes(problem)
    if family == "beta":
        return _beta_fit(problem)
    with blas_limit(problem.X.shape[1] + 1):
        return _gaussian_fit(problem, family, workers)


def _gaussian_fit(problem: Problem, family: str, threads: int) -> GroupwiseFit:
    width = problem.X.shape[1]
    if family == "quadratic" and width > MAX_QUADRATIC:
        raise InputError(f'family="quadratic" takes at most {MAX_QUADRATIC:,} predictors; got {width:,}.')
    model, total = sound_model(problem, threads)
    to_user = model.scaling.to_user(np.eye(width + 1))
    constant = to_user[0, 0]  # the value of the solver's first column
    weights = model.weights * (1 - problem.y), model.weights * problem.y
    counts = np.array([w.sum() for w in weights])
    means = np.array([products.correlate(model.sweep(), w)[1:] for w in weights]) / counts[:, None]
    log_odds = np.log(counts[1] / counts[0])
    if family == "gaussian":
        root = _precision_root(total[1:, 1:], (means.T * counts) @ means, counts.sum(), "within both classes")
        slopes = root @ ((means[1] - means[0]) @ root)
        form = np.r_[(log_odds - slopes @ means.mean(axis=0)) / constant, slopes]
        names, coef = model.names, to_user @ form
    else:
        form = np.zeros_like(total)
        form[0, 0] = log_odds / constant**2
        for sign, w, count, mean, name in zip((-1, 1), weights, counts, means, CLASSES, strict=True):
            gram = products.gram(model.sweep(), w)[1:, 1:]
            root = _precision_root(gram, count * np.outer(mean, mean), count, f"among the {name}")
            standardise = np.r_[[-mean @ root / constant], root]
            form -= sign / 2 * standardise @ standardise.T
            form[0, 0] += sign * np.log(root.diagonal()).sum() / constant**2
        user = to_user @ form @ to_user.T
        coef = (user * (2 - np.eye(width + 1)))[np.triu_indices(width + 1)]
        names = term_names(problem.encoding.names, polynomial_terms(width, 2))
    return GroupwiseFit(family, names, read_only(coef), problem.encoding, problem.event, model.scaling, form)


def _precision_root(gram: Floats, of_means: Floats, count: float, where: str) -> Floats:
    """T with T @ T.T the inverse of the covariance."""
    factor, pivot = cholesky_factor((gram - of_means) / count)
    if not pivot or (count * factor.diagonal() ** 2 < LEAST_PIVOT * gram.diagonal()).any():
        raise InputError(
            f"The covariance is singular: some combination of the columns is constant {where}. "
            "Remove a column, or use mislogit.fit."
        )
    return inverse_factor(factor)


def _beta_fit(problem: Problem) -> GroupwiseFit:
    logs, names = beta_terms(problem.X, problem.encoding), problem.encoding.names
    weights = np.array([1 - problem.y, problem.y])
    if problem.weight is not None:
        weights *= problem.weight
    counts = weights.sum(axis=1)
    means = (weights @ logs / counts[:, None]).reshape(-1, 2)
    shapes = beta_shapes(means, [(name, label) for label in CLASSES for name in names])
    levels = np.log(counts) - scipy.special.betaln(*shapes.T).reshape(2, -1).sum(axis=1)
    others, events = np.column_stack([levels, shapes.reshape(2, -1)])
    terms = (INTERCEPT, *(term for name in names for term in (f"log({name})", f"log(1 - {name})")))
    return GroupwiseFit("beta", terms, read_only(events - others), problem.encoding, problem.event)
