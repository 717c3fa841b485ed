"""Time and working memory of the depth searches at n and 10 n rows, each in a fresh process.

uv run bench/depth_growth.py [WORD ...]
"""

import multiprocessing
import resource
import sys
import time

import numpy as np
from races.depth import linear_data

import mislogit as ml

CALLS = {
    "regression_depth": lambda X, y, coef: ml.regression_depth(X, y, coef),
    "deepest_regression": lambda X, y, coef: ml.deepest_regression(X, y),
    "count_overlap": lambda X, y, coef: ml.count_overlap(X, y > 1),
    "deepest_logistic": lambda X, y, coef: ml.deepest_logistic(X, y > 1),
}
WORKLOADS = [
    ("regression_depth", 1, 100_000),
    ("regression_depth", 2, 2_000),
    ("regression_depth", 3, 80),
    ("deepest_regression", 1, 100_000),
    ("deepest_regression", 2, 25),
    ("count_overlap", 2, 1_000),
    ("deepest_logistic", 1, 100_000),
    ("deepest_logistic", 2, 1_000),
]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(name, p, n):
    CALLS[name](**linear_data(20, p))
    data, times = linear_data(n, p), []
    before = peak_megabytes()
    while len(times) < 5 and sum(times) < 0.5:
        start = time.perf_counter()
        CALLS[name](**data)
        times.append(time.perf_counter() - start)
    return min(times), peak_megabytes() - before


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, p, n in WORKLOADS:
            if all(word in name for word in sys.argv[1:]):
                (small, low), (large, high) = (pool.apply(measure, (name, p, rows)) for rows in (n, 10 * n))
                print(
                    f"{name:<20}{n:>8,} x {p}  {1e3 * small:7.1f} ms -> {1e3 * large:7.1f} ms "
                    f"(n^{np.log10(large / small):.2f})  {low:4.0f} MB -> {high:4.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
