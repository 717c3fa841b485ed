"""Measure what one candidate costs in a scan.

uv run bench/block_costs.py
"""

import time
from functools import partial

from simulate import genotype_data

import mislogit as ml


def least_time(call, rounds=3):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def scan_costs():
    for n, covariates, variants in ((20_000, 10, 256), (500_000, 20, 16)):
        G, y, X = map(genotype_data(n, covariates, variants).get, "GyX")
        for method in ("auto", "firth", "score"):
            scan = partial(ml.scan, y=y, covariates=X, method=method, threads=1)
            extra = least_time(partial(scan, G), 2) - least_time(partial(scan, G[:, :1]), 2)
            print(f"scan {n:,} x {covariates}, {method}: {extra / (variants - 1) * 1e3:.2f} ms a candidate")


if __name__ == "__main__":
    scan_costs()
