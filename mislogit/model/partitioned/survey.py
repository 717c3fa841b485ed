"""The pass that checks every value, counts the rows, and finds the solver's coordinates and a start."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mislogit._core.scaling import Scaling
from mislogit._types import Floats, Indices
from mislogit.data.partitions import Partitions, naming_partition
from mislogit.errors import InputError
from mislogit.model.model import Model, blas_limit, make_design
from mislogit.model.partitioned.reader import Reader
from mislogit.model.solver import MAX_COLUMNS, run_newton

# A partition's own estimate is a good start if it has this many rows, and of the rarer class for each column.
REHEARSAL_ROWS = 4096
ROWS_A_COLUMN = 25


@dataclass(slots=True)
class Survey:
    """Of one partition, or of all. Weights are as the solver sees them."""

    sizes: tuple[int, ...]  # with the incomplete rows
    dropped: Indices
    used: int = 0  # rows with weight
    people: float = 0
    total: float = 0
    events: float = 0
    offsets: float = 0  # their weighted sum
    unit: float = np.inf  # the least weight
    scaling: Any = None
    dtype: Any = None
    guess: Floats | None = None  # of the user's coefficients
    clustered: bool = False


def _survey_one(reader: Reader, link: str, rehearsed: set[int], index: int, *blocks: Any) -> Survey:
    with naming_partition(index):
        problem, rows = reader.read(*blocks)
    dropped = rows.dropped()
    found = Survey((rows.total,), np.zeros(0, np.intp) if dropped is None else dropped)
    if problem is None:
        return found
    model = Model(problem, make_design(problem.X, problem.intercept), link)
    weights = model.weights
    found.scaling, found.dtype, found.used = model.scaling, problem.X.dtype, int(np.count_nonzero(weights))
    found.people = rows.count if problem.counts is None else problem.counts.sum()
    found.total, found.events = weights.sum(), np.einsum("i,i", weights, problem.y)
    found.unit = weights.min(initial=np.inf, where=weights > 0)
    if problem.offset is not None:
        found.offsets = np.einsum("i,i", weights, problem.offset)
    found.clustered = "cluster" in problem.labels
    if index in rehearsed and found.used >= REHEARSAL_ROWS:
        share = found.events / found.total
        if min(share, 1 - share) * found.used >= ROWS_A_COLUMN * model.design.k:
            with blas_limit(model.design.k):
                run = run_newton(model, 1e-4, 30)
            found.guess = model.scaling.to_user(run.newton.theta) if run.converged else None
    return found


def survey(parts: Partitions, reader: Reader, link: str) -> Survey:
    """It also leaves the scale of the sampling weights in `reader`."""
    k = len(reader.encoding.names) + reader.intercept
    if not 0 < k <= MAX_COLUMNS:
        raise InputError(f"There are {k:,} coefficients, and one model may have from 1 to {MAX_COLUMNS:,}.")
    rehearsed = {len(parts) // 4, 3 * len(parts) // 4}
    each = parts.map(partial(_survey_one, reader, link, rehearsed), "survey")
    sizes = tuple(part.sizes[0] for part in each)
    starts = np.cumsum([0, *sizes])
    whole = Survey(
        sizes, np.concatenate([start + part.dropped for start, part in zip(starts, each, strict=False)])
    )
    each = [part for part in each if part.scaling is not None]
    whole.used, whole.people, total = (
        sum(getattr(part, name) for part in each) for name in ("used", "people", "total")
    )
    if k > whole.used:
        raise InputError(
            f"There are more columns than rows: {k:,} coefficients and {whole.used:,} usable rows."
        )
    if not np.isfinite(total):
        raise InputError("The weights add up to more than float64 can hold. Check their units.")
    scale = reader.sampling_scale = whole.people / total
    whole.total, whole.unit = whole.people, scale * min(part.unit for part in each)
    whole.events, whole.offsets = (
        scale * sum(getattr(part, name) for part in each) for name in ("events", "offsets")
    )
    if not 0 < whole.events < whole.total * (1 - 1e-14):
        raise InputError("The response has only one class among the rows with positive weight.")
    whole.scaling = _common_scaling([part.scaling for part in each])
    whole.dtype = np.float32 if any(part.dtype == np.float32 for part in each) else np.float64
    whole.clustered = any(part.clustered for part in each)
    guesses = [part.guess for part in each if part.guess is not None]
    whole.guess = np.mean(guesses, axis=0) if guesses else None
    reader.screened = True
    return whole


def _common_scaling(scalings: list[Scaling]) -> Scaling:
    """A column may be constant in each partition, as the one that they were split by is."""
    centres, scales = (np.array([getattr(part, name) for part in scalings]) for name in ("centre", "scale"))
    centre = np.sort(centres, axis=0)[len(centres) // 2]
    spreads = np.maximum(np.abs(centres - centre), np.divide(1, scales, out=0 * scales, where=scales > 0))
    # The typical spread, since one partition's may come from a wild value.
    varies = spreads > np.maximum(1e-15 * np.abs(centre), 1e-300)
    scale = np.array(
        [1 / np.median(s[v]) if v.any() else 0.0 for s, v in zip(spreads.T, varies.T, strict=True)]
    )
    return Scaling(scalings[0].intercept, None, np.ascontiguousarray(centre), scale)
