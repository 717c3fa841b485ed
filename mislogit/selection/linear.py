"""Fits that use few of many columns, and their predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mislogit._core.links import probability
from mislogit._types import Floats, Indices, Matrix
from mislogit.data import Encoding, Problem, as_offset
from mislogit.model.inference.prediction import require_offset
from mislogit.runtime.memory import require_memory
from mislogit.selection.columns import densified

CELLS_AT_ONCE = 1 << 20
PREDICTIONS_AT_ONCE = 15_000  # so that they stay in the cache


class Step(NamedTuple):
    """One fit, by its non-zero coefficients."""

    columns: NDArray[np.integer[Any]]
    coef: Floats
    intercept: float
    loss: float  # minus the log-likelihood of the average person


@dataclass(frozen=True)
class Steps:
    """Several fits. Fit k has the entries from `starts[k]` up to `starts[k + 1]`."""

    starts: Indices
    columns: NDArray[np.integer[Any]]
    coef: Floats
    intercepts: Floats
    losses: Floats

    @classmethod
    def of(cls, fit: Step) -> "Steps":
        starts = np.array([0, len(fit.columns)])
        return cls(starts, fit.columns, fit.coef, np.array([fit.intercept]), np.array([fit.loss]))

    def __len__(self) -> int:
        return len(self.losses)

    def __getitem__(self, k: int) -> Step:
        k = range(len(self))[k]
        entries = slice(self.starts[k], self.starts[k + 1])
        return Step(self.columns[entries], self.coef[entries], self.intercepts[k], self.losses[k])

    def __iter__(self) -> Iterator[Step]:
        return map(self.__getitem__, range(len(self)))

    @property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> Indices:
        """The fit of each entry."""
        return np.arange(len(self)).repeat(self.sizes)

    def take(self, places: Indices) -> "Steps":
        if len(places) == len(self) and (places == np.arange(len(self))).all():
            return self
        sizes = self.sizes[places]
        starts = np.concatenate([[0], sizes.cumsum()])
        entries = np.arange(starts[-1]) + (self.starts[places] - starts[:-1]).repeat(sizes)
        return Steps(
            starts, self.columns[entries], self.coef[entries], self.intercepts[places], self.losses[places]
        )

    def linear_predictors(self, X: Matrix, rows: Indices | None = None) -> Iterator[tuple[slice, Floats]]:
        """Of some rows at a time, with a column for each fit. Only columns that some fit uses are read."""
        used = np.zeros(X.shape[1], bool)
        used[self.columns] = True
        columns = used.nonzero()[0]
        slopes = np.zeros((len(columns), len(self)))
        slopes[used.cumsum()[self.columns] - 1, self.owners] = self.coef
        if not isinstance(X := densified(X), np.ndarray):
            X, rows = (X if rows is None else X[rows])[:, columns].tocsr(), None
            step = CELLS_AT_ONCE // len(self)  # each slice of a sparse matrix has a high fixed cost
        else:
            step = max(min(PREDICTIONS_AT_ONCE // len(self), CELLS_AT_ONCE // (len(columns) + 1)), 64)
        for start in range(0, X.shape[0] if rows is None else len(rows), step):
            part = slice(start, start + step)
            if X.shape[1] == len(columns):
                values = X[part if rows is None else rows[part]]
            else:
                values = X[part, columns] if rows is None else X[rows[part, None], columns]
            eta = values @ slopes
            eta += self.intercepts
            yield part, eta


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

    def full_coef(self, fit: Step) -> Floats:
        coef, first = np.zeros(self.intercept + self.n_columns), int(self.intercept)
        coef[:first], coef[first + fit.columns] = fit.intercept, fit.coef
        return coef

    def probabilities(self, data: Any, offset: Any, fits: Steps) -> Floats:
        """One column for each fit."""
        require_offset(self.has_offset, offset)
        X = self.encoding.encode(data)
        offset = None if offset is None else as_offset(offset, data, X.shape[0])
        require_memory(X.shape[0] * len(fits), "Predictions for {} rows", "Predict in parts", X.shape[0])
        result = np.empty((X.shape[0], len(fits)))
        for rows, eta in fits.linear_predictors(X):
            if offset is not None:
                eta += offset[rows, None]
            probability("logit", eta.ravel(), result[rows].ravel())
        return result


def count_people(problem: Problem) -> float:
    return len(problem.y) if problem.counts is None else float(problem.counts.sum())
