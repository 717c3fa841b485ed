"""Columns by name from any kind of frame.

pandas, polars and Arrow are read directly, since narwhals takes over ten times as long to hand over a pandas
column. It converts every other kind of frame to one of those.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from mislogit.data.column import Column, listing
from mislogit.data.libraries import is_instance, is_sparse, refuse_dask
from mislogit.data.read import read_column
from mislogit.errors import InputError


class Frame:
    """A read-only table. Column names are compared as text."""

    __slots__ = ("_adopted", "_fetch", "_positions", "index", "n_rows", "names")

    def __init__(self, names: Any, fetch: Callable[[int], Any], n_rows: int, index: Any = None) -> None:
        self.names = [*map(str, names)]
        self.n_rows = n_rows
        self.index = index
        self._fetch = fetch
        self._adopted: dict[str, Any] = {}
        self._positions = {name: k for k, name in enumerate(self.names)}
        if len(self._positions) < len(self.names):
            self._positions.update((name, -1) for name, count in Counter(self.names).items() if count > 1)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def adopt(self, name: str, values: Any) -> None:
        """Let values from outside stand in for a column that the table lacks."""
        self._adopted[name] = values

    def source(self, name: str) -> Any:
        """A column as its own library holds it."""
        position = self._positions.get(name)
        if position is None:
            if name in self._adopted:
                return self._adopted[name]
            close = get_close_matches(name.lower(), {n.lower(): n for n in self.names[:10_000]}, 1)
            hints = [f" Did you mean {n!r}?" for n in self.names if n.lower() in close]
            raise InputError(
                f"The data have no column {name!r}; they have {listing(self.names)}.{''.join(hints[:1])}"
            )
        if position < 0:
            raise InputError(f"The data have duplicate columns named {name!r}. Rename or remove one.")
        return self._fetch(position)

    def subset(self, names: Iterable[str]) -> "Frame":
        chosen = [*dict.fromkeys(names)]
        return Frame(chosen, lambda k: self.source(chosen[k]), self.n_rows, self.index)

    def column(self, name: str) -> Column:
        return read_column(self.source(name), f"column {name!r}")


def as_frame(data: Any) -> Frame | None:
    """`data` as a Frame, or None if it has no named columns. A lazy frame is collected."""
    if isinstance(data, np.ndarray):
        return as_frame({name: data[name] for name in data.dtype.names}) if data.dtype.names else None
    if is_instance(data, "pandas", "DataFrame"):
        # Building a Series costs ten times what the rest of a short column does. This method is private.
        fetch = getattr(data, "_get_column_array", None) or (lambda k: data.iloc[:, k])
        names = data.columns
        in_arrow = getattr(names.dtype, "storage", None) == "pyarrow"  # where tolist takes a long detour
        names = names.array.__arrow_array__().to_pylist() if in_arrow else names.tolist()
        return Frame(names, fetch, len(data.index), data.index)
    if is_instance(data, "polars", "DataFrame"):
        return Frame(data.columns, data.to_series, data.height)
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return Frame(data.schema.names, data.column, data.num_rows)
    if data is None or isinstance(data, (list, tuple, str)) or is_sparse(data):
        return None
    if isinstance(data, Frame):
        return data
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series"):
        return as_frame({"x0" if data.name in (None, "") else data.name: data})
    return _through_narwhals(data)


def _from_mapping(data: Mapping[Any, Any]) -> Frame:
    """A single value stands for the same value in every row."""
    columns = list(data.values())
    single = [
        isinstance(v, (str, bytes)) or not hasattr(v, "__len__") or getattr(v, "ndim", 1) == 0
        for v in columns
    ]
    n_rows = next(
        (len(v) for v, alone in zip(columns, single, strict=True) if not alone), min(len(columns), 1)
    )
    return Frame(data, lambda k: [columns[k]] * n_rows if single[k] else columns[k], n_rows)


def _through_narwhals(data: Any) -> Frame | None:
    refuse_dask(data, "The input")
    import narwhals.stable.v2 as narwhals  # the one namespace that its releases promise not to break

    if is_instance(data, "narwhals", "DataFrame", "LazyFrame"):  # it may come from another namespace
        data = data.to_native()
    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return None
    native = frame.implementation.is_pandas() or frame.implementation.is_polars()
    return as_frame(frame.to_native() if native else frame.to_arrow())
