"""MEDSWEEP (Van Aelst, Rousseeuw, Hubert and Struyf, 2002): a deep fit from repeated median slopes."""

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.depth.medians import median_in_place

MOST_CYCLES = 100
NEGLIGIBLE = 1e-9


def medsweep(columns: Floats, y: Floats) -> Indices:
    """The rows that the fit passes through. `columns` has the ones first, full rank and spreads near 1."""
    swept = columns[1:].copy()
    slopes: list[_MedianSlope] = []
    for column in swept:
        for earlier in slopes:
            column -= earlier.of(column) * earlier.column
        slopes.append(_MedianSlope(column))

    residual = y.copy()
    for _ in range(MOST_CYCLES):
        largest = 0.0
        for slope in slopes:
            step = slope.of(residual)
            residual -= step * slope.column
            largest = max(largest, abs(step))
        if largest <= NEGLIGIBLE:
            break
    return _touch_rows(columns, residual - median_in_place(residual.copy()))


class _MedianSlope:
    """The median slope on one column, of lines through the point of medians."""

    def __init__(self, column: Floats) -> None:
        self.column = column
        centred = column - median_in_place(column.copy())
        self.rows = np.flatnonzero(abs(centred) > NEGLIGIBLE)
        self.run = centred[self.rows]

    def of(self, values: Floats) -> float:
        if not len(self.rows):
            return 0.0
        return median_in_place((values[self.rows] - median_in_place(values.copy())) / self.run)


def _touch_rows(columns: Floats, residual: Floats) -> Indices:
    """Free the intercept and then the slopes, last first, each by the least move that zeroes a residual."""
    moves = columns[[0, *range(len(columns) - 1, 0, -1)]]
    sizes = abs(moves)
    rows = []
    for j, move in enumerate(moves):
        usable = abs(move) > min(NEGLIGIBLE, abs(move).max() / sizes[j].max() / 2) * sizes[j]
        steps = np.divide(residual, move, out=np.full(len(move), np.inf), where=usable)
        row = abs(steps).argmin()
        residual = residual - steps[row] * move
        ratios = moves[j + 1 :, row, None] / move[row]
        moves[j + 1 :] -= ratios * move
        moves[j + 1 :, row] = 0
        sizes[j + 1 :] = np.maximum(sizes[j + 1 :], abs(ratios * move))
        rows.append(row)
    return np.array(rows)
