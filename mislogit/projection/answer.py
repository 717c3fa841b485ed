"""What each way of integrating finds, and the steps that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

import numpy as np

from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats, Indices
from mislogit.errors import ConvergenceError, InputError
from mislogit.model.model import blas_limit

EPSILON = float(np.finfo(float).eps)
ROUNDING = 16 * EPSILON


@dataclass(slots=True)
class Answer:
    """In the user's coordinates. It refers to no function of the user's, so it pickles."""

    method: str
    coef: Floats
    error: Floats
    eta: float
    divergence: float
    linear_coef: Floats
    cov: Floats | Callable[[], Floats]
    true_active: tuple[int, ...] | None = None  # of a whole-row truth


def no_finite_projection(cause: str) -> InputError:
    return InputError(
        f"There is no finite projection: {cause}, so the coefficients would grow without bound. "
        "Keep the response away from 0 and 1, for example with responses.clipped."
    )


def require_both_outcomes(events: float) -> None:
    if not 1e-20 < events < 1 - 1e-14:
        raise no_finite_projection(
            f"the probability of an event is {round(events)}, or too near it to compute"
        )


def require_overlap(events: tuple[float, float], others: tuple[float, float]) -> None:
    """From the range of the index over which each outcome can occur."""
    low, high = max(events[0], others[0]), min(events[1], others[1])
    # Rounding can blur a threshold a little. The whole range is no yardstick, since a t's is vast.
    whole = max(events[1], others[1]) - min(events[0], others[0])
    if whole and high - low <= min(1e-9 + 1e-13 * abs(low), 1e-9 * whole):
        raise no_finite_projection("the response is 0 on one side of a threshold and 1 on the other")


def not_converged() -> ConvergenceError:
    return ConvergenceError("The projection did not converge. The response may be too steep for this law.")


def ruud_direction(cov: Floats, slopes: Floats, keep: Indices) -> tuple[Floats, Floats, float]:
    """The regression of x @ slopes on the kept columns, its rounding error, and its residual variance."""
    omitted = slopes.copy()
    omitted[keep] = 0
    if not omitted.any() or not len(keep):
        return slopes[keep], np.zeros(len(keep)), float(omitted @ cov @ omitted)
    rows = cov.take(keep, axis=0)
    kept, cross = rows.take(keep, axis=1), rows @ omitted
    with blas_limit(len(keep)):
        root = inverse_factor(cholesky_factor(kept)[0])
        inverse = root @ root.T
    shift = inverse @ cross
    shift += inverse @ (cross - kept @ shift)
    omitted[keep] = -shift
    sizes = np.abs(rows, out=rows) @ np.abs(omitted)
    error = ROUNDING * (np.abs(inverse, out=inverse) @ sizes + np.abs(slopes[keep]))
    direction = slopes[keep] + shift
    direction[np.abs(direction) <= error] = 0
    return direction, error, max(float(omitted @ cov @ omitted), 0)


def proportion(slopes: Floats, error: Floats, direction: Floats) -> float:
    """The eta with slopes = eta * direction to within the errors, or NaN if there is none."""
    if not direction.any():
        return nan
    error = error + 1e-10 * np.abs(slopes) + 1e-300
    best = np.argmax(np.abs(direction) / (error / error.max()))
    eta, slack = slopes[best] / direction[best], error[best] / abs(direction[best])
    return (
        float(eta) if (np.abs(slopes - eta * direction) <= error + slack * np.abs(direction)).all() else nan
    )
