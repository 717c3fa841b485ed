"""A smoother at many points: in order, on threads, and by interpolation where that is as good."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mislogit._core.local import FAR, FITTED
from mislogit._types import Floats
from mislogit.report.summary import format_list
from mislogit.runtime.caller import warn
from mislogit.runtime.threads import parallel_map
from mislogit.smoothing.sample import sort_rows

PAIRS_A_TASK = 2_000_000  # of a point and a row: some 30 ms
PAIRS_A_THREAD = 50_000
EXACT_PAIRS = 200_000_000
NODES = 16
TOLERANCE = 1e-7

# Takes sorted points, and gives a row for each: a status, then values that vary smoothly while it is FITTED.
Smoother = Callable[[Floats], Floats]


@dataclass(slots=True)
class Evaluator:
    make: Callable[[], Smoother]  # each thread needs its own
    n_rows: int
    threads: int
    label: str | None = None

    def at(self, points: Floats) -> tuple[Floats, bool]:
        """The smoother's rows for any points, and whether none was interpolated."""
        if not len(points):
            return self.make()(points), True
        order, distinct, place = sort_rows(points)
        if distinct.shape[1] == 1 and len(distinct) * self.n_rows > EXACT_PAIRS:
            values, exact = self._interpolated(distinct[:, 0])
        else:
            values, exact = self.directly(distinct), True
        result = np.empty((len(points), values.shape[1]))
        result[order] = values[place]
        far = np.flatnonzero(result[:, 0] == FAR)
        if len(far):
            warn(
                f"{len(far):,} of {len(points):,} points are far from all data, so their estimates are NaN: "
                f"position{'s' * (len(far) > 1)} {format_list(far, 5)}. "
                "Stay within the data, or widen the bandwidth."
            )
        return result, exact

    def directly(self, points: Floats) -> Floats:
        # The pieces do not depend on the number of threads, so neither do the last digits.
        pairs = len(points) * self.n_rows
        count = min(len(points), max(pairs // PAIRS_A_TASK, min(pairs // PAIRS_A_THREAD, 8), 1))
        idle: list[Smoother] = []

        def run(piece: Floats) -> Floats:
            try:
                smoother = idle.pop()
            except IndexError:
                smoother = self.make()
            values = smoother(piece)
            idle.append(smoother)
            return values

        return np.concatenate(parallel_map(run, np.array_split(points, count), self.threads, self.label))

    def _interpolated(self, x: Floats) -> tuple[Floats, bool]:
        """Halve each run of points until a Chebyshev series fits it, or it is short enough to do directly."""
        chebyshev = np.polynomial.chebyshev
        nodes = chebyshev.chebpts2(NODES)
        to_series = np.linalg.inv(chebyshev.chebvander(nodes, NODES - 1))
        runs, short, done = np.array_split(np.arange(len(x)), min(8, len(x))), [], []
        while True:
            short += [run for run in runs if len(run) <= 4 * NODES]
            runs = [run for run in runs if len(run) > 4 * NODES]
            if not runs:
                break
            grid = np.concatenate([x[run[0]] + (x[run[-1]] - x[run[0]]) * (1 + nodes) / 2 for run in runs])
            halves = []
            for run, values in zip(runs, np.split(self.directly(grid[:, None]), len(runs)), strict=True):
                series = to_series @ values
                allowed = TOLERANCE * np.abs(values).max(axis=0, initial=1)
                if (values[:, 0] == FITTED).all() and (np.abs(series[-4:]) <= allowed).all():
                    position = 2 * (x[run] - x[run[0]]) / (x[run[-1]] - x[run[0]]) - 1
                    done.append((run, chebyshev.chebval(position, series).T))
                else:
                    halves += np.array_split(run, 2)
            runs = halves
        exact = not done
        if short:
            rest = np.sort(np.concatenate(short))
            done.append((rest, self.directly(x[rest, None])))
        result = np.empty((len(x), done[0][1].shape[1]))
        for run, values in done:
            result[run] = values
        return result, exact
