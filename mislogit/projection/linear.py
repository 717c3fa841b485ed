"""The logistic direction from linear fits (Kubkowski and Mielniczuk 2016, Remark 3.13)."""

from dataclasses import dataclass
from math import hypot
from typing import Any

from mislogit._core import products
from mislogit._types import Floats
from mislogit.data import as_problem
from mislogit.model.least_squares import solve_gram, sound_model
from mislogit.model.model import blas_limit
from mislogit.report.frame import make_frame
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_columns, format_list, format_number
from mislogit.runtime.threads import count_threads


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
        cells = format_columns(self._table())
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
        weights, rate = problem.weight, problem.y.sum() / len(problem.y)
        if weights is not None:
            rate = (weights * problem.y).sum() / weights.sum()
        centred = problem.y - rate if weights is None else weights * (problem.y - rate)
        cross = products.correlate(model.sweep(), centred)
        coef = model.scaling.to_user(solve_gram(gram, cross))
        coef[0] += rate
        plain = model.without_basis()
        if plain is not model:
            gram, cross = (
                products.gram(plain.sweep(), model.weights),
                products.correlate(plain.sweep(), centred),
            )
    marginal = cross[1:] / (gram.diagonal()[1:] - gram[0, 1:] ** 2 / gram[0, 0]) * plain.scaling.scale
    direction = coef[1:] / (hypot(*coef[1:].tolist()) or 1)
    return LinearDirection(model.names[1:], read_only(direction), read_only(coef), read_only(marginal))
