"""Reading one column from a list, NumPy, pandas, polars or Arrow. None of the last three is imported."""

import sys
from collections.abc import Mapping, Sequence, Set
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Complex, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core.inputs import is_native
from mislogit.data.column import Column, Kind
from mislogit.data.libraries import is_instance, is_sparse, refuse_dask
from mislogit.errors import InputError

_SHORT = 1000  # up to this many strings, a dict is quicker than starting polars's engine
_NUMBERS = (Real, Decimal, np.bool_)


def read_column(source: Any, label: str) -> Column:
    if type(source) is np.ndarray:
        return _from_numpy(source, label)
    if is_instance(source, "pandas", "Series"):
        column = read_column(source.values if isinstance(source.dtype, np.dtype) else source.array, label)
        column.index = source.index
        return column
    if is_instance(source, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(source, label)
    if is_instance(source, "polars", "Series"):
        return _from_polars(source, label)
    if is_instance(source, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(source, label)
    if is_instance(source, "pandas", "Index"):
        return read_column(source.to_flat_index().array, label)
    if is_instance(source, "narwhals", "Series", "DataFrame"):
        return read_column(source.to_native(), label)
    refuse_dask(source, label)
    if hasattr(source, "columns") and getattr(source, "shape", ())[1:] == (1,):
        if is_instance(source, "polars", "DataFrame"):
            return read_column(source.to_series(), label)
        return read_column(source.iloc[:, 0] if hasattr(source, "iloc") else source[0], label)
    if is_sparse(source) and source.shape[1:] in ((), (1,)):
        source = source.toarray()
    return _from_numpy(to_array(source, label), label)


def to_array(source: Any, label: str) -> NDArray[Any]:
    """A NumPy array of any shape. A masked array stays masked, and mixed values keep their types."""
    if isinstance(source, np.ndarray):
        return source if is_instance(source, "numpy.ma", "MaskedArray") else np.asarray(source)
    refuse_dask(source, label)
    if isinstance(source, (Mapping, Set)):
        raise InputError(f"{label} must be an array or a list, in row order; got a {type(source).__name__}.")
    try:
        array = np.asarray(source)
    except (ValueError, TypeError) as error:
        if isinstance(source, Sequence):
            lengths = [len(row) if hasattr(row, "__len__") else 1 for row in source]
            for row, length in enumerate(lengths):
                if length != lengths[0]:
                    raise InputError(
                        f"{label} is ragged: row {row} has {length} values and row 0 has {lengths[0]}. "
                        "Give every row the same length."
                    ) from None
        raise InputError(f"{label} cannot be read as an array: {error}") from error
    return np.array(source, dtype=object) if array.dtype.kind in "US" else array


def _from_numpy(array: NDArray[Any], label: str) -> Column:
    if array.ndim != 1:
        if array.shape[1:] != (1,):
            got = f"shape {array.shape}" if array.ndim else f"a single {type(array.item()).__name__}"
            raise InputError(f"{label} must hold one value for each row; got {got}.")
        array = array[:, 0]
    if type(array) is not np.ndarray:
        hidden, data = np.ma.getmaskarray(array), np.asarray(array)
        if data.dtype.kind in "OUST":
            return _from_objects(np.where(hidden, np.array(None), data.astype(object)).tolist(), label)
        column = _from_numpy(np.where(hidden, np.zeros_like(data), data), label)
        column.missing = hidden
        return column
    kind = array.dtype.kind
    if kind in "fiub":
        if not is_native(array):
            array = array.astype(np.float64 if kind == "f" else array.dtype.newbyteorder("="))
        return Column(label, "number", array)
    if kind in "Mm":
        return Column(label, "date" if kind == "M" else "duration", in_days(array))
    if kind in "OUST":
        return _from_objects(array.tolist(), label)
    raise InputError(f"{label} has dtype {array.dtype}. Convert it to real numbers.")


def in_days(times: NDArray[Any]) -> NDArray[np.float64]:
    """Dates and durations in days, to the same bits whatever their resolution."""
    if np.datetime_data(times.dtype)[0] in ("ps", "fs", "as"):  # too fine to count a day in
        times = times.astype(f"{times.dtype.kind}8[ns]")
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "D")
    if np.datetime_data(times.dtype)[0] in ("Y", "M", "generic"):
        times = times.astype("timedelta64[s]")
    day = np.timedelta64(1, "D")
    with np.errstate(invalid="ignore"):  # NaT becomes NaN
        whole, rest = np.divmod(times, day)
        return whole + rest / day


def _is_missing(value: Any) -> bool:
    if isinstance(value, (str, bytes)):
        return not value.strip()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return value.is_nan() if isinstance(value, Decimal) else bool(value != value)


def _from_objects(values: list[Any], label: str) -> Column:
    try:
        positions = {value: k for k, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        row = next((row for row, value in enumerate(values) if type(value).__hash__ is None), 0)
        raise InputError(
            f"{label} holds a {type(values[row]).__name__} in row {row}. Each cell must be a single value."
        ) from None
    codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
    distinct = list(positions)
    present = [value for value in distinct if not _is_missing(value)]
    types = set(map(type, present))
    kind: Kind = "number"
    if types and all(issubclass(cls, (timedelta, np.timedelta64)) for cls in types):
        kind = "duration"
    elif types and all(issubclass(cls, (date, np.datetime64)) for cls in types):
        kind = "date"
    elif any(issubclass(cls, Complex) and not issubclass(cls, Real) for cls in types):
        raise InputError(f"{label} holds complex numbers. Convert it to real numbers.")
    elif not all(issubclass(cls, _NUMBERS) for cls in types):
        return _from_codes(codes, distinct, label, "text")
    absent = np.fromiter(map(_is_missing, distinct), bool, len(distinct))
    numbers = _to_numbers(present, label) if kind == "number" else in_days(np.array([*map(_time, present)]))
    table = np.zeros(len(distinct), numbers.dtype)
    table[~absent] = numbers
    return Column(label, kind, table[codes], missing=absent[codes] if absent.any() else None)


def _to_numbers(values: list[Any], label: str) -> NDArray[Any]:
    numbers = np.array(values)
    try:
        return numbers if is_native(numbers) else numbers.astype(np.float64)
    except OverflowError:
        raise InputError(f"{label} holds a number too large for float64. Rescale it.") from None


def _time(value: Any) -> Any:
    if isinstance(value, datetime) and value.tzinfo is not None:
        value = value.astimezone(UTC).replace(tzinfo=None)
    is_date = isinstance(value, (date, np.datetime64))
    return np.datetime64(value, "us") if is_date else np.timedelta64(value, "us")


def _from_codes(codes: NDArray[Any], levels: list[Any], label: str, kind: Kind, sort: bool = True) -> Column:
    """A column of labels from codes, -1 where missing. Blank levels become missing too."""
    levels = [level.decode(errors="replace") if type(level) is bytes else level for level in levels]
    order = [k for k, level in enumerate(levels) if not _is_missing(level)]
    if sort:
        order.sort(key=[*map(str, levels)].__getitem__)
    if order != [*range(len(levels))]:
        recode = np.full(len(levels) + 1, -1)
        recode[order] = np.arange(len(order))
        codes, levels = recode[codes], [levels[k] for k in order]
    missing = codes < 0
    return Column(label, kind, codes.astype(np.intp, copy=False), levels, missing if missing.any() else None)


def _from_pandas(array: Any, label: str) -> Column:
    dtype = array.dtype
    if dtype.name == "category":
        return _from_codes(array.codes, array.categories.tolist(), label, "factor", sort=False)
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), label)
    if dtype.type is str:
        codes, levels = array.factorize()
        return _from_codes(codes, levels.tolist(), label, "text")
    if dtype.name.startswith("period"):
        return _from_pandas(array.to_timestamp(), label)
    if getattr(dtype, "tz", None) is not None:
        array = array.tz_convert(None)
    elif dtype.kind in "iub" and hasattr(dtype, "numpy_dtype"):
        values = array.to_numpy(dtype.numpy_dtype, na_value=0)
        return Column(label, "number", values, missing=np.asarray(array.isna()))
    elif dtype.kind == "f":
        return Column(label, "number", array.to_numpy(np.float64, na_value=np.nan))
    return _from_numpy(np.asarray(array), label)


