"""Separation of rows that stay on the workers.

Our own method. The client examines a small working set of rows, with the code that serves data in memory.
If those overlap and have full rank, so do all. If not, the workers try the separating direction on all the
rows and send back some that contradict it, until none does.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from mislogit._core import products
from mislogit._types import Floats, Indices, Mask
from mislogit.data.numbers import as_dense
from mislogit.errors import ConvergenceError
from mislogit.model.model import Model, make_design
from mislogit.model.partitioned.remote import RemoteModel
from mislogit.model.separation.cone import Cone
from mislogit.model.separation.rows import find_cone, outside_span
from mislogit.model.separation.verdict import MAX_EAGER_DIMENSIONS, Separation, no_separation
from mislogit.model.solver import run_newton, with_sound_columns
from mislogit.model.span import Span, find_span, rank_tolerance, user_vectors
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary

MAX_ROUNDS = 200
ROWS_A_ROUND = 400
ROWS_A_COLUMN = 10
MAX_LISTED_ROWS = 1_000_000
SEARCHED_FOR_RANK = 2000


@dataclass(frozen=True, repr=False, eq=False)
class _LargeSeparation(Separation):
    """`rows` is a Dask array."""

    def summary(self) -> Summary:
        listed = Separation.summary(replace(self, rows=np.zeros(0, np.intp)))
        return replace(listed, notes=[self.describe()])


def _outside(model: Model, null: Floats | None) -> Mask:
    used = model.weights > 0
    return used if null is None else used & outside_span(model, Span(np.zeros(0, np.intp), null, None))


def _take(model: Model, rows: Indices) -> Floats:
    """The user's columns, and after them the response."""
    X = model.problem.X[rows]
    return np.column_stack([as_dense(X), model.problem.y[rows]])


def _spaced(rows: Indices, count: int) -> Indices:
    return rows[:: max(1, len(rows) // count)]


def contradicting_rows(model: Model, point: Floats, null: Floats | None, below: float, count: int) -> Any:
    """Of the rows outside the span with a margin under `below`: the worst, and some from all over."""
    y = model.problem.y
    margins = ((y == 1).astype(float) - (y == 0)) * products.multiply(model.sweep(), point)
    rows = np.flatnonzero(_outside(model, null) & (margins <= below))
    rows = rows[np.argsort(margins[rows], kind="stable")]
    return ([_take(model, np.union1d(rows[:count], _spaced(rows, count)))],)


def spanning_rows(model: Model, null: Floats) -> Any:
    rows = _spaced(np.flatnonzero(_outside(model, null)), SEARCHED_FOR_RANK)
    if len(rows):
        loads = make_design(model.problem.X[rows], scaling=model.scaling).rows(0, len(rows)) @ null
        rows = rows[scipy.linalg.qr(loads.T, mode="r", pivoting=True)[1][: null.shape[1]]]
    return ([_take(model, rows)],)


def separated_rows(model: Model, null: Floats) -> Indices:
    rows, kept = np.flatnonzero(_outside(model, null)), model.problem.kept_rows
    return rows if kept is None else kept[rows]


def count_separated(model: Model, null: Floats) -> int:
    return len(separated_rows(model, null))


class _WorkingSet:
    def __init__(self, whole: RemoteModel) -> None:
        self.whole, self.rows = whole, np.zeros((0, whole.problem.X.shape[1] + 1))
        self.count = max(2, (ROWS_A_ROUND + ROWS_A_COLUMN * whole.design.k) // len(whole.parts))

    def add(self, function: Any, *arguments: Any) -> bool:
        """Whether any of the rows that the workers send is new."""
        before = len(self.rows)
        self.rows = np.unique(np.concatenate([self.rows, *self.whole.sum(function, *arguments)[0]]), axis=0)
        return len(self.rows) > before

    def add_contradicting(self, point: Floats, null: Floats | None, below: float) -> bool:
        return self.add(contradicting_rows, point, null, below, self.count)

    def model(self) -> Model:
        X = self.rows[:, :-1].astype(self.whole.problem.X.dtype)
        problem = replace(self.whole.problem, X=X, y=self.rows[:, -1].copy(), labels={})
        return Model(problem, make_design(X, scaling=self.whole.scaling))


class _WholeCone(Cone):
    """The working set's cone, which takes its further constraints from the workers."""

    def __init__(self, cone: Cone, held: _WorkingSet) -> None:
        super().__init__(cone.model, cone.null, cone.rows)
        self.held = held

    def margins(self, point: Floats) -> Floats:
        return point  # the workers compute them

    def _add_rows(self, margins: Floats, below: float) -> bool:
        added = below == np.inf or self.held.add_contradicting(self.null @ margins, self.null, below)
        model = self.held.model()
        rows = _outside(model, self.null)
        self._constraints = (
            (2 * model.problem.y - 1)[:, None] * model.design.rows(0, len(rows)) @ self.null
        )[rows]
        return added


def examine(model: RemoteModel, theta: Floats) -> Separation:
    """The verdict on columns of full rank. The rows that fit `theta` worst are tried first."""
    basis, whole = model.scaling.basis, model.without_basis()
    assert isinstance(whole, RemoteModel)
    held = _WorkingSet(whole)
    held.add_contradicting(np.nan_to_num(theta if basis is None else basis @ theta), None, np.inf)
    for _ in range(MAX_ROUNDS):
        sample = held.model()
        span = find_span(sample, sample.weights, rank_tolerance(sample))
        if span.null.size:
            if not held.add(spanning_rows, span.null):
                break
            continue
        run = run_newton(sample)
        found = None if run.newton.certified else find_cone(with_sound_columns(run, drop=False))
        if found is None:
            return no_separation(model.names)
        cone, inside = found
        point = cone.null @ inside
        if not held.add_contradicting(point, cone.null, 1e-10 * np.abs(point).sum()):
            return _describe(whole, _WholeCone(cone, held), inside)
    raise ConvergenceError(
        "The search for separation did not end. Look for extreme values or redundant columns."
    )


def _describe(whole: RemoteModel, cone: Cone, inside: Floats) -> Separation:
    import dask.array

    counts = [count or 0 for count in whole.map(count_separated, cone.null)]
    starts = np.cumsum([0, *whole.survey.sizes])
    graph, keys = whole.parts.tasks(partial(_positions, whole.job(separated_rows, cone.null), starts), "rows")
    rows: Any = dask.array.Array(graph, keys[0][0], (tuple(counts),), meta=np.zeros(0, np.intp))
    listed, names = len(rows) <= MAX_LISTED_ROWS, whole.names
    return (Separation if listed else _LargeSeparation)(
        "complete" if len(rows) == whole.survey.used else "quasi",
        names,
        tuple(names[j] for j in np.flatnonzero(user_vectors(whole.scaling, cone.null).any(axis=1))),
        read_only(rows.compute()) if listed else rows,
        cone.directions(inside) if len(inside) <= MAX_EAGER_DIMENSIONS else partial(cone.directions, inside),
    )


def _positions(job: Any, starts: Indices, index: int, *blocks: Any) -> Indices:
    rows = job(index, *blocks)
    return np.zeros(0, np.intp) if rows is None else starts[index] + rows
