"""On the client: a model that holds no rows, and whose objective asks the workers for their sums."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from mislogit._core.delegated import Delegated
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.objective import Objective
from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.errors import InputError
from mislogit.model.model import Model, make_design
from mislogit.partitioned import tasks
from mislogit.partitioned.graph import Partitions
from mislogit.partitioned.reader import Reader
from mislogit.partitioned.survey import Survey


class RowsNeeded(InputError):
    """Something asked for all the rows in memory."""


def refuse_rows() -> NoReturn:
    """Name the public call that led here."""
    frame: Any = sys._getframe(1)
    name = "This"
    while frame is not None and frame.f_globals.get("__name__", "").startswith("mislogit."):
        name = name if frame.f_code.co_name.startswith("_") else frame.f_code.co_name
        frame = frame.f_back
    raise RowsNeeded(
        f"{name} is not available here for a fit of Dask input: it needs the rows in memory, and they "
        "are never collected silently. Call .compute() on the data or a sample, and fit that."
    )


@dataclass(slots=True, kw_only=True)
class RemoteModel(Model):
    """`problem` and `design` have the columns and no rows."""

    parts: Partitions
    reader: Reader
    survey: Survey
    released: tuple[int, int] | None = None

    def job(self, function: Callable[..., Any], *arguments: Any) -> tasks.Job:
        return tasks.Job(
            function,
            arguments,
            self.reader,
            self.scaling,
            self.link,
            self.firth,
            self.survey.sizes,
            self.released,
        )

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.parts.sum(self.job(function, *arguments), function.__name__)

    def map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.parts.map(self.job(function, *arguments), function.__name__)

    def objective(self) -> Objective:
        concave = self.firth or self.link != "cauchit"
        return Delegated(
            Sums(self), self.design.k, self.survey.unit, self.design.pivot_floor, not self.firth, concave
        )

    def sweep(self) -> NoReturn:
        refuse_rows()

    def likelihood(self) -> NoReturn:
        refuse_rows()

    def __reduce__(self) -> NoReturn:
        refuse_rows()


def remote_model(parts: Partitions, reader: Reader, survey: Survey, link: str, firth: bool) -> RemoteModel:
    X = np.zeros((0, len(reader.encoding.names)), survey.dtype)
    problem = Problem(X, np.zeros(0), reader.encoding, reader.intercept, reader.event)
    if survey.clusters:
        problem.labels["cluster"] = np.zeros(0, np.intp)
    design = make_design(X, scaling=survey.scaling)
    return RemoteModel(problem, design, link, 1, firth, parts=parts, reader=reader, survey=survey)


class Sums:
    """An objective's evaluations. It remembers the log-likelihood's part in the last one."""

    def __init__(self, model: RemoteModel) -> None:
        self.model = model
        self.witness: Any = None
        self.factor: Any = None  # of the Fisher information, under Firth's penalty
        self.top_leverage = 0.0

    def __call__(self, theta: Floats, want: str) -> tuple[float, Floats, Floats, Floats]:
        model = self.model
        observed = want == "observed" and not model.firth
        value, gradient, curvature, reach = model.sum(tasks.likelihood_sums, theta, observed)
        self.witness = theta, value, gradient
        if not model.firth:
            return value, gradient, curvature, reach.values
        self.factor, pivot = cholesky_factor(curvature)
        if pivot < 1e-14:
            return -np.inf, gradient, curvature, reach.values
        slope, bend, top = model.sum(tasks.penalty_sums, theta, inverse_factor(self.factor))
        self.top_leverage = top.values
        return value + np.log(self.factor.diagonal()).sum(), gradient + slope, curvature + bend, reach.values
