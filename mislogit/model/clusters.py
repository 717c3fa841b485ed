"""Rows gathered by cluster, and each cluster's part of the hat matrix."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy

from mislogit._core import products
from mislogit._core.design import Design
from mislogit._core.groups import add_runs, sort_by_group
from mislogit._core.linalg import MAX_NARROW
from mislogit._core.sweep import Sweep
from mislogit._types import Floats, Indices, Mask
from mislogit.errors import InputError
from mislogit.model.model import CHUNK_ENTRIES, Model, make_design

FEW_SPARSE_ROWS = 128
MANY_CLUSTERS = 100
MILD = 0.05  # among many clusters, leverages below this are corrected to first order


class Spectra(NamedTuple):
    """The leverages of some clusters, in coordinates where the information is the identity."""

    ids: Indices
    values: Floats  # clusters x rank: the eigenvalues of each cluster's information
    vectors: Floats  # clusters x rank x k: the eigenvectors, times the roots of those
    scores: Floats  # clusters x k


def count_clusters(model: Model) -> int:
    codes, weight = model.problem.labels["cluster"], model.problem.weight
    count = int(codes.max() + 1 if weight is None else np.count_nonzero(np.bincount(codes, weight)))
    if count < 2:
        raise InputError(
            "There is only one cluster, and a clustered covariance comes from comparing clusters. "
            "Check the labels, or leave out cluster=."
        )
    return count


class Clusters:
    """`information` and `scores` have a value a row, and `root @ root.T` inverts the total information."""

    def __init__(self, model: Model, information: Floats, scores: Floats, root: Floats) -> None:
        self.design, self.information, self.scores, self.root = model.design, information, scores, root
        self.codes = np.ascontiguousarray(model.problem.labels["cluster"], np.intp)
        self.order, self.starts = sort_by_group(self.codes, int(self.codes.max()) + 1)
        self.sizes = self.starts[1:] - self.starts[:-1]
        self.many = len(self.sizes) > MANY_CLUSTERS

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, values), np.float64)

    def score_products(self, ids: Indices, factors: Floats) -> Floats:
        """The sum of these clusters' squared scores, each times its entry of `factors`."""
        k = self.design.k
        total = np.zeros((k, k))
        for run in self._runs(ids, CHUNK_ENTRIES // (16 if self.design.is_sparse else k)):
            rows, bounds = self._rows(run)
            design, scores = self._gather(rows), self.scores[rows]
            if design.is_sparse:
                scores *= np.repeat(np.sqrt(factors[run]), self.sizes[run])
                adder = scipy.sparse.csr_array((scores, np.arange(len(rows)), bounds))
                sums = adder @ design.rows(0, design.n)
                square = (sums.T @ sums).tocoo()
                total[square.coords] += square.data
            else:
                sums = add_runs(Sweep(design), scores, bounds) * np.sqrt(factors[run])
                total += sums @ sums.T
        return total

    def spectra(self, ids: Indices) -> Iterator[Spectra]:
        """Each by the smallest eigenproblem: over its rows, all columns, or the sparse columns it uses."""
        k, sizes = self.design.k, self.sizes[ids]
        wide_sparse = self.design.is_sparse and k > MAX_NARROW
        few = sizes <= (FEW_SPARSE_ROWS if wide_sparse else k)
        for size in set(sizes[few].tolist()):
            for run in self._runs(ids[sizes == size], CHUNK_ENTRIES // k):
                yield self._by_rows(run, size)
        rest, step = ids[~few], 1 if wide_sparse else max(1, CHUNK_ENTRIES // k**2)
        for start in range(0, len(rest), step):
            yield (self._by_used_columns if wide_sparse else self._by_columns)(rest[start : start + step])

    def _by_rows(self, ids: Indices, size: int) -> Spectra:
        rows = self._rows(ids)[0].reshape(-1, size)
        whitened = (self._gather(rows.ravel()).rows(0, rows.size) @ self.root).reshape(*rows.shape, -1)
        scores = (self.scores[rows][:, None] @ whitened)[:, 0]
        return self._from_halves(ids, whitened * np.sqrt(self.information[rows])[..., None], scores)

    def _by_columns(self, ids: Indices) -> Spectra:
        k = self.design.k
        grams, scores, step = np.zeros((len(ids), k, k)), np.zeros((len(ids), k)), CHUNK_ENTRIES // k
        ends = zip(self.starts[ids].tolist(), self.starts[ids + 1].tolist(), strict=True)
        for gram, score, (first, last) in zip(grams, scores, ends, strict=True):
            for start in range(first, last, step):
                rows = self.order[start : min(start + step, last)]
                sweep = Sweep(self._gather(rows))
                gram += products.gram(sweep, self.information[rows])
                score += products.correlate(sweep, self.scores[rows])
        grams = self.root.T @ grams @ self.root
        strong, halves = self._is_strong(grams), np.empty_like(grams)
        halves[strong] = _eigen_halves(grams[strong])
        halves[~strong] = np.linalg.cholesky(grams[~strong] + 1e-13 * np.eye(k)).mT
        return Spectra(ids, np.vecdot(halves, halves), halves, scores @ self.root)

    def _by_used_columns(self, ids: Indices) -> Spectra:
        rows = self._rows(ids)[0]
        Z = scipy.sparse.csr_array(self._gather(rows).rows(0, len(rows)))
        scores, used = self.scores[rows] @ Z @ self.root, np.unique(Z.indices)
        Z.data *= np.repeat(np.sqrt(self.information[rows]), np.diff(Z.indptr))
        if len(rows) <= len(used):
            half = Z @ self.root
        else:
            Z = Z[:, used]
            half = _eigen_halves((Z.T @ Z).toarray()) @ self.root[used]
        return self._from_halves(ids, half[None], scores[None])

    def _from_halves(self, ids: Indices, halves: Floats, scores: Floats) -> Spectra:
        grams = halves @ halves.mT
        strong = self._is_strong(grams)
        halves[strong] = np.linalg.eigh(grams[strong])[1].mT @ halves[strong]
        return Spectra(ids, np.vecdot(halves, halves), halves, scores)

    def _is_strong(self, grams: Floats) -> Mask:
        """The others need no eigenvectors: any square root of their leverage does to first order."""
        return np.einsum("gij,gij->g", grams, grams) >= (MILD**2 if self.many else 0)

    def _runs(self, ids: Indices, rows: int) -> list[Indices]:
        """Whole clusters, about `rows` rows at a time."""
        if self.design.n <= rows or not len(ids):
            return [ids] if len(ids) else []
        return np.split(ids, np.flatnonzero(np.diff(self.sizes[ids].cumsum() // rows)) + 1)

    def _rows(self, ids: Indices) -> tuple[Indices, Indices]:
        """The rows of these clusters, and where in that list each one starts and the last one ends."""
        sizes, bounds = self.sizes[ids], np.zeros(len(ids) + 1, np.intp)
        sizes.cumsum(out=bounds[1:])
        return self.order[np.arange(bounds[-1]) + np.repeat(self.starts[ids] - bounds[:-1], sizes)], bounds

    def _gather(self, rows: Indices) -> Design:
        return select_rows(self.design, rows)


def select_rows(design: Design, rows: Indices) -> Design:
    X: Any = design.X
    if rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
        X = X[rows[0] : rows[-1] + 1]
    else:
        X = X.take(rows, axis=0) if isinstance(X, np.ndarray) and X.flags.c_contiguous else X[rows]
    return make_design(X, scaling=design.scaling)


def _eigen_halves(grams: Floats) -> Floats:
    values, vectors = np.linalg.eigh(grams)
    return vectors.mT * np.sqrt(np.maximum(values, 0))[..., None]
