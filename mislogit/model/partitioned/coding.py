"""One coding for all partitions. They send a row for each level, and the client learns from those."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mislogit.data.arrays import ArrayEncoding
from mislogit.data.column import listing
from mislogit.data.expression import Expression
from mislogit.data.formula import bind, parse
from mislogit.data.frame import Frame, as_frame
from mislogit.data.libraries import is_dask
from mislogit.data.partitions import Partitions, align, is_frame, naming_partition, partitions_of, whole_rows
from mislogit.data.predictors import FramePredictors
from mislogit.data.read import read_column
from mislogit.data.response import binary
from mislogit.data.rows import Rows
from mislogit.errors import InputError
from mislogit.model.partitioned.reader import Reader
from mislogit.model.solver import MAX_COLUMNS

LEADING_ROWS = 20  # show whether an expression depends on other rows
REPEATS = 10  # of the rows sent, so that a factor with a row for each level is not taken for an identifier


@dataclass(slots=True)
class _Digest:
    """Some rows of a frame, with every level of its discrete columns."""

    rows: Any
    declared: tuple[str, ...]  # numeric columns inside C()

    def __add__(self, other: "_Digest") -> "_Digest":
        from dask.dataframe.dispatch import concat

        return _digest(concat([self.rows, other.rows]), self.declared)


class _SomeRows(Rows):
    def name(self, row: Any) -> str:
        return "some row"  # a place in a digest would mean nothing to the user


def _digest(rows: Any, declared: tuple[str, ...]) -> _Digest:
    frame, chosen = _frame(rows), [np.arange(min(len(rows), LEADING_ROWS))]
    for name in frame.names:
        column = frame.column(name)
        if column.has_levels or name in declared:
            chosen.append(np.unique(column.values, return_index=True)[1])
            if len(chosen[-1]) > MAX_COLUMNS:
                raise InputError(
                    f"{column.label} has more than {MAX_COLUMNS:,} levels. Leave it out if it is an "
                    "identifier, convert it if it holds numbers, or pool levels."
                )
    return _Digest(rows.iloc[np.unique(np.concatenate(chosen))], declared)


def _frame(rows: Any) -> Frame:
    frame = as_frame(rows)
    assert frame is not None
    return frame


def _summarise(reader: Reader, declared: tuple[str, ...], index: int, *blocks: Any) -> Any:
    with naming_partition(index):
        X, columns, rows = reader.complete_rows(*blocks)
        if not rows.count:
            return None
        labels = [] if "trials" in columns else list(columns["y"].as_factor().levels[:3])
        return labels, _digest(X, declared) if hasattr(X, "iloc") else 0


def read_input(
    X: Any, y: Any, intercept: bool, event: Any, drop: bool, **options: Any
) -> tuple[Partitions, Reader]:
    """`options` are the per-row ones."""
    formula, given = X if isinstance(X, str) else None, {k: v for k, v in options.items() if v is not None}
    if event is not None and "trials" in given:
        raise InputError("event= applies only to a response of two classes, not to counts or real numbers.")
    X = whole_rows(y if formula else X)
    if not formula:
        given["y"] = y
    named = {role: v for role, v in given.items() if isinstance(v, (str, int, float, np.number))}
    reserved = {name for name in named.values() if isinstance(name, str)}
    inputs: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    if is_frame(X):
        meta = _frame(X._meta)
        if formula:
            named["y"], inputs, declared = _read_formula(formula, meta, reserved)
        else:
            inputs = tuple(name for name in meta.names if name not in reserved)
            _refuse_response_as_predictor(X, y, inputs)
        used = [*inputs, *(name for name in named.values() if isinstance(name, str))]
        for name in used:
            meta.source(name)  # raises if there is none, or two
        X = X[[column for column, name in zip(X.columns, meta.names, strict=True) if name in used]]
    elif formula:
        raise InputError("A formula needs a Dask dataframe after it, not an array.")
    aligned = align(X, {role: values for role, values in given.items() if role not in named})
    parts, reader = (
        partitions_of([X, *aligned.values()]),
        Reader(tuple(aligned), named, inputs, intercept, drop),
    )

    found = parts.sum(partial(_summarise, replace(reader, screened=not is_frame(X)), declared), "levels")
    if found is None:
        raise InputError("The data have no complete rows. Check any filter or join that made them.")
    title = named.get("y") or (getattr(y, "name", None) if is_frame(y) else None)
    reader.event, reader.outcomes = _learn_response(found[0], title, event)
    if not is_frame(X):
        reader.encoding = ArrayEncoding(X.shape[1])
        return parts, reader
    _learn_predictors(reader, found[1].rows, formula, reserved)
    return parts, reader


def _read_formula(text: str, meta: Frame, reserved: set[str]) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The response's column, the predictors' columns, and those of them that are declared as factors."""
    formula = parse(text, meta, reserved)
    if not formula.response.is_name:
        raise InputError(
            f"With Dask input the response must be a column. Assign {formula.response.text!r} to one."
        )
    variables = [bind(piece, meta) for term in formula.terms for piece in term]
    inputs = tuple(dict.fromkeys(name for variable in variables for name in variable.inputs))
    for name in inputs:
        if name not in meta:
            meta.source(name)
            raise InputError(
                f"With Dask input a formula can use only the frame's columns, and {name!r} is not one."
            )
    declared = tuple(name for variable in variables if "C(" in variable.name for name in variable.inputs)
    return formula.response.text, inputs, declared


def _refuse_response_as_predictor(X: Any, y: Any, inputs: tuple[str, ...]) -> None:
    if is_dask(y) and getattr(y, "name", None) in inputs and X[y.name]._name == y._name:
        raise InputError(
            f"The response is among the predictors, as column {y.name!r}. Remove it, or pass its name as y."
        )


def _learn_response(labels: list[Any], name: Any, event: Any) -> tuple[str, dict[Any, float]]:
    name, labels = name if isinstance(name, str) else "y", [*dict.fromkeys(labels)]
    if not labels:
        return f"{name} out of trials", {}
    if len(labels) > 2:
        raise InputError(
            f"{name} must have two classes, but among its values are {listing(labels)}. "
            "Recode it to two, or pass trials= if it counts events."
        )
    codes, statement = binary(read_column(labels, name), name, event, Rows(len(labels)))
    return statement, dict(zip(labels, codes.tolist(), strict=True))


def _learn_predictors(reader: Reader, digest: Any, formula: str | None, reserved: set[str]) -> None:
    frame = _frame(digest.iloc[np.tile(np.arange(len(digest)), REPEATS)])
    if formula:
        predictors = FramePredictors.from_formula(formula, frame, reader.intercept, reserved)
    else:
        predictors = FramePredictors.from_columns(frame, reader.intercept, reserved)
    reader.encoding, reader.intercept = predictors.build(_SomeRows(frame.n_rows))[1], predictors.intercept
    for variable in getattr(reader.encoding, "variables", {}).values():
        if isinstance(variable.source, Expression) and (
            variable.source.state or not variable.source.is_rowwise
        ):
            raise InputError(
                f"The term {variable.name!r} learns from all the rows, which Dask input does not support. "
                "Compute its columns first, or write it with fixed numbers."
            )
