"""The data as a smoother holds them: sorted, with equal rows merged."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mislogit._core.neighbours import Neighbours
from mislogit._core.points import find_distinct
from mislogit._types import Floats, Indices
from mislogit.data import Encoding, Problem
from mislogit.data.numbers import as_numbers, dense_rows
from mislogit.errors import InputError
from mislogit.model.least_squares import require_intercept_and_slopes
from mislogit.runtime.memory import require_memory

MAX_COLUMNS = 63
REACH = 3  # in bandwidths


@dataclass(slots=True)
class Sample:
    columns: Floats  # one row for each predictor, sorted by the first
    counts: Floats
    shares: Floats  # of events
    span: Floats  # each predictor's range

    @property
    def rows(self) -> Floats:
        return np.ascontiguousarray(self.columns.T)

    def spread(self) -> Floats:
        """Each predictor's standard deviation, or a little over what its quartiles imply if that is less."""
        centred = self.columns - (self.columns @ self.counts / self.counts.sum())[:, None]
        deviation = np.sqrt((centred / self.span[:, None]) ** 2 @ self.counts / self.counts.sum()) * self.span
        low, high = np.quantile(
            self.columns, [0.25, 0.75], axis=1, weights=self.counts, method="inverted_cdf"
        )
        return np.where(high > low, np.minimum(deviation, high - low), deviation)

    def of_class(self, outcome: int) -> "Sample":
        counts = self.counts * (self.shares if outcome else 1 - self.shares)
        (present,) = counts.nonzero()
        shares = np.full(len(present), float(outcome))
        return Sample(self.columns.take(present, axis=1), counts[present], shares, self.span)

    def neighbours(self, kernel: str, bandwidth: Floats) -> Neighbours:
        # However wide the kernel, a point half the range away from every row is an extrapolation.
        reach = np.minimum(REACH * bandwidth, self.span / 2) * (1 + 1e-9)
        return Neighbours(self.columns, self.counts, kernel, bandwidth, reach)

    def coarsened(self, spread: Floats, most: int) -> tuple["Sample", float]:
        """At most so many rows, each the centre of mass of a grid cell; and the cells' width, in spreads."""
        if len(self.counts) <= most:
            return self, 0.0
        scaled = (self.columns - self.columns.min(axis=1, keepdims=True)) / spread[:, None]
        mixers = np.random.default_rng(0).integers(2**62, size=len(spread))

        def cells(width: float) -> Indices:
            return mixers @ np.minimum(scaled / width, 2.0**62).astype(np.int64)

        fine, coarse = 1 / most, 64.0
        while coarse > 1.1 * fine:
            width = np.sqrt(fine * coarse)
            if np.count_nonzero(np.diff(np.sort(cells(width)))) < most:
                coarse = width
            else:
                fine = width
        cell = np.unique(cells(coarse), return_inverse=True)[1]
        counts: Any = np.bincount(cell, self.counts)
        *means, shares = (np.bincount(cell, self.counts * v) / counts for v in (*self.columns, self.shares))
        return merge(np.array(means), counts, shares, self.span), coarse


def sort_distinct(columns: Floats) -> tuple[Floats, Indices]:
    """The distinct rows in order of their first column, and each row's place among them. One column a row."""
    first, distinct_of_row = find_distinct(columns)
    order = columns[0][first].argsort()
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return columns.take(first[order], axis=1), place[distinct_of_row]


def merge(columns: Floats, counts: Floats | None, shares: Floats, span: Floats) -> Sample:
    distinct, place = sort_distinct(columns)
    totals = np.bincount(place, counts).astype(float, copy=False)
    events = np.bincount(place, shares if counts is None else counts * shares)
    return Sample(distinct, totals, np.minimum(events / totals, 1), span)


def as_sample(problem: Problem) -> tuple[Sample, Floats]:
    """With a copy of the rows in their own order."""
    require_intercept_and_slopes(problem)
    if problem.X.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"A smoother takes at most {MAX_COLUMNS} predictors, and is useful for a few; got "
            f"{problem.X.shape[1]:,}. Smooth over a fitted linear predictor instead."
        )
    n, width = problem.X.shape
    require_memory(n * (4 * width + 6), "Smoothing {} rows", "Use fewer rows", n)
    rows = dense_rows(problem.X)
    columns, counts, shares = np.ascontiguousarray(rows.T), problem.weight, problem.y
    if counts is not None:
        columns, counts, shares = (values.compress(counts > 0, -1) for values in (columns, counts, shares))
    span = columns.max(axis=1) - columns.min(axis=1)
    if not span.all():
        raise InputError(f"Column {problem.encoding.names[span.argmin()]!r} is constant. Remove it.")
    return merge(columns, counts, shares, span), rows


def as_points(data: Any, encoding: Encoding) -> Floats:
    """A copy of new rows. A number is one point."""
    return dense_rows(encoding.encode([data] if isinstance(data, Real) else data))


def as_bandwidth(bandwidth: Any, names: tuple[str, ...]) -> Floats:
    if hasattr(bandwidth, "keys"):
        given = {str(name): value for name, value in dict(bandwidth).items()}
        if set(given) == set(names):
            bandwidth = [given[name] for name in names]
        elif isinstance(bandwidth, dict) or not all(name.isdigit() for name in given):
            raise InputError(f"bandwidth must name the columns {list(names)}; got {list(given)}.")
    values = as_numbers("bandwidth", bandwidth, 0, 1)
    if values.size not in (1, len(names)):
        raise InputError(
            f"bandwidth must be one number, or one for each of {len(names)} columns; got {values.size}."
        )
    if not min(values.flat) > 1e-300:
        raise InputError(f"bandwidth must be positive; got {values.min():g}.")
    return values.repeat(len(names) // values.size)
