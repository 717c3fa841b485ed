"""Bounds on the overlap of many predictors, by a MILP over conflicts.

A conflict is a small set of rows that cannot be separated, so one of them must go. The lightest set that
meets every known conflict bounds the answer from below. If the rest can be separated it is the answer, and
otherwise the rest hold new conflicts. Unlike a big-M model, this assumes no least margin.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from time import monotonic

import numpy as np
import scipy

from mislogit._types import Floats, Indices, Mask
from mislogit.depth.effort import Report
from mislogit.errors import ConvergenceError
from mislogit.model.separation.hull import nearest_in_hull, widest_normal

ZERO = 1e-11  # for products of unit vectors
DIVES_PER_SOLVE = 24


class _UndecidedError(Exception):
    """Rounding leaves it open whether some rows can be separated."""


@dataclass(slots=True)
class Bounds:
    lower: int
    upper: int
    removed: Mask  # by point and class; these rows number `upper`


class ConflictSearch:
    """Holds a row for each point and class, signed so that separation makes every score positive."""

    def __init__(
        self, columns: Floats, noise: Floats, counts: Floats, generator: np.random.Generator
    ) -> None:
        lengths = np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        unit = (columns / lengths).T
        # Whitening nearly collinear columns magnifies their rounding, which must not pass for a margin.
        self.zero = max(ZERO, 4 * float((noise / lengths).max()))
        self.present = counts.ravel() > 0
        self.rows = np.stack([-unit, unit], axis=1).reshape(-1, len(columns))[self.present]
        self.weight, self.generator = counts.ravel()[self.present], generator
        self.conflicts: dict[bytes, Indices] = {}

    def narrow(self, bounds: Bounds, strict: bool, seconds: float, guess: Mask, report: Report) -> None:
        """Unless `strict`, a score may be zero. Conflicts carry over, so the strict call must come last.

        `guess` may be all that has to be removed. `report` gets the seconds spent, and may raise.
        """
        self.strict, self._bounds, self._report, self._clock = strict, bounds, report, monotonic()
        self._deadline = self._clock + seconds
        try:
            self._dive(guess[self.present])
            self._pack(self._clock + seconds / 2)
            while bounds.lower < bounds.upper and self._has_time():
                # The solver cannot be interrupted, so it gets the time in slices.
                removed = self._lightest_cover(min(self._deadline - self._clock, max(seconds / 5, 1)))
                for _ in range(DIVES_PER_SOLVE):
                    self._dive(removed.copy())
        except _UndecidedError:
            return

    def _has_time(self) -> bool:
        now = monotonic()
        self._report(now - self._clock)
        self._clock = now
        return now < self._deadline

    def _pack(self, deadline: float) -> None:
        """Conflicts that share no row each cost a row of their own."""
        removed, total = np.zeros(len(self.rows), bool), 0
        while self._bounds.lower < self._bounds.upper and self._has_time() and self._clock < deadline:
            if (conflict := self._examine(removed)) is None:
                return
            removed[conflict] = True
            total += int(self.weight[conflict].min())
            self._bounds.lower = max(self._bounds.lower, total)

    def _dive(self, removed: Mask) -> None:
        """Remove one row of each conflict met, until none is left."""
        while self._bounds.lower < self._bounds.upper and self._has_time():
            if (conflict := self._examine(removed)) is None:
                return
            removed[conflict[self.generator.integers(len(conflict))]] = True
            if self.weight @ removed > self._bounds.upper + len(conflict):
                return

    def _lightest_cover(self, seconds: float) -> Mask:
        removed = np.zeros(len(self.rows), bool)
        if not self.conflicts:
            return removed
        conflicts = list(self.conflicts.values())
        rows, entries = np.unique(np.concatenate(conflicts), return_inverse=True)
        starts = np.cumsum([0, *map(len, conflicts)])
        meets = scipy.sparse.csr_array(
            (np.ones(len(entries)), entries.astype(np.intc), starts.astype(np.intc))
        )
        # HiGHS keeps a pool of workers for as long as the calling thread lives, and after `fork` it would
        # wait for them forever. So it gets a thread of its own.
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(
                scipy.optimize.milp,
                self.weight[rows],
                constraints=scipy.optimize.LinearConstraint(meets, lb=1),
                integrality=np.ones(len(rows)),
                bounds=scipy.optimize.Bounds(0, 1),
                options={"time_limit": seconds, "mip_rel_gap": 0},
            ).result()
        if result.mip_dual_bound is not None and np.isfinite(result.mip_dual_bound):
            self._bounds.lower = max(self._bounds.lower, ceil(result.mip_dual_bound - 1e-4))
        if result.x is not None:
            removed[rows[result.x > 0.5]] = True
        return removed

    def _examine(self, removed: Mask) -> Indices | None:
        """A conflict among the other rows. If there is none, their separation may lower the upper bound."""
        kept, basis = np.flatnonzero(~removed), np.eye(self.rows.shape[1])
        conflict = np.empty(0, np.intp)
        while True:
            circuit, normal = _circuit_or_normal(self.rows, kept, basis, self.zero, self.generator)
            if normal is not None:
                scores = self.rows @ normal
                wrong = removed & (scores <= self.zero if self.strict else scores < -self.zero)
                if self.weight @ wrong < self._bounds.upper:
                    self._bounds.upper, self._bounds.removed = int(self.weight @ wrong), self.present.copy()
                    self._bounds.removed[self.present] = wrong
                return None
            conflict = np.union1d(conflict, circuit)
            if not self.strict:
                # The rows of a circuit can still all score zero, which leaves fewer directions for the rest.
                _, sizes, axes = np.linalg.svd(self.rows[circuit] @ basis)
                basis = basis @ axes[(sizes > self.zero).sum() :].T
            if self.strict or not basis.size:
                self.conflicts[conflict.tobytes()] = conflict
                return conflict
            kept = kept[np.linalg.norm(self.rows[kept] @ basis, axis=1) > self.zero]


def _circuit_or_normal(
    rows: Floats, kept: Indices, basis: Floats, zero: float, generator: np.random.Generator
) -> tuple[Indices, Floats | None]:
    """Within `basis`: kept rows with a positive combination of zero, or a normal that scores all above 0.

    The point of their convex hull nearest the origin gives one or the other. It is found on a working set.
    """
    if not len(kept):
        return kept, basis[:, 0]
    batch = 20 * basis.shape[1]
    working = generator.choice(kept, min(batch, len(kept)), replace=False)
    for _ in range(100):
        projected = rows[working] @ basis
        try:
            shares, distance = nearest_in_hull(projected)
        except ConvergenceError as error:
            raise _UndecidedError from error
        support = shares > zero / 100
        if distance < zero / 10:
            return working[support], None
        normal = basis @ widest_normal(projected[support])
        scores = (rows @ normal)[kept]
        if scores.min() > zero / 100:
            return working[support], normal
        worst = np.argpartition(scores, batch)[:batch] if len(kept) > batch else slice(None)
        working = np.union1d(working[support], kept[worst])
    raise _UndecidedError
