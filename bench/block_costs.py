"""Measure what one block costs in a scan and in a Dask fit, and the gain from a second thread.

uv run bench/block_costs.py
"""

import time
from functools import partial

import dask
import dask.array as da
from races.batch import many_problems
from simulate import genotype_data, logistic_data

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


def dask_costs():
    data = logistic_data(500_000, 50)
    X, y = (da.concatenate([da.from_array(data[name], -1, name=False)] * 4) for name in "Xy")
    with dask.config.set(scheduler="synchronous"):
        seconds, steps = least_time(lambda: ml.fit(X, y), 1), ml.fit(X, y, cov=None).n_iter
    print(f"fit of 4 blocks of 500,000 x 50 on one thread: {seconds:.2f} s, {steps} Newton passes")


def thread_gains():
    data, problems = genotype_data(20_000, 10, 1024), many_problems(stacked=True)
    calls = {
        "scan": lambda threads: ml.scan(data["G"], data["y"], data["X"], threads=threads),
        "fit_many": lambda threads: ml.fit_many(problems["X"], problems["Y"], threads=threads),
    }
    for name, call in calls.items():
        one, two = (least_time(lambda call=call, threads=threads: call(threads), 5) for threads in (1, 2))
        print(f"{name}: {one * 1e3:.0f} ms on one thread, {two * 1e3:.0f} ms on two, {one / two:.2f}x")


if __name__ == "__main__":
    thread_gains()
    scan_costs()
    dask_costs()
