"""Every one-coefficient likelihood-ratio statistic at once. Our own method.

In coordinates where the curvature at the maximum is the identity, each constrained fit starts at the
quadratic approximation's answer and needs only a few quasi-Newton steps. Those of many tests share two
matrix products a step. The products are in single precision and the likelihood in double.
"""

from collections.abc import Sequence

import numpy as np

from mislogit._core.drops import drops
from mislogit._core.linalg import inverse_factor
from mislogit._types import Floats
from mislogit.model.estimate import Estimate
from mislogit.model.inference.profile import lr_statistics
from mislogit.model.model import CHUNK_ENTRIES, Model
from mislogit.runtime.threads import parallel_map, serial_blas

LEAST_TESTS = 24
MAX_ENTRIES = 2**27  # of the whitened design, which is kept: 512 MB
BATCH = 160
MAX_STEPS = 25
GAIN_TOL = 1e-7  # of the statistic, or of 1; the last gain is added, so the error is smaller still


def single_statistics(model: Model, estimate: Estimate, coefficients: Sequence[int]) -> Floats:
    """`lr_statistics` with one coefficient in each hypothesis."""
    design, held = model.design, np.asarray(coefficients, dtype=np.intp)
    statistics = np.full(len(held), np.nan)
    concave = type(model) is Model and not model.firth and model.link != "cauchit"
    thin = design.is_sparse and design.pass_cost < design.k / 4
    if concave and not thin and len(held) >= LEAST_TESTS and design.n * design.k <= MAX_ENTRIES:
        with serial_blas:
            statistics = _Tests(model, estimate).run(held)
    if len(left := np.flatnonzero(np.isnan(statistics))):
        statistics[left] = lr_statistics(model, estimate, [[j] for j in held[left]])
    return statistics


class _Tests:
    def __init__(self, model: Model, estimate: Estimate) -> None:
        design, root = model.design, inverse_factor(estimate.factor)
        self.threads = model.threads if design.n * design.k**2 > 2e7 else 1
        self.directions, self.top = estimate.scaling.to_user(root), estimate.factor @ estimate.theta
        terms = model.row_terms(estimate.theta)
        eta = model.predictor(estimate.theta)
        self.rows = model.link, eta, model.problem.y, model.weights, terms.loglik, terms.score
        self.whitened = np.empty((design.n, design.k), dtype=np.float32)
        size = max(256, CHUNK_ENTRIES // (2 * design.k))

        def whiten(start: int) -> None:
            self.whitened[start : start + size] = design.rows(start, start + size) @ root

        parallel_map(whiten, range(0, design.n, size), self.threads)

    def run(self, held: np.ndarray) -> Floats:
        """NaN for a test that does not converge."""
        size = max(8, min(BATCH, 16 * CHUNK_ENTRIES // len(self.whitened)))
        count = self.threads * -(-len(held) // (size * self.threads))
        return np.concatenate(parallel_map(self._batch, np.array_split(held, count), self.threads, "Tests"))

    def _batch(self, held: np.ndarray) -> Floats:
        normals = self.directions[held]
        normals /= np.abs(normals).max(axis=1, keepdims=True)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        points = -(normals @ self.top)[:, None] * normals
        statistics, active = np.full(len(held), np.nan), np.arange(len(held))
        steps: list[Floats] = []
        changes: list[Floats] = []
        last = points
        with np.errstate(all="ignore"):  # a test that runs wild ends as NaN
            for _ in range(MAX_STEPS):
                moves = points.astype(np.float32) @ self.whitened.T
                drop = drops(*self.rows, moves)
                gradient = (moves @ self.whitened).astype(np.float64)
                gradient -= np.vecdot(gradient, normals)[:, None] * normals
                if steps:
                    changes.append(last - gradient)
                step = _quasi_newton(gradient, steps, changes)
                gain = np.vecdot(gradient, step) / 2
                done = (np.abs(gain) < GAIN_TOL * np.maximum(drop, 0.5)) & (
                    np.vecdot(gradient, gradient) < 100 * GAIN_TOL * np.maximum(drop, 0.5)
                )
                statistics[active[done]] = 2 * np.maximum(drop - gain, 0)[done]
                going = ~done & np.isfinite(gain)
                if not going.any():
                    break
                steps.append(step)
                active, normals, points, last = (a[going] for a in (active, normals, points + step, gradient))
                steps, changes = [s[going] for s in steps], [c[going] for c in changes]
        return statistics


def _quasi_newton(gradient: Floats, steps: list[Floats], changes: list[Floats]) -> Floats:
    """BFGS's step for each row, starting from the identity."""
    step, pairs = gradient.copy(), []
    for move, change in zip(reversed(steps), reversed(changes), strict=True):
        curvature = np.vecdot(move, change)
        loading = np.vecdot(move, step) / curvature
        step -= loading[:, None] * change
        pairs.append((move, change, curvature, loading))
    for move, change, curvature, loading in reversed(pairs):
        step += (loading - np.vecdot(change, step) / curvature)[:, None] * move
    return step
