"""Ctrl-C ends each long call promptly, and leaves no thread and no limit on BLAS behind.

A case gives the call. It is interrupted after each of several spans of CPU time, on two threads.
"""

import os
import signal
import threading
import time
from functools import partial

import numpy as np
from stresses.workloads import dense, sparse
from threadpoolctl import threadpool_info

import mislogit as ml
from mislogit.responses import probit

AFTER_SECONDS = (0.2, 1.2)
MOST_SECONDS = 1.5  # of CPU time for each thread
THREADS = 2


def big_responses(n, count):
    return np.random.default_rng(0).integers(2, size=(n, count), dtype=np.int8)


def completely_separated(n, p):
    X = dense(n, p)[0]
    return X, X.sum(axis=1) > 0


def threaded(function, *data, **options):
    return partial(function, *data, threads=THREADS, **options)


CASES = {
    "fit, large": lambda: threaded(ml.fit, *dense(1e5, 2000, np.int8)),
    "fit, wide": lambda: threaded(ml.fit, *sparse(2e5, 4000)),
    "fit, Firth": lambda: threaded(ml.fit, *dense(5e4, 1000, np.int8), method="firth"),
    "fit, clusters": lambda: threaded(ml.fit, *dense(4e4, 600, np.int8), cluster=np.arange(40_000) // 400),
    "fit, mDYPL": lambda: threaded(ml.fit, *dense(1e4, 2500, np.int8), method="mdypl"),
    "Fit.conf_int": lambda: partial(ml.fit(*dense(2e4, 200), threads=THREADS).conf_int, method="profile"),
    "Fit.pvalues, Firth": lambda: partial(getattr, ml.fit(*dense(6000, 200), method="firth"), "pvalues"),
    "Fit.predict_interval": lambda: threaded(
        ml.fit(*dense(4000, 100)).predict_interval, dense(1e6, 100, "i1")[0]
    ),
    "detect_separation": lambda: threaded(ml.detect_separation, *dense(3000, 1600)),
    "Separation.direction": lambda: partial(
        getattr, ml.detect_separation(*completely_separated(1500, 400)), "direction"
    ),
    "marginal_effects": lambda: partial(ml.marginal_effects, ml.fit(*sparse(3e5, 600))),
    "bootstrap, small": lambda: threaded(ml.bootstrap, ml.fit(*dense(500, 5)), 10**6),
    "bootstrap, large": lambda: threaded(ml.bootstrap, ml.fit(*dense(2e5, 200, np.int8))),
    "posterior_mean": lambda: threaded(ml.posterior_mean, ml.fit(*dense(2e4, 50)), "jeffreys", n_draws=10**5),
    "specification_test": lambda: threaded(ml.specification_test, ml.fit(*dense(1e5, 20)), n_resamples=9999),
    "diagnose": lambda: threaded(ml.diagnose, ml.fit(*dense(3e5, 100, np.int8))),
    "scan": lambda: threaded(ml.scan, *dense(1e5, 2000, np.int8), dense(1e5, 100)[0] ** 2, method="firth"),
    "fit_many, small": lambda: threaded(ml.fit_many, dense(500, 10)[0], big_responses(500, 200_000)),
    "fit_many, large": lambda: threaded(ml.fit_many, dense(1e5, 400, np.int8)[0], big_responses(10**5, 20)),
    "lasso_path": lambda: threaded(ml.lasso_path, *dense(6000, 5000, np.int8), tol=1e-6),
    "lasso_cv": lambda: threaded(ml.lasso_cv, *dense(2000, 4000, np.int8), folds=100),
    "select": lambda: threaded(ml.select, *completely_separated(20_000, 1000)),
    "split_pvalues": lambda: threaded(ml.split_pvalues, *dense(2000, 4000, np.int8), n_splits=5000),
    "regression_depth": lambda: threaded(ml.regression_depth, *dense(2000, 4), np.full(5, 0.1), budget=1e18),
    "deepest_regression, line": lambda: threaded(ml.deepest_regression, *dense(2e6, 2)[0].T, budget=1e18),
    "deepest_regression, plane": lambda: threaded(
        ml.deepest_regression, dense(1e5, 9)[0][:, 1:], dense(1e5, 9)[0][:, 0]
    ),
    "count_overlap, exact": lambda: threaded(ml.count_overlap, *dense(2000, 4), budget=1e18),
    "count_overlap, bounds": lambda: threaded(ml.count_overlap, *dense(600, 12), time_limit=100),
    "count_overlap, large": lambda: threaded(ml.count_overlap, *dense(1e5, 30), time_limit=100),
    "deepest_logistic": lambda: threaded(ml.deepest_logistic, *dense(2e5, 10)),
    "local_fit": lambda: threaded(ml.local_fit, *(data := dense(5e4, 5)), data[0]),
    "density_ratio_fit": lambda: threaded(ml.density_ratio_fit, *(data := dense(1e5, 5)), data[0]),
    "groupwise_fit": lambda: threaded(ml.groupwise_fit, *dense(1e5, 1500, np.int8)),
    "linear_direction": lambda: threaded(ml.linear_direction, *dense(1e5, 2000, np.int8)),
    "project": lambda: threaded(ml.project, probit, np.full(201, 0.1), ml.Sampled(np.sqrt, 200), draws=2**19),
}


def state():
    blas = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    return blas, threading.active_count(), len(os.listdir("/proc/self/task"))


def delay(call, after):
    """The CPU time from the signal to the KeyboardInterrupt, or None if the call ended first."""
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, after)
    try:
        call()
        signal.setitimer(signal.ITIMER_PROF, 0)
    except KeyboardInterrupt:
        return (time.process_time() - start - after) / THREADS
    return None


def check(case):
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    small, call = dense(2000, 80), case()
    expected, before, delays = ml.fit(*small).se, state(), []
    for after in AFTER_SECONDS:
        delays.append(delay(call, after))
        time.sleep(0.05)  # a joined thread takes a moment to leave the system's list
        blas, *threads = state()
        assert before[0].items() <= blas.items(), "BLAS's threads were not restored"
        assert len(blas) > len(before[0]) or threads <= [*before[1:]], "a thread is left"
        assert np.array_equal(ml.fit(*small).se, expected)
    report = ", ".join("ended first" if seconds is None else f"{max(seconds, 0):.2f} s" for seconds in delays)
    assert delays[0] is not None, "the call is too short to interrupt"
    assert max(seconds or 0 for seconds in delays) < MOST_SECONDS, report
    return report
