"""Maximum likelihood for Beta predictors."""

from functools import partial

import numpy as np
import scipy

from mislogit._core.callback import Callback
from mislogit._core.integrands import logarithms
from mislogit._core.newton import CONVERGED, Newton
from mislogit._types import Floats, Matrix
from mislogit.data import Encoding
from mislogit.data.numbers import as_dense
from mislogit.errors import ConvergenceError, InputError
from mislogit.runtime.memory import require_memory

FITS_A_RUN = 16  # a run of the driver costs little more for these than for one


def beta_terms(X: Matrix, encoding: Encoding) -> Floats:
    """log(x) and log(1 - x) for each column in turn."""
    require_memory(3 * X.shape[0] * X.shape[1], "The logarithms of X", "Use fewer rows")
    X = np.ascontiguousarray(as_dense(X), dtype=float)
    if not (X.min() > 0 and X.max() < 1):
        row, column = np.argwhere((X <= 0) | (X >= 1))[0]
        raise InputError(
            f'family="beta" needs values strictly between 0 and 1, but column {encoding.names[column]!r} '
            f"has {X[row, column]:g} in row {row}."
        )
    return logarithms(X).reshape(len(X), -1)


def beta_shapes(mean_logs: Floats, places: list[tuple[str, str]]) -> Floats:
    """The two shapes for each row of mean logarithms. `places` has each row's column and class."""
    low, high = np.exp(mean_logs.min(axis=1)), mean_logs.max(axis=1)
    # By Jensen's inequality the gap is positive unless all values are equal.
    gap = -np.expm1(high) - low
    if (constant := gap <= 1e-10 * low).any():
        name, label = places[constant.argmax()]
        raise InputError(f"Column {name!r} is constant among the {label}, or nearly, so it has no Beta fit.")
    shapes = 0.5 + np.exp(mean_logs) / (2 * gap[:, None])
    for first in range(0, len(shapes), FITS_A_RUN):
        rows = slice(first, first + FITS_A_RUN)
        if not _maximise(mean_logs[rows], shapes[rows]):
            # One hard fit can hold up the others.
            for row in range(len(shapes))[rows]:
                if not _maximise(mean_logs[row, None], shapes[row, None]):
                    name, label = places[row]
                    raise ConvergenceError(
                        f"The Beta fit of column {name!r} among the {label} did not converge."
                    )
    return shapes


def _maximise(mean_logs: Floats, shapes: Floats) -> bool:
    """On success, `shapes` moves to the maximum."""
    newton = Newton(Callback(partial(_loglik, mean_logs, shapes), shapes.size), 1e-10, 100)
    newton.gain_tol, newton.certify, newton.watch = 1e-14, False, False
    if converged := newton.run(np.ones(shapes.size)) == CONVERGED:
        shapes *= newton.theta.reshape(-1, 2)
    return converged


def _loglik(mean_logs: Floats, start: Floats, theta: Floats) -> tuple[float, Floats, Floats]:
    """Of independent fits together, in their shapes as multiples of `start`."""
    size, special = len(theta), scipy.special
    if theta.min() <= 0:
        return -np.inf, np.zeros(size), np.eye(size)
    shapes = start * theta.reshape(-1, 2)
    totals = shapes[:, :1] + shapes[:, 1:]
    gradient = start * (mean_logs - special.digamma(shapes) + special.digamma(totals))
    shared, curvature = start * special.zeta(2, totals), np.zeros(size * size)
    curvature[:: size + 1] = (start * (start * special.zeta(2, shapes) - shared)).ravel()
    curvature[1 :: 2 * size + 2] = -start[:, 0] * shared[:, 1]  # the driver reads the upper triangle
    # The constant tells the line search how much rounding the two large terms leave.
    value = np.vdot(shapes + start, mean_logs) - special.betaln(*shapes.T).sum()
    return value, gradient, curvature
