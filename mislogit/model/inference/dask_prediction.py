"""Lazy predictions for Dask input."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from mislogit._core.links import probability
from mislogit.data.partitions import align, is_frame, naming_partition, partitions_of, whole_rows
from mislogit.model.inference.prediction import predict_linear, require_offset
from mislogit.model.solution import Solution

OFFSET = "mislogit offset"


def predict_lazily(solution: Solution, X: Any, offset: Any) -> Any:
    """A Dask series with a dataframe's index, or a Dask array with an array's chunks."""
    require_offset(solution.has_offset, offset)
    plain = Solution(**{field.name: getattr(solution, field.name) for field in fields(Solution)})
    light = replace(plain.shown(), model=None, covariance=None, separation=None, recalibration=None)
    X = whole_rows(X)
    per_row = not (offset is None or np.isscalar(offset))
    offsets = [align(X, {"offset": offset})["offset"]] if per_row else []
    job = partial(_predict, light, None if per_row else offset)
    if is_frame(X):
        # Dask knows that these partitions are the frame's own, so assigning the result needs no shuffle.
        if per_row:
            X, job = X.assign(**{OFFSET: offsets[0]}), partial(_predict, light, OFFSET)
        return X.map_partitions(partial(_predict_series, job), meta=("probability", float))
    import dask.array

    solution.encoding.encode(np.zeros((0, X.shape[1])))  # a wrong width is refused now
    graph, keys = partitions_of([X, *offsets]).tasks(job, "predict")
    return dask.array.Array(graph, keys[0][0], X.chunks[:1], meta=np.zeros(0))


def _predict(solution: Solution, offset: Any, index: int, block: Any, *offsets: Any) -> Any:
    if not block.shape[0]:
        return np.zeros(0)
    if str(offset) == OFFSET:
        block, offset = block.drop(columns=OFFSET), block[OFFSET]
    with naming_partition(index):
        eta = predict_linear(solution, block, offsets[0] if offsets else offset, threads=1)[1]
    return probability(solution.link, eta)


def _predict_series(job: Any, block: Any, partition_info: Any = None) -> Any:
    import pandas

    return pandas.Series(job(partition_info["number"], block), block.index, name="probability")
