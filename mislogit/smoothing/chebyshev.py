"""Chebyshev series on a box of points, in any number of dimensions."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from mislogit._types import Floats, Indices

NODES = 16  # along each axis
LAST_TERMS = 4
TOLERANCE = 1e-7
CHUNK = 1024

POSITIONS = chebpts2(NODES)
TO_SERIES = np.linalg.inv(chebvander(POSITIONS, NODES - 1))


@dataclass(slots=True)
class Box:
    members: Indices
    low: Floats
    high: Floats
    axes: Indices  # those along which the members differ

    @classmethod
    def around(cls, points: Floats, members: Indices) -> "Box":
        columns = points.T[:, members]
        low, high = np.array([(column.min(), column.max()) for column in columns]).T
        return cls(members, low, high, np.flatnonzero(high > low))

    def halves(self, points: Floats, units: Floats) -> list[Indices]:
        """The members, split at the median of the side that is longest in these units."""
        values, half = points[self.members, ((self.high - self.low) / units).argmax()], len(self.members) // 2
        return np.split(self.members[values.argpartition(half)], [half])

    def grid(self) -> Floats:
        sides = [
            low + (high - low) * (1 + POSITIONS) / 2 if high > low else np.array([low])
            for low, high in zip(self.low, self.high, strict=True)
        ]
        return np.column_stack([side.ravel() for side in np.meshgrid(*sides, indexing="ij")])

    def series(self, values: Floats) -> Floats | None:
        """From a row of values for each point of the grid. None unless the last terms are negligible."""
        series = values.reshape(*[NODES] * len(self.axes), -1)
        allowed = TOLERANCE * np.abs(values).max(axis=0, initial=1)
        for axis in range(len(self.axes)):
            series = np.moveaxis(np.tensordot(TO_SERIES, series, (1, axis)), 0, axis)
        tails = (np.moveaxis(series, axis, 0)[-LAST_TERMS:] for axis in range(len(self.axes)))
        return series if all((np.abs(tail) <= allowed).all() for tail in tails) else None

    def sum_series(self, series: Floats, points: Floats) -> Floats:
        """A row of values for each member."""
        low, high, parts = self.low[self.axes], self.high[self.axes], []
        for start in range(0, len(self.members), CHUNK):
            positions = (
                2 * (points[np.ix_(self.members[start : start + CHUNK], self.axes)] - low) / (high - low) - 1
            )
            first, *others = (chebvander(position, NODES - 1) for position in positions.T)
            sums = np.tensordot(first, series, 1)
            for terms in others:
                sums = np.einsum("pt,pt...->p...", terms, sums)
            parts.append(sums)
        return np.concatenate(parts)
