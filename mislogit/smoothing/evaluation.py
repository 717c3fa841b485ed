"""A smoother at many points: in order, on threads, and by interpolation where that is as good."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mislogit._core.local import FAR, FITTED
from mislogit._types import Floats
from mislogit.report.summary import format_list
from mislogit.runtime.caller import warn
from mislogit.runtime.memory import require_memory
from mislogit.runtime.threads import parallel_map
from mislogit.smoothing.chebyshev import NODES, Box
from mislogit.smoothing.sample import sort_distinct

SECONDS_A_TASK = 0.03
SECONDS_A_THREAD = 7e-4
SECONDS_TO_SORT = 5e-5  # less work is not worth sorting the points and merging equal ones
EXACT_PAIRS = 200_000_000  # of a point and a row
MANY_POINTS = 10_000  # fewer take little memory
POINTS_A_NODE = 3  # with fewer, a box is fitted directly
WIDEST_BOX = 4  # in bandwidths; no series would fit a wider one

# Takes points, and gives a row for each: a status, then values that vary smoothly while it is FITTED.
Smoother = Callable[[Floats], Floats]


@dataclass(slots=True)
class Evaluator:
    make: Callable[[], Smoother]  # each thread needs its own
    n_rows: int
    bandwidth: Floats
    seconds_a_pair: float
    threads: int
    label: str | None = None

    def at(self, points: Floats) -> tuple[Floats, bool]:
        """The smoother's rows for any points, and whether none was interpolated."""
        if self._seconds(points) < SECONDS_TO_SORT:
            result, exact = self.make()(np.ascontiguousarray(points)), True
        else:
            if len(points) > MANY_POINTS:
                each = 2 * self.make()(np.empty((0, points.shape[1]))).shape[1] + 3 * points.shape[1] + 3
                require_memory(len(points) * each, "Estimates at {} points", "Pass fewer", len(points))
            columns, place = sort_distinct(np.ascontiguousarray(points.T))
            distinct = np.ascontiguousarray(columns.T)
            if len(distinct) * self.n_rows > EXACT_PAIRS:
                values, exact = self._interpolated(distinct)
            else:
                values, exact = self._along_strips(distinct), True
            result = values.take(place, axis=0)
        (far,) = (result[:, 0] == FAR).nonzero()
        if len(far):
            warn(
                f"{len(far):,} of {len(points):,} points are far from all data, so their estimates are NaN: "
                f"position{'s' * (len(far) > 1)} {format_list(far, 5)}. "
                "Stay within the data, or widen the bandwidth."
            )
        return result, exact

    def _seconds(self, points: Floats) -> float:
        return len(points) * self.n_rows * self.seconds_a_pair

    def _directly(self, points: Floats) -> Floats:
        # The pieces do not depend on the number of threads, so neither do the last digits.
        seconds = self._seconds(points)
        count = int(min(len(points), max(seconds / SECONDS_A_TASK, min(seconds / SECONDS_A_THREAD, 8), 1)))
        idle: list[Smoother] = []

        def run(piece: Floats) -> Floats:
            try:
                smoother = idle.pop()
            except IndexError:
                smoother = self.make()
            values = smoother(piece)
            idle.append(smoother)
            return values

        if count == 1:
            return run(points)
        label = self.label if seconds > SECONDS_A_TASK else None
        return np.concatenate(parallel_map(run, np.array_split(points, count), self.threads, label))

    def _along_strips(self, points: Floats) -> Floats:
        """For sorted points. Each fit starts from the last one, so neighbours should follow each other."""
        if points.shape[1] == 1 or self._seconds(points) < SECONDS_A_THREAD:
            return self._directly(points)
        with np.errstate(over="ignore"):
            order = np.lexsort([points[:, -1], *np.floor(points / self.bandwidth).T[:-1]])
        values = self._directly(points[order])
        values[order] = values.copy()
        return values

    def _interpolated(self, points: Floats) -> tuple[Floats, bool]:
        """Halve each box of points until a Chebyshev series fits it, or it has few enough to do directly."""
        waiting, few, done = [np.arange(len(points))], [], []
        while waiting:
            boxes = []
            while waiting:
                box = Box.around(points, waiting.pop())
                if len(box.members) <= POINTS_A_NODE * NODES ** len(box.axes):
                    few.append(box.members)
                elif (box.high - box.low > WIDEST_BOX * self.bandwidth).any():
                    waiting += box.halves(points, self.bandwidth)
                else:
                    boxes.append(box)
            if not boxes:
                break
            grids = [box.grid() for box in boxes]
            ends = np.cumsum([len(grid) for grid in grids])[:-1]
            for box, values in zip(boxes, np.split(self._directly(np.concatenate(grids)), ends), strict=True):
                if (values[:, 0] != FITTED).any() or (series := box.series(values)) is None:
                    waiting += box.halves(points, self.bandwidth)
                else:
                    done.append((box.members, box.sum_series(series, points)))
        exact = not done
        if few:
            rest = np.sort(np.concatenate(few))
            done.append((rest, self._along_strips(points[rest])))
        result = np.empty((len(points), done[0][1].shape[1]))
        for members, values in done:
            result[members] = values
        return result, exact
