"""The input of `fit_many`: one design or a stack of them, and a response for each fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core.inputs import is_native
from mislogit._types import Floats, Indices
from mislogit.batch.named import split_frame
from mislogit.data import Problem, as_problem
from mislogit.data.column import Column
from mislogit.data.frame import as_frame
from mislogit.data.libraries import is_instance, is_sparse
from mislogit.data.matrix import NATIVE_ADVICE
from mislogit.data.read import read_column, to_array
from mislogit.data.response import binary
from mislogit.data.rows import FILL_OR_DROP, Rows
from mislogit.errors import InputError
from mislogit.model.solution import Solution
from mislogit.model.solver import Settings, make_model
from mislogit.model.solving import solve
from mislogit.model.wide import with_rescaling
from mislogit.runtime.memory import require_memory


@dataclass(slots=True)
class Responses:
    """`values` has a row for each fit: 0, 1 or NaN, in any real type and strides."""

    values: NDArray[Any]
    names: tuple[str, ...] | None = None


@dataclass(slots=True)
class Problems:
    shared: Problem  # the design or a stand-in for the stack's, and the per-row options
    stack: NDArray[Any] | None
    responses: Responses
    method: str
    link: str
    cov: str | None
    drop_rows: bool
    drop_columns: bool
    columns: Indices | None  # of the shared design, if some were dropped

    def __len__(self) -> int:
        return len(self.responses.values)

    @property
    def may_rescale(self) -> bool:
        """As `fit` does by default with many predictors."""
        return self.method == "auto" and self.cov == "robust"

    def block(self, start: int, stop: int) -> tuple[Floats, Floats | None]:
        """Those responses, and if any has missing values, the weights that leave them out."""
        values, kept, weight = self.responses.values[start:stop], self.shared.kept_rows, self.shared.weight
        y = np.ascontiguousarray(values if kept is None else values[:, kept], np.float64)
        if values.dtype.kind != "f" or not (absent := np.isnan(y)).any():
            return y, None
        return np.where(absent, 0.0, y), np.where(absent, 0.0, 1.0 if weight is None else weight)

    def solve(self, index: int, firth: bool) -> Solution:
        """One fit by itself, with all of `fit`'s repairs."""
        y, weights = self.block(index, index + 1)
        problem = replace(self.shared, y=y[0], weight=self.shared.weight if weights is None else weights[0])
        if self.stack is not None:
            X = self.stack[index]
            if self.drop_rows and (absent := np.isnan(X).any(axis=1)).any():
                X = np.where(absent[:, None], X[absent.argmin()], X)
                problem.weight = np.where(absent, 0.0, 1.0 if problem.weight is None else problem.weight)
            problem.X = X
        cov = "model" if firth and self.cov else self.cov
        solution = solve(
            make_model(problem, self.link, 1, firth, self.columns), cov, Settings(False, self.drop_columns)
        )
        return with_rescaling(solution, demanded=False).shown() if self.may_rescale else solution

    def places(self, solution: Solution) -> Indices:
        """Where its coefficients stand among those of all fits, since it may have dropped more columns."""
        own, first = solution.estimate.scaling.columns, int(self.shared.intercept)
        if own is None:
            return np.arange(len(solution.estimate.theta))
        return np.r_[:first, first + (own if self.columns is None else np.searchsorted(self.columns, own))]


def read_input(X: Any, Y: Any, event: Any, **options: Any) -> tuple[Problem, NDArray[Any] | None, Responses]:
    """The shared problem, with zeros for a response; the stack if X is one; and the responses."""
    formula, roles = None, (options["freq_weights"], options["offset"])
    if named := split_frame(X, Y, {name for name in roles if isinstance(name, str)}):
        formula, X, Y = named
    shared, stack = (
        (as_problem(formula, X, response="real", **options), None) if formula else _read_design(X, options)
    )
    slices = None if stack is None else len(stack)
    return shared, stack, _read_responses(Y, X, shared, slices, event, options["missing"] == "drop")


def _read_design(X: Any, options: dict[str, Any]) -> tuple[Problem, NDArray[Any] | None]:
    frame, stack = as_frame(X), None
    if frame is None and not is_sparse(X):
        X = to_array(X, "X")
        if X.ndim == 3:
            stack = _read_stack(X)
            X = np.zeros(stack.shape[1:])
    n_rows = frame.n_rows if frame else X.shape[0] if X.ndim else 1
    shared = as_problem(X, np.zeros(n_rows), response="real", **options)
    return shared, stack if stack is None or shared.kept_rows is None else stack[:, shared.kept_rows]


