"""`scan` over the column blocks of a Dask array."""

from functools import partial
from typing import Any

import numpy as np

from mislogit._types import Floats
from mislogit.batch.candidates import read_candidates
from mislogit.batch.engine import Plan, scan_all
from mislogit.data.partitions import is_array, partitions_of
from mislogit.errors import InputError


def column_blocks(candidates: Any) -> Any:
    """The same array, with all the rows in each block and no block much larger than before."""
    if not is_array(candidates):
        raise InputError(
            f"scan takes a Dask array of candidates, not a Dask {type(candidates).__name__}. "
            "Convert it with to_dask_array(lengths=True)."
        )
    candidates = candidates[:, None] if candidates.ndim == 1 else candidates
    if candidates.ndim != 2 or np.isnan(candidates.shape).any():
        raise InputError(
            f"Dask candidates must be a matrix of known shape; got {candidates.shape}. "
            "Call compute_chunk_sizes() if the shape is not known."
        )
    if candidates.numblocks[0] == 1:
        return candidates
    n_rows, (height, width) = candidates.shape[0], candidates.chunksize
    return candidates.rechunk({0: -1, 1: min(width, max(16, height * width // n_rows))})


def scan_blocks(plan: Plan, candidates: Any) -> Floats:
    return np.concatenate(partitions_of([candidates]).map(partial(_scan_block, plan), "scan"), axis=1)


def _scan_block(plan: Plan, index: int, block: Any) -> Floats:
    return scan_all(plan, read_candidates(block), threads=1)
