"""Aligned partitions of some Dask collections, and tasks over them.

Nothing is persisted and no worker holds any state. Each pass starts from the user's own graph, so data may
outgrow the workers' memory, and the scheduler can redo whatever a lost worker held.
"""

import copy
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any
from uuid import uuid4

import cloudpickle
import dask
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.task_spec import DataNode, Task, TaskRef

from mislogit.data.libraries import is_dask, is_instance
from mislogit.data.read import to_array
from mislogit.errors import InputError

FAN_IN = 16
# Arrays that travel by a later protocol arrive as views of a message, unaligned, which the kernels refuse.
PROTOCOL = 4


def is_array(value: Any) -> bool:
    return is_instance(value, "dask.array", "Array")


def is_frame(value: Any) -> bool:
    return is_instance(value, "dask.dataframe", "DataFrame", "Series")


@contextmanager
def naming_partition(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"In partition {index}: {error}") from None


@dataclass(slots=True)
class Partitions:
    graph: dict[Any, Any]
    keys: list[list[Any]]  # for each partition, one key for each collection

    def __len__(self) -> int:
        return len(self.keys)

    def tasks(self, job: Callable[..., Any], label: str) -> tuple[dict[Any, Any], list[Any]]:
        """A graph in which each of the keys returned holds `job(index, *blocks)` for one partition."""
        name = f"{label}-{uuid4().hex}"
        graph = self.graph | {name: DataNode(name, _Named(name, job))}
        keys = [(name + "-part", index) for index in range(len(self))]
        for key, blocks in zip(keys, self.keys, strict=True):
            graph[key] = Task(key, _call, TaskRef(name), key[1], *map(TaskRef, blocks))
        return graph, keys

    def map(self, job: Callable[..., Any], label: str) -> list[Any]:
        return list(_compute(*self.tasks(job, label)))

    def sum(self, job: Callable[..., Any], label: str) -> Any:
        """The job's tuples, added entry by entry in a fixed tree. An empty partition gives None."""
        graph, keys = self.tasks(job, label)
        while len(keys) > FAN_IN:
            name = f"add-{uuid4().hex}"
            groups = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
            keys = [(name, index) for index in range(len(groups))]
            for key, group in zip(keys, groups, strict=True):
                graph[key] = Task(key, _add, *map(TaskRef, group))
        return _add(*_compute(graph, keys))


def _compute(graph: dict[Any, Any], keys: list[Any]) -> Any:
    return copy.deepcopy((get_scheduler() or dask.threaded.get)(graph, keys))  # aligned, as above


@dataclass(slots=True)
class _Named:
    """Spares the scheduler from hashing a job's contents."""

    name: str
    job: Callable[..., Any]

    def __dask_tokenize__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_named, (self.name, cloudpickle.dumps(self.job, PROTOCOL))


def _load_named(name: str, job: bytes) -> _Named:
    return _Named(name, pickle.loads(job))


def _call(named: _Named, *arguments: Any) -> Any:
    return named.job(*arguments)


def _add(*parts: Any) -> Any:
    filled = [part for part in parts if part is not None]
    return tuple(reduce(lambda a, b: a + b, entries) for entries in zip(*filled, strict=True)) or None


def partitions_of(collections: list[Any]) -> Partitions:
    """Arrays are optimised together, so that what one derives from another is computed once."""
    arrays = iter(dask.optimize(*filter(is_array, collections)))
    graph, keys = {}, []
    for collection in collections:
        if is_array(collection):
            blocks = next(arrays).to_delayed(optimize_graph=False).ravel().tolist()
        else:
            blocks = collection.to_delayed()
        graph.update(blocks[0].__dask_graph__())
        keys.append([block.key for block in blocks])
    return Partitions(graph, [list(row) for row in zip(*keys, strict=True)])


def whole_rows(X: Any) -> Any:
    """A dataframe, or a matrix each of whose blocks has all the columns."""
    if is_frame(X):
        return X if X.ndim == 2 else X.to_frame("x0" if X.name is None else X.name)
    if not is_array(X) or X.ndim not in (1, 2):
        got = f"shape {X.shape}" if is_array(X) else f"a {type(X).__name__}"
        raise InputError(
            f"Dask input must be a matrix or a dataframe with a row for each observation; got {got}."
        )
    X = X[:, None] if X.ndim == 1 else X
    if np.isnan(X.shape[1]):
        raise InputError("The Dask array has an unknown number of columns. Call compute_chunk_sizes() on it.")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def align(X: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Per-row values, in memory or not, as collections that are cut where `X` is."""
    import dask.array

    count = X.npartitions
    known = X.chunks[0] if is_array(X) and not np.isnan(X.shape[0]) else None
    aligned = {}
    for label, values in given.items():
        if not is_dask(values):
            values = to_array(values, label)
        elif not (is_array(values) or is_frame(values)):
            raise InputError(f"{label} must be a Dask array or series; got a {type(values).__name__}.")
        if not is_frame(values) and (values.ndim not in (1, 2) or values.shape[1:] not in ((), (1,))):
            raise InputError(f"{label} must hold one value for each row; got shape {values.shape}.")
        if is_frame(values) or np.isnan(values.shape[0]):
            if values.npartitions == count:
                aligned[label] = values
                continue
            values = (
                values.to_dask_array(lengths=True) if is_frame(values) else values[:].compute_chunk_sizes()
            )
        known = known or tuple(partitions_of([X]).map(_count_rows, "count"))
        if len(values) != sum(known):
            raise InputError(
                f"{label} has {len(values):,} rows but the predictors have {sum(known):,}. "
                "Their lengths must be equal."
            )
        chunks = (known, *values.shape[1:])
        aligned[label] = values.rechunk(chunks) if is_dask(values) else dask.array.from_array(values, chunks)
    return aligned


def _count_rows(index: int, block: Any) -> int:
    return int(block.shape[0])
