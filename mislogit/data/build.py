"""The one path from a user's arguments to a `Problem`."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from mislogit._core.inputs import all_finite, plain_response
from mislogit._types import Floats, Matrix
from mislogit.data.arrays import ArrayEncoding
from mislogit.data.column import Column
from mislogit.data.frame import Frame, as_frame
from mislogit.data.libraries import is_instance
from mislogit.data.matrix import screen_matrix
from mislogit.data.predictors import FramePredictors, MatrixPredictors
from mislogit.data.problem import Encoding, Problem
from mislogit.data.read import read_column
from mislogit.data.response import as_floats, binary, shares
from mislogit.data.rows import FILL, FILL_OR_DROP, Rows
from mislogit.data.weights import add_weights, require_both_classes
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import check_choice, check_flag

MAX_SIDE = 2**31 - 1  # some kernels number rows and columns in 32 bits


def as_problem(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "raise",
    response: str = "binary",
    labels: Mapping[str, Any] | None = None,
    check_finite: bool = True,
) -> Problem:
    """Validate and encode the data of one call.

    Parameters
    ----------
    X, y
        Predictors and a response, or a formula and a frame. With a frame, `y` and every per-row option
        may be the name of a column, which is then not a predictor.
    intercept, freq_weights, sampling_weights, trials, offset, event, missing
        As in `fit`.
    response : {"binary", "real"}
        "real" takes any finite numbers as `y`.
    labels : dict, optional
        Per-row labels of any type, returned in `Problem.labels` as codes. Entries that are None are skipped.
    check_finite : bool
        False may leave NaN and infinity in `X`, for a caller that notices them and calls `require_finite`.

    Examples
    --------
    >>> problem = as_problem({"dose": [1, 2, 3], "arm": ["a", "b", "a"]}, ["no", "yes", "yes"])
    >>> problem.encoding.names, problem.event
    (('dose', 'arm[T.b]'), 'y = yes')
    """
    if (
        freq_weights is sampling_weights is trials is offset is event is None
        and missing == "raise"
        and response == "binary"
        and type(intercept) is bool
        and (not labels or all(values is None for values in labels.values()))
        and (ready := plain_response(X, y)) is not None
        and (not check_finite or all_finite(X))
    ):
        statement = "y = True" if y.dtype.kind == "b" else "y = 1"
        return Problem(X, ready, ArrayEncoding(X.shape[1]), intercept, statement)

    intercept = check_flag("intercept", intercept)
    drop = check_choice("missing", missing, ("raise", "drop")) == "drop"
    real = check_choice("response", response, ("binary", "real")) == "real"
    if event is not None and (real or trials is not None):
        raise InputError("event= applies only to a response of two classes, not to counts or real numbers.")
    labels = labels or {}
    given = {"freq_weights": freq_weights, "sampling_weights": sampling_weights, "trials": trials}
    given = {name: v for name, v in {**given, "offset": offset, **labels}.items() if v is not None}

    predictors = _predictors(X, y, intercept, {v for v in given.values() if isinstance(v, str)})
    rows = _rows(predictors, drop, FILL_OR_DROP)
    if not isinstance(X, str):
        given["y"] = y
    columns = {name: rows.screen(per_row(v, name, predictors.frame, rows)) for name, v in given.items()}
    predictors.screen(rows, check_finite or drop)
    matrix, encoding = predictors.build(rows)
    _require_columns(matrix, predictors.intercept)
    columns = {name: rows.take(column) for name, column in columns.items()}
    outcome, name = predictors.response or (columns["y"], _name_of(y))

    totals = None
    if real:
        values, statement = as_floats(outcome, rows), name
    elif trials is not None:
        values, totals = shares(outcome, columns["trials"], rows)
        statement = f"{name} out of {_name_of(trials, 'trials')}"
    else:
        values, statement = binary(outcome, name, event, rows)
    problem = Problem(matrix, values, encoding, predictors.intercept, statement, trials=totals)
    problem.kept_rows, problem.dropped_rows = rows.kept, rows.dropped()
    problem.inputs = predictors.kept_inputs
    problem.labels = {name: columns[name].as_factor().values for name in labels if name in columns}
    if offset is not None:
        problem.offset = as_floats(columns["offset"], rows)
    if not (freq_weights is sampling_weights is totals is None):
        add_weights(problem, columns.get("freq_weights"), columns.get("sampling_weights"), rows)
    if problem.weight is not None and not real:
        require_both_classes(values, problem.weight, outcome.label)
    return problem


def _predictors(X: Any, y: Any, intercept: bool, reserved: set[str]) -> MatrixPredictors | FramePredictors:
    if isinstance(X, str):
        frame = as_frame(y)
        if frame is None:
            raise InputError(
                f"A formula needs a frame or a dict of columns after it; got {type(y).__name__}."
            )
        return FramePredictors.from_formula(X, frame, intercept, reserved)
    frame = as_frame(X)
    if frame is None:
        return MatrixPredictors(X, intercept)
    if isinstance(y, str):
        reserved = {*reserved, y}
    elif y is not None:
        for name in _namesakes(y, frame):
            if name not in reserved:
                _refuse_response_as_predictor(frame.column(name), read_column(y, "y"))
    return FramePredictors.from_columns(frame, intercept, reserved)


def _namesakes(y: Any, frame: Frame) -> list[str]:
    """The columns that `y` may have been taken from."""
    if isinstance(y, np.ndarray):
        return []
    if is_instance(y, "pyarrow", "Array", "ChunkedArray"):  # which have no name
        return [name for name in frame.names if getattr(frame.source(name), "type", None) == y.type]
    names = [*y.columns] if hasattr(y, "columns") else [getattr(y, "name", None)]
    return [str(name) for name in names if isinstance(name, (str, Integral)) and str(name) in frame]


def _refuse_response_as_predictor(column: Column, y: Column) -> None:
    if column.levels == y.levels and np.array_equal(column.values, y.values, equal_nan=True):
        raise InputError(
            f"The response is among the predictors, as {column.label}. Remove it, or pass its name as y."
        )


def _rows(predictors: MatrixPredictors | FramePredictors, drop: bool, advice: str) -> Rows:
    if not predictors.n_rows:
        raise InputError("The data have no rows. Check any filter or join that made them.")
    if predictors.n_rows > MAX_SIDE:
        raise InputError(
            f"The data have {predictors.n_rows:,} rows, past the limit of {MAX_SIDE:,}. "
            "Merge equal rows with freq_weights, or pass a Dask array."
        )
    require_memory(predictors.n_rows, "Reading {} rows", "Use fewer rows", predictors.n_rows)
    return Rows(predictors.n_rows, predictors.frame and predictors.frame.index, drop, advice)


def _require_columns(matrix: Matrix, intercept: bool) -> None:
    if matrix.shape[1] > MAX_SIDE:
        raise InputError(f"X has {matrix.shape[1]:,} columns, past the limit of {MAX_SIDE:,}. Use fewer.")
    # Only the Lasso takes so many columns that its vectors for each one matter.
    require_memory(25 * matrix.shape[1], "Work on {} columns", "Use fewer", matrix.shape[1])
    if not matrix.shape[1] and not intercept:
        raise InputError("The model has no columns and no intercept. Add a predictor or keep the intercept.")


def _name_of(values: Any, default: str = "y") -> str:
    name = values if isinstance(values, str) else getattr(values, "name", None)
    return name if isinstance(name, str) and name else default


def per_row(values: Any, option: str, frame: Frame | None, rows: Rows) -> Column:
    if option in ("trials", "offset") and isinstance(values, (int, float, np.number)):
        values = np.full(rows.count, values)
    if not isinstance(values, str):
        return read_column(values, option)
    if frame is None:
        raise InputError(
            f"{option}={values!r} names a column, but the data are not a frame. Pass the values."
        )
    return read_column(frame.source(values), f"{option} (column {values!r})")


def require_finite(problem: Problem) -> None:
    """Raise the InputError that `check_finite=False` put off, if `problem.X` holds NaN or infinity."""
    rows = Rows(problem.X.shape[0], advice=FILL_OR_DROP)
    rows.kept = problem.kept_rows
    screen_matrix(problem.X, problem.encoding, rows)


def as_offset(offset: Any, data: Any, n_rows: int) -> Floats:
    """The offset of new rows, from its values or from the name of a column of `data`."""
    frame = as_frame(data) if isinstance(offset, str) or hasattr(offset, "iloc") else None
    rows = Rows(n_rows, frame and frame.index)
    return as_floats(rows.screen(per_row(offset, "offset", frame, rows)), rows)


def as_predictors(X: Any) -> tuple[Matrix, Encoding]:
    """A finite matrix and its encoding, for calls with no response. Factors are coded beside an intercept."""
    if isinstance(X, str):
        raise InputError("X must be a matrix or a frame here, not a formula.")
    predictors = _predictors(X, None, True, set())
    rows = _rows(predictors, False, FILL)
    predictors.screen(rows, True)
    return predictors.build(rows)
