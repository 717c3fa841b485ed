"""Rows gathered by cluster, and each cluster's part of the hat matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from mislogit._core.groups import add_runs, sort_by_group
from mislogit._core.hat_blocks import measure_blocks
from mislogit._core.sweep import Sweep
from mislogit._types import Floats, Indices
from mislogit.errors import InputError
from mislogit.model.model import CHUNK_ENTRIES, Model, select_rows
from mislogit.runtime.threads import serial_blas

THREADED_WORK = 5e5
BATCH_WORK = 1e9  # so that Ctrl-C does not wait long


class Blocks(NamedTuple):
    """What some clusters' leverage matrices B give, in coordinates where the information is the identity."""

    ids: Indices
    scores: Floats  # clusters x k: each score times (I - B)^(-power / 2)
    alone: list[Floats]  # rows: the directions that one cluster determines
    own: Floats  # clusters x contrasts: w'Bw
    inflated: Floats  # the same with B (I - B)^-1
    overlap: Floats | None  # for joint contrasts W, the squared norm of W'BW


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
        self.threads = model.threads

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, values), np.float64)

    def score_products(self, ids: Indices, factors: Floats) -> Floats:
        """The sum of these clusters' squared scores, each times its entry of `factors`."""
        k = self.design.k
        total = np.zeros((k, k))
        for run in self._runs(ids, CHUNK_ENTRIES // (16 if self.design.is_sparse else k)):
            rows, bounds = self._rows(run)
            design, scores = select_rows(self.design, rows), self.scores[rows]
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

    def blocks(self, ids: Indices, power: int, contrasts: Floats, joint: bool = False) -> Iterator[Blocks]:
        """Those of these clusters, in batches. `contrasts` are whitened columns."""
        design, contrasts = self.design, np.ascontiguousarray(contrasts)
        k, width = contrasts.shape
        rows = design, self.order, self.starts
        step = CHUNK_ENTRIES // (max(k, width) * (1 + k // 64))
        if len(ids) and design.n * k * k > BATCH_WORK:
            step = min(step, int(BATCH_WORK / (k * k * self.sizes[ids].mean())))
        step = max(step, self.threads)
        threads = self.threads if design.n * k * k > THREADED_WORK else 1
        for start in range(0, len(ids), step):
            batch = ids[start : start + step]
            with serial_blas:
                parts = measure_blocks(
                    *rows, batch, self.information, self.scores, self.root, power, contrasts, joint, threads
                )
            yield Blocks(batch, *parts)

    def _runs(self, ids: Indices, rows: int) -> list[Indices]:
        """Whole clusters, about `rows` rows at a time."""
        if self.design.n <= rows:
            return [ids]
        return np.split(ids, np.flatnonzero(np.diff(self.sizes[ids].cumsum() // rows)) + 1)

    def _rows(self, ids: Indices) -> tuple[Indices, Indices]:
        """The rows of these clusters, and where in that list each one starts and the last one ends."""
        sizes, bounds = self.sizes[ids], np.zeros(len(ids) + 1, np.intp)
        sizes.cumsum(out=bounds[1:])
        return self.order[np.arange(bounds[-1]) + np.repeat(self.starts[ids] - bounds[:-1], sizes)], bounds
