"""Columns that a few wild values swamp. This guard is our own.

The Lasso divides a column by its standard deviation. One mistyped value can make that so large that the
other rows seem constant, and the column is then never screened in, whatever it would do for the likelihood.
"""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.data.text import warn
from mislogit.errors import InputError, MislogitWarning
from mislogit.selection.columns import dense_columns
from mislogit.selection.lasso import Lasso
from mislogit.selection.linear import CELLS_AT_ONCE

TAIL = 0.025  # the share of the rows at each end that lie outside a column's central range
SUSPECT = 6  # standard deviations, which is about how far out such a share of wild values stands
SWAMPED = 0.5  # a standard deviation over the central range; for a normal column it is 0.26
ABSURD = 1e4  # a reach


@dataclass(frozen=True)
class Tamed:
    """`problem` has each swamped column clipped, one central range beyond that range."""

    problem: Problem
    columns: Indices
    reach: float  # of the wildest value, in multiples of the range that its column is clipped to


def tame(lasso: Lasso) -> Tamed | None:
    """None if no column is swamped. It warns of a value so far out that it is likely to be a mistake."""
    columns, low, high = _swamped(lasso)
    if not len(columns):
        return None
    reach = lasso.moments.peak[columns] / (high - low)
    X = lasso.problem.X
    # A row that is this far out in two columns makes them collinear to within rounding.
    blinding = columns[reach > (1e5 if X.dtype == np.float32 else 1e8)]
    rows = [_wildest(lasso, column) for column in blinding.tolist()]
    if len(dict(rows)) < len(rows):
        raise InputError(f"{rows[0][1]} Beside such values the columns cannot be told apart. Correct them.")
    if reach.max() > ABSURD:
        worst = _wildest(lasso, columns[reach.argmax()])[1]
        warn(f"{worst} Such a value can decide the result. Check whether it is a mistake.", MislogitWarning)
    if isinstance(X, np.ndarray):
        X = np.array(X, np.result_type(X, np.float32))
        X[:, columns] = X[:, columns].clip(low, high)
    else:
        X, bounds = X.tocsc(copy=True), np.repeat([[-np.inf], [np.inf]], X.shape[1], axis=1)
        bounds[:, columns] = low, high
        X.data = X.data.clip(*np.repeat(bounds, np.diff(X.indptr), axis=1))
    return Tamed(replace(lasso.problem, X=X), columns, reach.max())


def _wildest(lasso: Lasso, column: int) -> tuple[int, str]:
    """The row of the column's wildest value, and a statement of it."""
    problem, used = lasso.problem, np.flatnonzero(lasso.weight)
    values = dense_columns(problem.X, np.array([column]))[used, 0]
    place = np.abs(values - np.median(values)).argmax()
    row = used[place] if problem.kept_rows is None else problem.kept_rows[used[place]]
    name = problem.encoding.names[column]
    return row, f"Column {name!r} is {values[place]:g} in row {row}, far from the rest."


def _swamped(lasso: Lasso) -> tuple[Indices, Floats, Floats]:
    moments, rows = lasso.moments, np.flatnonzero(lasso.weight)
    tail = max(int(TAIL * len(rows)), 1)
    suspect = moments.peak > min(SUSPECT, len(rows) ** 0.5) * moments.spread
    if moments.entries is not None:
        suspect &= moments.entries > tail
    columns = np.flatnonzero(suspect)
    ends, step = np.empty((2, len(columns))), CELLS_AT_ONCE // len(lasso.weight) + 1
    for start in range(0, len(columns), step):
        values = dense_columns(lasso.problem.X, columns[start : start + step]).T.take(rows, axis=1)
        values.sort()
        ends[:, start : start + step] = values[:, [tail, -1 - tail]].T
    width = ends[1] - ends[0]
    swamped = (width > 0) & (moments.spread[columns] > SWAMPED * width)
    return columns[swamped], (ends[0] - width)[swamped], (ends[1] + width)[swamped]
