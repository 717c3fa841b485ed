"""The logistic direction from linear fits (Kubkowski and Mielniczuk 2016, Remark 3.13)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from mislogit._core import products
from mislogit._core.linalg import cholesky_factor
from mislogit._types import Floats
from mislogit.data import Problem, as_problem
from mislogit.errors import InputError
from mislogit.model.model import Model, blas_limit
from mislogit.model.solver import make_model, run_newton, with_sound_columns
from mislogit.report.frame import make_frame
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.threads import count_threads

SOUND_PIVOT = 1e-5


@dataclass(frozen=True, repr=False, eq=False)
class LinearDirection:
    """What `linear_direction` returns. Only `linear_coef` has an intercept.

    Attributes
    ----------
    names : tuple of str
        The columns.
    direction : ndarray
        The least-squares slopes at unit length, or zeros if they all vanish.
    linear_coef : ndarray
        The least-squares coefficients of the 0/1 response, intercept first.
    marginal : ndarray
        The slope of the response on each column alone.
    """

    names: tuple[str, ...]
    direction: Floats
    linear_coef: Floats
    marginal: Floats

    def _table(self) -> dict[str, Floats]:
        return {"direction": self.direction, "linear": self.linear_coef[1:], "marginal": self.marginal}

    def to_frame(self, backend: str = "pandas") -> Any:
        """The table of `summary`, as a pandas, polars or Arrow frame."""
        return make_frame({"term": list(self.names), **self._table()}, backend)

    def summary(self) -> Summary:
        """The direction beside the slopes that give it."""
        cells = {heading: list(map(format_number, values)) for heading, values in self._table().items()}
        note = "This estimates the direction of the logistic slopes if the predictors are near elliptical."
        return Summary("Logistic direction from linear fits", {}, {"": self.names, **cells}, [note])

    def __repr__(self) -> str:
        return f"<LinearDirection [{format_list(map(format_number, self.direction))}]>"


def linear_direction(
    X: Any,
    y: Any,
    *,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> LinearDirection:
    """Estimate the logistic slopes up to a positive factor, from linear fits and with no iteration.

    The direction is ``inv(S) @ (diag(S) * marginal)``, where S is the predictors' covariance. It is
    consistent for Gaussian and other elliptical predictors, whatever the true response.

    Parameters
    ----------
    X, y, freq_weights, sampling_weights, trials, event, missing, threads
        As in `fit`.

    Returns
    -------
    LinearDirection

    Examples
    --------
    >>> import mislogit as ml
    >>> X, y = ml.Gaussian([[1, 0.5], [0.5, 1]]).simulate(ml.responses.probit, [0, 3, -4], 100_000, seed=0)
    >>> ml.linear_direction(X, y).direction.round(2)
    array([ 0.6, -0.8])
    """
    problem = as_problem(
        X,
        y,
        freq_weights=freq_weights,
        sampling_weights=sampling_weights,
        trials=trials,
        event=event,
        missing=missing,
        check_finite=False,
    )
    with blas_limit(problem.X.shape[1] + 1):
        model, gram = sound_model(problem, count_threads(threads))
        weights = model.weights
        coef = model.scaling.to_user(least_squares(model, gram, weights * problem.y))
        plain = model.without_basis()
        if plain is not model:
            gram = products.gram(plain.sweep(), weights)
        cross = products.correlate(
            plain.sweep(), weights * (problem.y - np.average(problem.y, weights=weights))
        )
    marginal = cross[1:] / (gram.diagonal()[1:] - gram[0, 1:] ** 2 / gram[0, 0]) * plain.scaling.scale
    direction = coef[1:] / (np.linalg.norm(coef[1:]) or 1)
    return LinearDirection(model.names[1:], read_only(direction), read_only(coef), read_only(marginal))


def sound_model(problem: Problem, threads: int) -> tuple[Model, Floats]:
    """A model in well-conditioned coordinates, the first of them constant, and its weighted Gram matrix."""
    require_intercept_and_slopes(problem)
    model = make_model(problem, threads=threads)
    gram = products.gram(model.sweep(), model.weights)
    if not cholesky_factor(gram)[1] > SOUND_PIVOT:
        model = with_sound_columns(run_newton(model, max_iter=1), drop=False).model
        gram = products.gram(model.sweep(), model.weights)
    return model, gram


def require_intercept_and_slopes(problem: Problem) -> None:
    if not problem.intercept:
        raise InputError("This method always has an intercept. Remove the 0 or -1 from the formula.")
    if not problem.X.shape[1]:
        raise InputError("This method needs at least one predictor.")


def least_squares(model: Model, gram: Floats, weighted: Floats) -> Floats:
    """In the solver's coordinates, for a response already multiplied by the Gram matrix's weights."""
    return scipy.linalg.cho_solve(
        (cholesky_factor(gram)[0], False), products.correlate(model.sweep(), weighted)
    )
