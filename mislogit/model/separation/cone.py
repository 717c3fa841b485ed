"""The cone of directions along which the likelihood never falls: {b : (2y - 1) x.b >= 0 in every row}."""

import numpy as np

from mislogit._core import products
from mislogit._types import Floats, Indices
from mislogit.model.model import Model, make_design
from mislogit.model.separation.hull import nearest_in_hull, shares_of, widest_normal
from mislogit.model.span import rank_tolerance, rounding_errors, user_vectors
from mislogit.runtime.progress import progress_bar

SLACK = 1e-8  # a unit row and a unit direction are orthogonal if their product is this small


class Cone:
    """Rows known to overlap confine the cone to the span of `null`, and `rows` are its other constraints.

    A point has one coordinate for each column of `null`. Only a working set of rows is ever held, so the
    programs stay small on tall data: it grows by the rows that each answer violates.
    """

    def __init__(self, model: Model, null: Floats, rows: Indices) -> None:
        self.model, self.null, self.rows = model, null, rows
        self.signs = 2 * model.problem.y[rows] - 1
        self.working = np.zeros(0, dtype=np.intp)
        self._constraints = np.zeros((0, null.shape[1]))

    def margins(self, point: Floats) -> Floats:
        return self.signs * products.multiply(self.model.sweep(), self.null @ point)[self.rows]

    def contains_strictly(self, point: Floats) -> bool:
        return bool(self.margins(point).min() > 1e-10 * np.abs(self.null @ point).sum())

    def search(self, guess: Floats) -> tuple[Floats, Indices]:
        """A point strictly inside and no rows, or else some of the rows that no point separates."""
        margins, whitening = self.margins(guess), self._whitening()
        noise = np.linalg.norm(rounding_errors(self.model.scaling)[:, None] * self.null @ whitening)
        while self._add_rows(margins, np.inf if not len(self.working) else 0.5):
            whitened = self._constraints @ whitening
            lengths = np.linalg.norm(whitened, axis=1)
            rows = _unit_rows(whitened)
            shares, distance = nearest_in_hull(rows)
            tie = max(rank_tolerance(self.model) / 10, min(noise * np.sum(shares / lengths), 1e-6))
            guess = whitening @ widest_normal(rows[shares > 0])
            margins = self.margins(guess)
            least = margins[self.working].min()
            if np.count_nonzero(shares) > 1 and (distance < tie or least <= 0):
                # The others span the chief row but for a gap within the tie, which must not add to their
                # rank. A tiny share may be rounding; if it is not, a later search finds its row again.
                others = np.argsort(-shares)[1:]
                return guess, self.rows[self.working[others[shares[others] > 1e-4 * shares[others[0]]]]]
            margins /= least
            if margins.min() > 1e-3:
                break
        return guess, self.rows[:0]

    def directions(self, inside: Floats) -> Floats:
        """For each coefficient: 0 if it is finite, its sign if the cone has only one, else NaN."""
        loadings = user_vectors(self.model.scaling, self.null)
        direction = np.where(loadings @ inside >= 0, 1.0, -1.0) * loadings.any(axis=1)
        if len(inside) == 1:
            return direction
        whitening = self._whitening()
        targets = _unit_rows(direction[:, None] * loadings @ whitening)
        self._add_rows(self.margins(inside), np.inf)
        open_questions = np.flatnonzero(direction)
        with progress_bar(len(open_questions), "Directions") as advance:
            for coefficient in open_questions:
                if not np.isnan(direction[coefficient]):
                    witness = self._opposing(targets[coefficient], whitening)
                    direction[targets @ witness < -SLACK] = np.nan
                advance(1)
        return direction

    def _opposing(self, target: Floats, whitening: Floats) -> Floats:
        """A unit point of the cone whose product with `target` is negative, or zero if there is none.

        By Farkas's lemma there is none if the target is a non-negative combination of the rows. Otherwise
        the residual of the nearest such combination is one.
        """
        while True:
            constraints = _unit_rows(self._constraints @ whitening)
            shares = shares_of(constraints, target)[0]
            witness = shares @ constraints - target
            length = np.linalg.norm(witness)
            if length < 10 * SLACK:
                return np.zeros_like(target)
            if not self._add_rows(self.margins(whitening @ witness / length), -1e-3 * SLACK):
                return witness / length

    def _whitening(self) -> Floats:
        """Coordinates in which the rows are round, so that tolerances mean the same in every direction."""
        chosen = np.zeros(self.model.design.n)
        chosen[self.rows] = 1
        gram = self.null.T @ products.gram(self.model.sweep(), chosen) @ self.null
        norms = np.sqrt(np.diag(gram))
        values, vectors = np.linalg.eigh(gram / np.outer(norms, norms))
        return vectors / np.sqrt(np.maximum(values, 1e-14)) / norms[:, None]

    def _add_rows(self, margins: Floats, below: float) -> bool:
        """Add the rows with the least margins below a bound, one of each value. False if there are none."""
        wanted = margins < below
        wanted[self.working] = False
        distinct = np.unique(margins[wanted], return_index=True)[1]
        added = np.flatnonzero(wanted)[distinct[: 50 + 3 * self.null.shape[1]]]
        if len(added):
            design = make_design(self.model.design.X[self.rows[added]], scaling=self.model.scaling)
            constraints = self.signs[added, None] * (design.rows(0, len(added)) @ self.null)
            self.working, self._constraints = (
                np.r_[self.working, added],
                np.r_[self._constraints, constraints],
            )
        return len(added) > 0


def _unit_rows(matrix: Floats) -> Floats:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)
