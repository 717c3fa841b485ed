"""From variables and terms to the columns of a matrix, named and ordered as formulaic does.

formulaic's own `model_matrix` takes over ten times as long on 200 or 20,000 rows, which is most of a fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np
import scipy

from mislogit._core.inputs import all_finite, fill_compressed, scatter
from mislogit._types import Floats, Indices, Matrix
from mislogit.data.column import Column
from mislogit.data.rows import Rows
from mislogit.data.variable import MAX_EXPANDED_COLUMNS, Variable
from mislogit.errors import InputError
from mislogit.runtime.memory import require_memory

# A block of columns: the product of some variables, each named with whether it is reduced.
Block: TypeAlias = tuple[tuple[str, bool], ...]

MAX_EXPANDED_VALUES = 2_000_000_000
# A stored value takes 12 bytes against 8, and sparse kernels are slower for each, so sparse must win clearly.
_SPARSE_RATIO = 6
_SPARSE_CELLS = 1 << 18


def plan(
    terms: Sequence[tuple[str, ...]], variables: Mapping[str, Variable], intercept: bool
) -> dict[str, list[Block]]:
    """The blocks of each term, leaving out whatever the intercept and earlier terms already span."""
    spanned: set[frozenset[tuple[str, bool]]] = {frozenset()} if intercept else set()
    blocks: dict[str, list[Block]] = {}
    for term in terms:
        if len(term) == 1 and not variables[term[0]].spans_intercept:
            spanned.add(frozenset([(term[0], False)]))
            blocks[term[0]] = [((term[0], False),)]
            continue
        _require_width(":".join(term), prod(variables[name].width(False) for name in term))
        # A full factor spans its reduced self and the constant, so a term has a piece for each choice.
        choices = [[((n, True),), ()] if variables[n].spans_intercept else [((n, False),)] for n in term]
        pieces: list[Block] = [sum(choice, ()) for choice in product(*choices)]
        pieces = [piece for piece in pieces if frozenset(piece) not in spanned]
        spanned.update(map(frozenset, pieces))
        blocks[":".join(term)] = _merge(pieces)
    return blocks


def _merge(pieces: list[Block]) -> list[Block]:
    """Join two pieces that differ by one reduced variable into one piece with that variable in full."""
    merged: list[Block] = []
    for piece in sorted(pieces, key=len):
        for other in merged:
            extra = set(piece) - set(other)
            if len(piece) == len(other) + 1 and len(extra) == 1 and next(iter(extra))[1]:
                merged.remove(other)
                merged = _merge(
                    [*merged, tuple((n, reduced and (n, True) not in extra) for n, reduced in piece)]
                )
                break
        else:
            merged.append(piece)
    return merged


def _require_width(term: str, width: int) -> None:
    if width > MAX_EXPANDED_COLUMNS:
        raise InputError(
            f"The term {term!r} would make {width:,} columns, past the limit of {MAX_EXPANDED_COLUMNS:,}. "
            "Pool levels, or leave it out."
        )


def block_names(block: Block, variables: Mapping[str, Variable]) -> list[str]:
    """The first variable changes fastest."""
    each = [variables[name].names(reduced) for name, reduced in reversed(block)]
    return [":".join(reversed(names)) for names in product(*each)]


def _is_dummies(variable: Variable, reduced: bool) -> bool:
    return bool(variable.levels) and not (reduced and variable.contrasts)


def _entries(
    block: Block,
    variables: Mapping[str, Variable],
    values: Mapping[str, list[Column]],
    start: int,
    spare: int,
) -> Iterator[tuple[Any, Any]]:
    """Pairs of a column position and a value, each one for all rows or one for each row.

    A row at a reference level has no column, and gets a position of `spare` or more.
    """
    position: Any = start
    numeric, stride = [], 1
    for name, reduced in block:
        variable, columns = variables[name], values[name]
        if _is_dummies(variable, reduced):
            table = np.arange(0, stride * len(variable.levels), stride)
            if reduced:
                table[variable.base :] -= stride
                table[variable.base] = spare
            if type(position) is int:
                position = (table + position)[columns[0].values]
            else:
                position = position + table[columns[0].values]
        else:
            arrays: Any = [column.values for column in columns[reduced:]]
            if variable.contrasts:
                arrays = variable.contrasts[1].T[:, columns[0].values]
            numeric.append([(k * stride, array) for k, array in enumerate(arrays)])
        stride *= variable.width(reduced)
    for choice in product(*numeric):
        shift, value = choice[0] if choice else (0, 1.0)
        for step, array in choice[1:]:
            with np.errstate(over="ignore", invalid="ignore"):
                shift, value = shift + step, np.multiply(value, array, dtype=np.float64)
        yield position + shift if shift else position, value


def assemble(
    blocks: Mapping[str, list[Block]],
    variables: Mapping[str, Variable],
    values: Mapping[str, list[Column]],
    rows: Rows,
) -> Matrix:
    """A Fortran-order float64 matrix, or a CSR one when dummies make that far smaller."""
    n, width, filled, layout = rows.count, 0, 0, []
    for term, term_blocks in blocks.items():
        for block in term_blocks:
            layout.append((term, block, width))
            width += prod([variables[name].width(reduced) for name, reduced in block])
            filled += prod([variables[v].width(r) for v, r in block if not _is_dummies(variables[v], r)])
    sparse = n * width >= _SPARSE_CELLS and width >= _SPARSE_RATIO * filled
    stored = filled if sparse else width
    if stored > len(variables) and n * stored > MAX_EXPANDED_VALUES:
        raise InputError(
            f"The factors and interactions would make a matrix of {n * stored:,} values, past the limit of "
            f"{MAX_EXPANDED_VALUES:,}. Use fewer terms or levels, or pass a matrix."
        )

    doubles = n * stored * (3 if sparse else 1)
    require_memory(doubles, "The matrix of {} rows and {} columns", "Use fewer terms or levels", n, width)

    def entries() -> Iterator[tuple[Any, Any]]:
        for term, block, start in layout:
            for position, value in _entries(block, variables, values, start, width):
                if len(block) > 1 and isinstance(value, np.ndarray) and not all_finite(value):
                    rows.refuse_infinite(f"term {term!r}", np.isfinite(value).argmin())
                yield position, value

    return _fill_sparse(entries(), n, width, filled) if sparse else _fill_dense(entries(), n, width)


def _as_arrays(position: Any, value: Any) -> tuple[Indices, Floats]:
    return np.ascontiguousarray(position, np.intp), np.ascontiguousarray(value, np.float64)


def _fill_dense(entries: Iterator[tuple[Any, Any]], n: int, width: int) -> Matrix:
    matrix = np.zeros((n, width), order="F")
    for position, value in entries:
        if type(position) is int:
            matrix[:, position] = value
        elif n:
            scatter(matrix, *_as_arrays(position, value))
    return matrix


def _fill_sparse(entries: Iterator[tuple[Any, Any]], n: int, width: int, filled: int) -> Matrix:
    dtype = np.int32 if n * filled < 2**31 else np.int64
    data, indices, indptr = np.empty(n * filled), np.empty(n * filled, dtype), np.empty(n + 1, dtype)
    stored = fill_compressed([_as_arrays(*entry) for entry in entries], width, data, indices, indptr)
    matrix = scipy.sparse.csr_array((data[:stored], indices[:stored], indptr), shape=(n, width))
    matrix.sum_duplicates()  # there are none, but this sorts the indices and marks them canonical
    return matrix
