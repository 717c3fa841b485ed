"""Bandwidths that maximise the leave-one-out likelihood.

The search is over one multiple of the predictors' spreads. Large samples are first gathered into cells,
which changes the score little while the kernel is wider than a cell.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mislogit._core.local import LocalFitter
from mislogit._types import Floats
from mislogit.runtime.threads import parallel_map
from mislogit.smoothing.sample import Sample

CELLS_ON_A_LINE, CELLS = 400, 900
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
    def worst_loss(self) -> float:
        """Of one person. Without a cap, a single outlier would choose the bandwidth."""
        return np.log(100 * self.cells.counts.sum() + 100)

    def people(self) -> tuple[Floats, Floats]:
        """Each row and outcome that occurs, and how often."""
        counts = self.cells.counts[:, None] * np.c_[1 - self.cells.shares, self.cells.shares]
        return np.ascontiguousarray(np.argwhere(counts > 1e-9), dtype=float), counts[counts > 1e-9]

    def log_odds(self) -> float:
        rate = np.average(self.cells.shares, weights=self.cells.counts)
        return np.log(rate / (1 - rate))

    def loss(self, log_odds: Floats, outcomes: Floats, counts: Floats) -> Floats:
        """Where the others give no estimate, a person is predicted by the overall rate."""
        log_odds = np.where(np.isnan(log_odds), self.log_odds(), log_odds)
        return np.minimum(np.logaddexp(0, (1 - 2 * outcomes) * log_odds), self.worst_loss) @ counts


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
    return float(search.loss(fits[:, 1], people[:, 1], counts))


def class_bandwidths(sample: Sample, kernel: str, threads: int, label: str | None) -> Floats:
    """A row for the non-events and one for the events, chosen together for the ratio that they give."""
    search = _Search.of(sample, kernel)
    cells, multiples = search.cells, search.multiples(np.sqrt(STEP))
    people, counts = search.people()
    points, outcomes = cells.rows, people[:, 1]

    def log_densities(multiple: float) -> Floats:
        classes = cells.counts * (1 - cells.shares), cells.counts * cells.shares
        sums = np.array(
            [cells.neighbours(kernel, multiple * search.units, c).sums(points)[:, 0] for c in classes]
        )
        others = sums[:, people[:, 0].astype(np.intp)] - [1 - outcomes, outcomes]
        return np.log(np.maximum(others, 1e-10)) - len(search.units) * np.log(multiple)

    densities = np.array(parallel_map(log_densities, multiples.tolist(), threads, label))
    losses = search.loss(densities[None, :, 1] - densities[:, None, 0], outcomes, counts)
    return np.outer(multiples[list(np.unravel_index(losses.argmin(), losses.shape))], search.units)
