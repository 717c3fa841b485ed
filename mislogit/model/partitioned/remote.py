"""On the client: a model that holds no rows, and whose objective asks the workers for their sums."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, cast

import numpy as np

from mislogit._core.delegated import Delegated
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.objective import Objective
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.data.partitions import Partitions
from mislogit.errors import InputError
from mislogit.model.model import Model, make_design
from mislogit.model.partitioned import tasks
from mislogit.model.partitioned.reader import Reader
from mislogit.model.partitioned.survey import Survey
from mislogit.model.solver import run_newton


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
            Sums(self), self._null_start(), self.survey.unit, self.design.pivot_floor, not self.firth, concave
        )

    def _null_start(self) -> Floats:
        """The intercept that gives the share of events."""
        found, start = self.survey, np.zeros(self.design.k)
        if self.scaling.intercept:
            one_row = replace(self.problem, X=np.zeros((1, 0)), y=np.array([found.events / found.total]))
            start[0] = run_newton(
                Model(one_row, make_design(one_row.X), self.link), watch=False
            ).newton.theta[0]
            start[0] -= found.offsets / found.total
            start[0] /= 1 if self.scaling.basis is None else self.scaling.basis[0, 0]
        return start

    def rows_to_span(self, theta: Floats | None = None) -> tuple[Model, Floats]:
        """The rows' QR triangle has their Gram matrix and their residuals' lengths."""
        plain, k = cast(RemoteModel, self.without_basis()), self.scaling.width
        triangle, total = plain.sum(tasks.triangle, self.scaling, theta)
        rows = triangle.values * np.sqrt(k / total)
        design = make_design(rows, scaling=Scaling(False, None, np.zeros(k), np.ones(k)))
        return Model(replace(self.problem, X=rows), design), np.full(k, total / k)

    def without_row(self, row: tuple[int, int]) -> "RemoteModel":
        return replace(self, released=row)

    def sweep(self) -> NoReturn:
        refuse_rows()

    def likelihood(self) -> NoReturn:
        refuse_rows()

    def __reduce__(self) -> NoReturn:
        refuse_rows()


def remote_model(parts: Partitions, reader: Reader, survey: Survey, link: str, firth: bool) -> RemoteModel:
    X = np.zeros((0, len(reader.encoding.names)), survey.dtype)
    problem = Problem(X, np.zeros(0), reader.encoding, reader.intercept, reader.event)
    if survey.clustered:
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
