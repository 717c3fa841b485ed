"""Bandwidths that maximise the leave-one-out likelihood.

The search is over one multiple of the predictors' spreads. Large samples are first gathered into cells,
which changes the score little while the kernel is wider than a cell.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mislogit._core import links
from mislogit._core.local import LocalFitter
from mislogit._types import Floats
from mislogit.runtime.threads import parallel_map
from mislogit.smoothing.sample import Sample

CELLS_ON_A_LINE, CELLS = 400, 900
CELLS_FOR_THREADS = 300
WIDEST = 8.0
STEP = 1.6

# The half-width at which each kernel smooths about as much as a Gaussian one of standard deviation 1.
HALF_WIDTHS = {"gaussian": 1.0, "tricube": 2.6, "box": 1.75}


def make_fitter(
    sample: Sample, kernel: str, bandwidth: Floats, factors: list[tuple[int, int]]
) -> LocalFitter:
    return LocalFitter(
        sample.neighbours(kernel, bandwidth), sample.shares, term_units(sample, bandwidth), factors
    )


def term_units(sample: Sample, bandwidth: Floats) -> Floats:
    return np.minimum(bandwidth, sample.span / 4)


@dataclass(slots=True)
class _Search:
    cells: Sample
    units: Floats  # the bandwidth at a multiple of 1
    narrowest: float

    @classmethod
    def of(cls, sample: Sample, kernel: str) -> "_Search":
        spread = sample.spread()
        cells, width = sample.coarsened(spread, CELLS_ON_A_LINE if len(spread) == 1 else CELLS)
        # Below this, a neighbourhood holds only a few people.
        sparse = (2 / sample.counts.sum()) ** (1 / len(spread))
        return cls(cells, spread * HALF_WIDTHS[kernel], min(max(width / 2, sparse, 0.005), 2))

    def multiples(self, step: float) -> Floats:
        return WIDEST / step ** np.arange(np.log(WIDEST / self.narrowest) / np.log(step))

    @property
    def least_chance(self) -> float:
        """Of one person's outcome. Without a floor, a single outlier would choose the bandwidth."""
        return 1 / (100 * self.cells.counts.sum() + 100)

    def people(self) -> tuple[Floats, Floats]:
        """Each row and outcome that occurs, and how often."""
        counts = self.cells.counts[:, None] * np.c_[1 - self.cells.shares, self.cells.shares]
        return np.ascontiguousarray(np.argwhere(counts > 1e-9), dtype=float), counts[counts > 1e-9]

    def log_odds(self) -> float:
        rate = np.average(self.cells.shares, weights=self.cells.counts)
        return np.log(rate / (1 - rate))

    def loss(self, log_odds: Floats, outcomes: Floats, counts: Floats) -> Floats:
        chances = links.probability("logit", ((2 * outcomes - 1) * log_odds).ravel()).reshape(log_odds.shape)
        return -np.log(np.maximum(chances, self.least_chance)) @ counts


def local_bandwidth(
    sample: Sample, kernel: str, factors: list[tuple[int, int]], threads: int, label: str | None
) -> Floats:
    search = _Search.of(sample, kernel)
    score = partial(_local_loss, search, kernel, factors)
    multiples = search.multiples(STEP).tolist()
    losses = parallel_map(score, multiples, threads, label)
    best = multiples[int(np.argmin(losses))]
    finer = [m for m in (best * STEP ** (1 / 3), best / STEP ** (1 / 3)) if search.narrowest < m < WIDEST]
    losses += parallel_map(score, finer, threads)
    return search.units * (multiples + finer)[int(np.argmin(losses))]


def _local_loss(search: _Search, kernel: str, factors: list[tuple[int, int]], multiple: float) -> float:
    people, counts = search.people()
    fitter = make_fitter(search.cells, kernel, multiple * search.units, factors)
    fits = fitter.fit(search.cells.rows[people[:, 0].astype(np.intp)], people)
    # Where the others give no estimate, a person is predicted by the overall rate.
    log_odds = np.where(np.isnan(fits[:, 1]), search.log_odds(), fits[:, 1])
    return float(search.loss(log_odds, people[:, 1], counts))


def class_bandwidths(sample: Sample, kernel: str, threads: int) -> Floats:
    """A row for the non-events and one for the events, chosen together for the ratio that they give."""
    search = _Search.of(sample, kernel)
    cells, multiples = search.cells, search.multiples(np.sqrt(STEP))
    people, counts = search.people()
    points, rows, outcomes = cells.rows, people[:, 0].astype(np.intp), people[:, 1]
    classes, own = (cells.of_class(0), cells.of_class(1)), np.array([1 - outcomes, outcomes])

    def log_densities(multiple: float) -> Floats:
        sums = np.array(
            [part.neighbours(kernel, multiple * search.units).sums(points)[0] for part in classes]
        )
        others = sums.take(rows, axis=1) - own
        return np.log(np.maximum(others, 1e-10)) - len(search.units) * np.log(multiple)

    team = threads if len(points) >= CELLS_FOR_THREADS else 1
    densities = np.array(parallel_map(log_densities, multiples.tolist(), team))
    losses = search.loss(densities[None, :, 1] - densities[:, None, 0], outcomes, counts)
    return np.outer(multiples[list(np.unravel_index(losses.argmin(), losses.shape))], search.units)