def _from_polars(series: Any, label: str) -> Column:
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_float():
        return _from_numpy(series.to_numpy(), label)
    if dtype.is_decimal() or type(dtype).__name__.endswith("128"):
        return _from_polars(series.cast(pl.Float64), label)
    if dtype.is_integer() or dtype == pl.Boolean:
        if not series.null_count():
            return _from_numpy(series.to_numpy(), label)
        values = series.fill_null(strategy="zero").to_numpy()
        return Column(label, "number", values, missing=series.is_null().to_numpy())
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _from_numpy(series.to_numpy(), label)
    if dtype in (pl.Categorical, pl.Enum) or (dtype == pl.String and len(series) > _SHORT):
        if dtype != pl.Enum:  # a polars Categorical declares no order
            series = series.cast(pl.Enum(sorted(series.unique().drop_nulls().to_list())))
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        kind: Kind = "text" if dtype == pl.String else "factor"
        return _from_codes(codes, series.dtype.categories.to_list(), label, kind, sort=False)
    return _from_objects(series.to_list(), label)


def _from_arrow(array: Any, label: str) -> Column:
    types, dtype = sys.modules["pyarrow"].types, array.type
    declared = types.is_dictionary(dtype)
    if str(dtype) == "string_view":
        return _from_arrow(array.cast("large_string"), label)
    if declared or types.is_string(dtype) or types.is_large_string(dtype):
        coded = array if declared else array.dictionary_encode()
        if hasattr(coded, "chunks"):
            coded = coded.chunk(0) if coded.num_chunks == 1 else coded.unify_dictionaries().combine_chunks()
        codes = (coded.indices.cast("int64").fill_null(-1) if coded.null_count else coded.indices).to_numpy()
        levels = coded.dictionary.to_pylist()
        return _from_codes(codes, levels, label, "factor" if declared else "text", sort=not declared)
    if array.null_count and (types.is_integer(dtype) or types.is_boolean(dtype)):
        values = array.fill_null(False if types.is_boolean(dtype) else 0).to_numpy(zero_copy_only=False)
        return Column(label, "number", values, missing=array.is_null().to_numpy(zero_copy_only=False))
    if types.is_primitive(dtype) and not types.is_time(dtype):
        return _from_numpy(array.to_numpy(zero_copy_only=False), label)
    return _from_objects(array.to_pylist(), label)