def _read_stack(X: NDArray[Any]) -> NDArray[Any]:
    if not len(X):
        raise InputError(f"The stacked X has no slices: its shape is {X.shape}.")
    if X.dtype.kind not in "fiub":
        raise InputError(f"A stacked X must hold real numbers; got {X.dtype} of shape {X.shape}.")
    if np.ma.isMaskedArray(X) or not is_native(X):
        require_memory(X.size, "A float64 copy of the stack", NATIVE_ADVICE)
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(np.float64), np.nan)
    return X if is_native(X) else X.astype(np.float64)


def _read_responses(Y: Any, X: Any, shared: Problem, slices: int | None, event: Any, drop: bool) -> Responses:
    n_rows = len(shared.y) + (0 if shared.dropped_rows is None else len(shared.dropped_rows))
    frame = as_frame(Y)
    if frame is not None:
        values: Any = np.empty((len(frame.names), frame.n_rows), np.float32)
        for row, name in zip(values, frame.names, strict=True):
            row[:] = _recode(frame.column(name), event, drop)
        values = _by_fit(values.T, n_rows, slices, by_column=True)
        if is_instance(X, "pandas", "DataFrame"):
            Rows(n_rows, X.index).align("Y", frame.index)
        return Responses(values, tuple(frame.names) if len(frame.names) == len(values) else None)
    if is_sparse(Y):
        doubles = np.prod(Y.shape, dtype=float) * Y.dtype.itemsize / 8
        require_memory(doubles, "A dense copy of Y", "Fit the responses in parts")
    values = _by_fit(to_array(Y.toarray() if is_sparse(Y) else Y, "Y"), n_rows, slices, by_column=False)
    if event is None and type(values) is np.ndarray and values.dtype.kind in "fiub":
        lines = values.T if values.flags.f_contiguous else values  # in the order of memory
        step = max(1, 2**15 // lines.shape[1])
        if all(_is_coded(lines[start : start + step], drop) for start in range(0, len(lines), step)):
            return Responses(values)
    columns = (read_column(row, f"response {index}") for index, row in enumerate(values))
    return Responses(np.array([_recode(column, event, drop) for column in columns]))


def _by_fit(Y: NDArray[Any], n_rows: int, slices: int | None, by_column: bool) -> NDArray[Any]:
    """A row for each fit. A stack takes its responses by column too, or along its own leading axes."""
    shape = Y.shape
    if shape in ((n_rows,), (n_rows, 1)):
        return (
            Y.reshape(1, n_rows)[np.zeros(slices or 1, int)]
            if np.ma.isMaskedArray(Y)
            else (np.broadcast_to(Y.reshape(n_rows), (slices or 1, n_rows)))
        )
    if shape == (slices, n_rows, 1):
        return Y[:, :, 0]
    if shape == (slices, n_rows) and not by_column:
        if slices == n_rows:
            raise InputError(
                f"The stack has as many slices as rows ({n_rows:,}), so Y could be read either way. "
                "If Y[i] goes with X[i], pass Y[:, :, None]; if Y[:, i] does, pass Y.T[:, :, None]."
            )
        return Y
    if len(shape) == 2 and shape[0] == n_rows and shape[1] and slices in (None, shape[1]):
        return Y.T
    wanted = "at least one column" if slices is None else f"a column for each of the {slices:,} slices"
    raise InputError(f"Y must have the {n_rows:,} rows of X, and {wanted}; got shape {shape}.")


def _is_coded(values: NDArray[Any], drop: bool) -> bool:
    coded = (values == 0) | (values == 1)
    return bool((coded | (values != values) if drop else coded).all())


def _recode(column: Column, event: Any, drop: bool) -> NDArray[np.float32]:
    """One response as 0, 1 and NaN. With a single class it is all zeros, which the kernel reports."""
    rows, result = Rows(len(column.values), drop=drop, advice=FILL_OR_DROP), np.zeros(len(column.values), "f")
    absent = (column.values != column.values) | (False if column.missing is None else column.missing)
    if drop and absent.all():
        return result
    rows.screen(column)
    rows.settle()
    column = rows.take(column)
    if (column.values != column.values[0]).any():
        result[~absent] = binary(column, "y", event, rows)[0]
    result[absent] = np.nan
    return result
