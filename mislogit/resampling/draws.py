"""Resamples, as other responses and weights for the same design, and the batches that threads share."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numpy as np

from mislogit._core.links import probability
from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.errors import InputError
from mislogit.model.model import Model
from mislogit.runtime.threads import parallel_map

Result = TypeVar("Result")

# From a generator and a count, that many rows of responses and of weights. None keeps the problem's own.
Draw: TypeAlias = "Callable[[np.random.Generator, int], tuple[Floats | None, Floats | None]]"

MAX_RESAMPLES = 1_000_000
MAX_PEOPLE = 2.0**53
BATCH_ENTRIES = 2**16
MAX_BATCH = 50


def draw_pairs(problem: Problem) -> Draw:
    """People with replacement, so that rows with counts behave as if written out."""
    n, counts, sampling = len(problem.y), problem.counts, problem.sampling
    if counts is None:
        return _draw_units(n, None, sampling)
    if not 1 <= counts.sum() < MAX_PEOPLE:
        raise InputError(f"The counts add up to {counts.sum():g} people, who cannot be resampled.")
    people, cells = round(counts.sum()), np.r_[counts * problem.y, counts * (1 - problem.y)]
    filled = np.flatnonzero(cells)
    shares = cells[filled] / cells.sum()

    def draw(rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        drawn = np.zeros((count, 2 * n))
        drawn[:, filled] = rng.multinomial(people, shares, count)
        totals = drawn[:, :n] + drawn[:, n:]
        return drawn[:, :n] / np.maximum(totals, 1), totals if sampling is None else totals * sampling

    return draw


def draw_clusters(problem: Problem) -> Draw:
    """Whole clusters with replacement. One that has no weight is not among them."""
    codes = problem.labels["cluster"]
    filled = np.bincount(codes, problem.weight) > 0
    return _draw_units(int(filled.sum()), np.maximum(np.cumsum(filled) - 1, 0)[codes], problem.weight)


def _draw_units(units: int, unit_of_row: np.ndarray | None, weight: Floats | None) -> Draw:
    def draw(rng: np.random.Generator, count: int) -> tuple[None, Floats]:
        picks = rng.integers(units, size=(count, units))
        picks += units * np.arange(count)[:, None]
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        if unit_of_row is not None:
            times = times.take(unit_of_row, axis=1)
        return None, times if weight is None else times * weight

    return draw


def has_whole_counts(problem: Problem) -> bool:
    counts = problem.counts
    return counts is None or bool(
        ((abs(counts - np.rint(counts)) <= 1e-9 * counts) & (counts < MAX_PEOPLE)).all()
    )


def draw_responses(model: Model, theta: Floats) -> Draw:
    """New outcomes from the fitted probabilities."""
    if not has_whole_counts(model.problem):
        raise InputError(
            "A parametric bootstrap needs whole numbers of people, and freq_weights has fractions."
        )
    chance, counts = probability(model.link, model.predictor(theta)), model.problem.counts
    people = None if counts is None else np.rint(counts).astype(np.int64)

    def draw(rng: np.random.Generator, count: int) -> tuple[Floats, None]:
        if people is None:
            uniform = rng.random((count, len(chance)))
            return np.less(uniform, chance, out=uniform), None
        return rng.binomial(people, chance, (count, len(chance))) / np.maximum(people, 1), None

    return draw


def map_batches(
    work: "Callable[[np.random.Generator, int], Result]",
    total: int,
    n_rows: int,
    rng: "np.random.Generator",
    threads: int,
    label: str | None = None,
) -> list[Result]:
    """`work(generator, count)` for batches that add up to `total`. They do not depend on `threads`."""
    size, entropy = max(1, min(MAX_BATCH, BATCH_ENTRIES // n_rows)), int(rng.integers(2**63))
    return parallel_map(
        lambda first: work(np.random.default_rng([entropy, first]), min(size, total - first)),
        range(0, total, size),
        threads,
        label,
    )
