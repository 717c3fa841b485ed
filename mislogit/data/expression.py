"""Python expressions in a formula, such as np.log(x) or bs(age, df=4). The transforms are formulaic's."""

import ast
import builtins
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from mislogit.data.column import UNITS, Column, listing
from mislogit.data.frame import Frame
from mislogit.data.libraries import is_instance
from mislogit.data.read import read_column
from mislogit.data.rows import Rows
from mislogit.data.text import recode, require_numbers
from mislogit.errors import InputError
from mislogit.runtime.extras import require

_DOTTED = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|(\w+(?:\.\w+)+)""")
_QUOTED = re.compile(r"""`([^`]+)`|\bQ\(\s*['"]([^'"]+)['"]\s*\)""")
_FROM_R = {
    "offset": "Pass it as offset= instead.",
    "factor": "Write C(...) for a factor.",
    "cbind": "Put the events on the left, and pass the totals as trials=.",
    "ns": "Write cr(...) for a natural spline.",
}


@dataclass(slots=True)
class Evaluated:
    """The columns that one variable gives: several for a spline, otherwise one."""

    columns: list[Column]
    fields: tuple[str, ...] = ()
    spans_intercept: bool = False
    contrasts: Any = None
    levels: Any = None


@dataclass(slots=True)
class _Factor:
    """What C(...) returns."""

    data: Any
    contrasts: Any = None
    levels: Any = None


@dataclass(frozen=True, slots=True)
class _Module:
    """Stands in for a module, which would not pickle."""

    name: str


@lru_cache(1)
def _transforms() -> dict[str, Any]:
    require("formulaic", "A formula with interactions or expressions")
    from formulaic.transforms import TRANSFORMS

    # lag depends on neighbouring rows, which missing="drop" and predict do not keep; hashed has no levels.
    kept = {name: value for name, value in TRANSFORMS.items() if name not in ("lag", "hashed", "Q")}
    return kept | {"C": _Factor, "exp10": lambda x: 10.0**x}


@lru_cache(1024)
def _analyse(text: str) -> tuple[str, dict[str, str], frozenset[str], Any]:
    """The text as Python, the name behind each identifier, the identifiers that are called, and the code."""
    quoted: dict[str, str] = {}
    python = _QUOTED.sub(lambda m: quoted.setdefault(m[1] or m[2], f"_quoted{len(quoted)}"), text).strip()
    try:
        nodes = list(ast.walk(ast.parse(python, mode="eval")))
    except SyntaxError as error:
        raise InputError(f"The formula term {text!r} is not valid Python: {error.msg}.") from error
    used = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in used if isinstance(node.ctx, ast.Store)}
    local.update(node.arg for node in nodes if isinstance(node, ast.arg))
    names = {node.id: node.id for node in used if node.id not in local}
    names.update((alias, name) for name, alias in quoted.items())
    called = {
        node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    return python, names, frozenset(called), compile(python, "<formula>", "eval")


@lru_cache(1024)
def _callees(text: str) -> tuple[str, ...]:
    nodes = ast.walk(ast.parse(_analyse(text)[0]))
    return tuple(ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))


def _agree(first: Column, second: Column) -> bool:
    if len(first.values) != len(second.values) or first.has_levels != second.has_levels:
        return False
    if first.has_levels:
        cells = [
            [c.levels[code] if code >= 0 else None for code in c.values.tolist()] for c in (first, second)
        ]
        return cells[0] == cells[1]
    return np.allclose(first.values, second.values, rtol=1e-9, atol=0, equal_nan=True)


def is_vector(value: Any, frame: Frame) -> bool:
    """Whether a variable of the caller's holds one value for each row, and so counts as a column."""
    shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", None)
    return shape == (frame.n_rows,) or is_instance(value, "pandas", "Series")


@dataclass(slots=True)
class Expression:
    text: str
    columns: dict[str, str] = field(default_factory=dict)  # identifier -> column name
    captured: dict[str, Any] = field(default_factory=dict)  # the caller's constants and functions
    orders: dict[str, list[Any] | None] = field(default_factory=dict)  # of the declared factors it reads
    is_rowwise: bool = True  # False for the likes of x - x.mean(), which new rows cannot reproduce
    state: dict[str, Any] = field(
        default_factory=dict
    )  # what center, poly and bs learnt from the fitted rows

    @classmethod
    def bind(cls, text: str, frame: Frame, scope: Mapping[str, Any]) -> "Expression":
        """Resolve each name: first the frame's columns, then the caller's variables, then the transforms."""
        # R's data sets have names such as Sepal.Length, which Python would take for an attribute.
        text = _DOTTED.sub(lambda m: f"`{m[1]}`" if m[1] and m[1] in frame else m[0], text)
        self = cls(text)
        _, names, called, _ = _analyse(text)
        for identifier, name in names.items():
            value = scope.get(name)
            if identifier in called:
                if callable(value) and name != "C":
                    self.captured[identifier] = value
                elif name not in _transforms() and not hasattr(builtins, name):
                    hint = _FROM_R.get(name, "Define or import it.")
                    raise InputError(f"The formula term {text!r} calls {name}(), which is unknown. {hint}")
            elif name in frame or is_vector(value, frame):
                self.columns[identifier] = name
                frame.adopt(name, value)
            elif getattr(value, "ndim", 0) == 2 and len(scope[name]) == frame.n_rows:
                raise InputError(
                    f"The formula term {text!r} takes rows from {name!r}, outside the data. "
                    "Put its columns in the data and name them alone."
                )
            elif name in scope:
                self.captured[identifier] = (
                    _Module(value.__name__) if isinstance(value, ModuleType) else value
                )
            elif name not in _transforms() and not hasattr(builtins, name):
                frame.source(name)  # raises, with the names that do exist
        if not self.columns:
            raise InputError(f"The formula term {text!r} uses no column of the data. Leave it out.")
        return self

    def probe(self, whole: Evaluated, inputs: Mapping[str, Column], frame: Frame, rows: Rows) -> None:
        """Find out whether a few rows alone get the values that they got among all the others."""
        if "[" not in self.text and all(map(self._is_known_rowwise, _callees(self.text))):
            return
        for subset in (np.arange(1), np.arange(rows.count)[-1:], np.arange(min(rows.count // 2 + 1, 100))):
            few = Rows(rows.total)
            few.kept = subset if rows.kept is None else rows.kept[subset]
            try:
                part = self.evaluate({n: inputs[n].take(subset) for n in self.columns.values()}, frame, few)
            except InputError:
                continue
            pairs = zip(whole.columns, part.columns, strict=False)
            if not all(_agree(ours.take(subset), theirs) for ours, theirs in pairs):
                self.is_rowwise = False
                return

    def _is_known_rowwise(self, callee: str) -> bool:
        if callee.startswith("np."):
            return isinstance(getattr(np, callee[3:], None), np.ufunc)
        owner = callee.partition(".")[0]  # a column may be named as a transform is: exp.mean()
        return owner in _transforms() and owner not in self.columns and callee not in self.captured

    def evaluate(self, inputs: Mapping[str, Column], frame: Frame, rows: Rows) -> Evaluated:
        """Evaluate on the kept rows. `inputs` holds the screened columns by name."""
        python, names, called, code = _analyse(self.text)
        known = _transforms()
        scope = {name: known[name] for name in names if name in known}
        for name, value in self.captured.items():
            scope[name] = import_module(value.name) if isinstance(value, _Module) else value
        for identifier, name in self.columns.items():
            scope[identifier] = self._series(name, inputs[name], frame.source(name), rows)
        try:
            with np.errstate(all="ignore"):  # NaN and infinity are reported by row afterwards
                if any(hasattr(scope.get(name), "__is_stateful_transform__") for name in called):
                    from formulaic.utils.stateful_transforms import stateful_eval

                    result = stateful_eval(python, scope, None, self.state, None)
                else:
                    result = eval(code, scope)
        except Exception as error:
            problem = f"The formula term {self.text!r} failed with {type(error).__name__}: {error}."
            if "xor" in str(error):
                problem += " Write a power with **, not ^."
            if "C" not in called:
                for name in self.columns.values():
                    require_numbers(inputs[name], rows, problem)
            raise InputError(problem) from error
        evaluated = _unpack(result, f"term {self.text!r}")
        # formulaic does not say that the columns of an unconstrained cubic spline add up to one.
        if re.match(r"c[rsc]\(", self.text) and self.text[:2] not in self.captured:
            evaluated.spans_intercept = "constraints" not in self.text
        return evaluated

    def _series(self, name: str, column: Column, source: Any, rows: Rows) -> Any:
        import pandas

        if column.has_levels:
            # New rows must compare in the fitted order, whatever dtype they come in.
            order = self.orders.setdefault(name, list(column.levels) if column.kind == "factor" else None)
            levels = pandas.Index(column.levels, tupleize_cols=False)
            if order is None:
                return pandas.Series(np.asarray(levels)[column.values])
            coded = recode(column.as_factor(), order, rows, "the model has not seen").values
            categories = pandas.Index(order, tupleize_cols=False)
            return pandas.Series(pandas.Categorical.from_codes(coded, categories, ordered=True))
        if column.kind in UNITS and re.search(r"""\.dt\b|['"]\d{4}-""", self.text):
            # Calendar fields and comparisons with a date need the original times, in their own time zone.
            times = source.to_pandas() if hasattr(source, "to_pandas") else pandas.Series(source)
            if times.dtype == object:
                times = pandas.to_datetime(times) if column.kind == "date" else pandas.to_timedelta(times)
            return (times if rows.kept is None else times.iloc[rows.kept]).reset_index(drop=True)
        # Floats keep powers from wrapping round and let flags add up; C() makes better labels without them.
        kind, labelled = column.values.dtype.kind, self.text.startswith("C(")
        dtype: type = np.float64
        if kind == "b" and re.search(r"[&|~^]|^C\([^+]*$", self.text):
            dtype = bool
        elif kind != "f" and labelled:
            dtype = np.int64
        return pandas.Series(column.values.astype(dtype), copy=False)


def _unpack(result: Any, label: str) -> Evaluated:
    if isinstance(result, _Factor):
        column = _read(result.data, label)
        return Evaluated([column], spans_intercept=True, contrasts=result.contrasts, levels=result.levels)
    metadata = getattr(result, "__formulaic_metadata__", None)
    if metadata is not None:
        result = result.__wrapped__
    if isinstance(result, np.ndarray) and result.ndim == 2:
        fields = getattr(metadata, "column_names", None) or range(result.shape[1])
        result = dict(zip(fields, result.T, strict=True))
    if not isinstance(result, dict) and not is_instance(result, "pandas", "DataFrame"):
        return Evaluated([_read(result, label)])
    columns = [_read(values, label) for _, values in result.items()]
    if not columns or any(column.has_levels for column in columns):
        raise InputError(
            f"The formula's {label} gives the columns {listing([*result])}; each must be numeric."
        )
    return Evaluated(columns, tuple(map(str, result)), getattr(metadata, "spans_intercept", False))


def _read(values: Any, label: str) -> Column:
    column = read_column(values.__wrapped__ if hasattr(values, "__formulaic_metadata__") else values, label)
    column.index = None  # ours, not the user's
    return column
