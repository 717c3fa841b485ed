"""Fits that use few of many columns, and their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mislogit._core.links import probability
from mislogit._types import Floats, Indices, Matrix
from mislogit.data import Encoding, Problem, as_offset
from mislogit.model.prediction import require_offset

CELLS_AT_ONCE = 1 << 20


class Step(NamedTuple):
    """One fit, by its non-zero coefficients."""

    columns: NDArray[np.integer[Any]]
    coef: Floats
    intercept: float
    loss: float  # minus the log-likelihood of the average person


@dataclass(frozen=True)
class Predictor:
    """What a result keeps of its `Problem`, to name its coefficients and to score new rows."""

    encoding: Encoding
    intercept: bool
    has_offset: bool
    event: str
    n_obs: float
    n_dropped: int
    n_columns: int

    @classmethod
    def of(cls, problem: Problem) -> "Predictor":
        dropped = 0 if problem.dropped_rows is None else len(problem.dropped_rows)
        offset = problem.offset is not None
        return cls(
            problem.encoding, problem.intercept, offset, problem.event, count_people(problem), dropped,
            problem.X.shape[1],
        )  # fmt: skip

    def facts(self) -> dict[str, str]:
        dropped = f" (incomplete rows dropped: {self.n_dropped:,})" if self.n_dropped else ""
        return {
            "Event": self.event,
            "Observations": f"{self.n_obs:,.0f}{dropped}",
            "Columns": f"{self.n_columns:,}",
        }

    def names_by_term(self, columns: Indices) -> dict[str, tuple[str, ...]]:
        names, wanted = self.encoding.names, set(columns.tolist())
        return {
            term: tuple(names[j] for j in members if j in wanted)
            for term, members in self.encoding.terms.items()
            if not wanted.isdisjoint(members)
        }

    def probabilities(self, data: Any, offset: Any, fits: Sequence[Step]) -> Floats:
        """One column for each fit."""
        require_offset(self.has_offset, offset)
        X = self.encoding.encode(data)
        eta = linear_predictors(X, np.arange(X.shape[0]), fits)
        if offset is not None:
            eta += as_offset(offset, data, X.shape[0])
        return probability("logit", eta.ravel()).reshape(eta.shape).T


def linear_predictors(X: Matrix, rows: Indices, fits: Sequence[Step]) -> Floats:
    """One row for each fit, reading only the columns that some fit uses."""
    used = np.zeros(X.shape[1], bool)
    for fit in fits:
        used[fit.columns] = True
    columns, place = np.flatnonzero(used), used.cumsum() - 1
    slopes = np.zeros((len(columns), len(fits)))
    for k, fit in enumerate(fits):
        slopes[place[fit.columns], k] = fit.coef
    eta = np.empty((len(fits), len(rows)))
    if isinstance(X, np.ndarray):
        step = CELLS_AT_ONCE // (len(columns) + 1) + 1
        for start in range(0, len(rows), step):
            eta[:, start : start + step] = slopes.T @ X[np.ix_(rows[start : start + step], columns)].T
    else:
        eta[:] = (X[rows][:, columns] @ slopes).T
    eta += np.array([[fit.intercept] for fit in fits])
    return eta


def count_people(problem: Problem) -> float:
    return len(problem.y) if problem.counts is None else float(problem.counts.sum())
