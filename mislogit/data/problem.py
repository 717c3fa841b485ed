"""The validated input that every capability works from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from mislogit._types import Floats, Indices, Matrix
from mislogit.data.column import Column


class Encoding(Protocol):
    """How the user's predictors became columns. It holds no rows, and it pickles."""

    @property
    def names(self) -> tuple[str, ...]:
        """One name for each column, without the intercept."""

    @property
    def terms(self) -> Mapping[str, tuple[int, ...]]:
        """The columns of each term: a factor's dummies stand under the factor's name."""

    @property
    def references(self) -> Mapping[str, str]:
        """The level that each factor's dummies are compared with."""

    @property
    def units(self) -> Mapping[str, str]:
        """The unit of each date or duration, such as "days since 1970-01-01"."""

    def encode(self, data: Any, check_finite: bool = True) -> Matrix:
        """New rows in the same columns. Without `check_finite`, some NaN or infinity may be left in."""


@dataclass(slots=True)
class Problem:
    """Predictors, a response and per-row options of one length. The arrays may be the caller's own."""

    X: Matrix  # no intercept column
    y: Floats  # the share of events in each row; any finite number for a real response
    encoding: Encoding
    intercept: bool
    event: str  # as a summary states it, such as "low = 1"
    weight: Floats | None = None  # each row's factor in the log-likelihood: counts times sampling
    counts: Floats | None = None  # people in each row: frequency weights times trials
    trials: Floats | None = None
    sampling: Floats | None = None  # sampling weights, scaled to average 1 over people
    offset: Floats | None = None
    kept_rows: Indices | None = None  # positions in the user's data, when some rows were dropped
    dropped_rows: Indices | None = None
    labels: dict[str, Indices] = field(default_factory=dict)  # per-row labels as codes 0..G-1
    inputs: dict[str, Column] | None = None  # the frame's columns on the kept rows, if X is not just those
