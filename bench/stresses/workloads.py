"""Data for the stress checks, and the process's own use of memory."""

from pathlib import Path

import numpy as np
import scipy.sparse


def status_bytes(field):
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def dense(n, p, dtype=float):
    rng = np.random.default_rng(0)
    shape = int(n), int(p)
    X = rng.standard_normal(shape) if dtype is float else rng.integers(0, 3, shape, dtype)
    return X, (X[:, 0] - X[:, 0].mean() + rng.logistic(size=len(X)) > 0).astype(float)


def sparse(n, p, per_row=4):
    rng, n, p = np.random.default_rng(0), int(n), int(p)
    cells = np.arange(n).repeat(per_row), rng.integers(p, size=n * per_row)
    X = scipy.sparse.csr_array((rng.standard_normal(n * per_row), cells), shape=(n, p))
    return X, (X @ rng.normal(0, 0.3, p) + rng.logistic(size=n) > 0).astype(float)
