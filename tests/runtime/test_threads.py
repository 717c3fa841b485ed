import contextlib
import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulate import logistic_data, one_hot_data
from threadpoolctl import threadpool_info, threadpool_limits

import mislogit as ml
from mislogit._core import products, simd
from mislogit._core.interrupt import Abandoned, poll, watched
from mislogit._core.scaling import Scaling
from mislogit._core.sweep import Sweep
from mislogit.model.model import make_design
from mislogit.runtime.threads import parallel_map, serial_blas

WORKLOADS = {
    "tall": (logistic_data(40_000, 12), {}),
    "tall probit": (logistic_data(20_000, 40), {"link": "probit"}),
    "wide": (logistic_data(1_800, 410, signal=1), {"method": "mle"}),
    "sparse": (one_hot_data(30_000, 4, 20), {}),
    "firth": (logistic_data(5_000, 9), {"method": "firth"}),
}


def answer(name, threads=None):
    data, options = WORKLOADS[name]
    result = ml.fit(**data, **options, threads=threads)
    return np.c_[result.coef, result.se, result.pvalues, result.conf_int()]


@pytest.mark.parametrize("name", WORKLOADS)
def test_same_answer_on_any_thread_count_and_path(name, simd_path):
    answers = [answer(name, threads) for threads in (2, 5)]
    simd.use("baseline")
    expected = answer(name, 1)
    for found in answers:
        assert_allclose(found, expected, rtol=1e-10, atol=1e-10)


def test_fits_from_several_python_threads_restore_the_blas_limit():
    expected = {name: answer(name) for name in WORKLOADS}
    limits = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        for name, found in zip(2 * [*WORKLOADS], pool.map(answer, 2 * [*WORKLOADS]), strict=True):
            assert_allclose(found, expected[name], rtol=1e-10, atol=1e-10)
    assert [library["num_threads"] for library in threadpool_info()] == limits


def test_another_thread_can_be_the_one_that_lifts_the_blas_limit():
    with serial_blas:  # loads the libraries
        pass
    limits = threadpool_limits(2, "blas")
    with ThreadPoolExecutor(1) as other:
        serial_blas.__enter__()
        other.submit(serial_blas.__enter__).result()
        serial_blas.__exit__()
        other.submit(serial_blas.__exit__).result()
    counts = {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}
    limits.restore_original_limits()
    assert counts == {2}


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_after_fork():
    expected = [answer(name) for name in WORKLOADS]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for found, wanted in zip(pool.map_async(answer, WORKLOADS).get(120), expected, strict=True):
            assert_allclose(found, wanted, rtol=1e-10, atol=1e-10)


def test_parallel_map_keeps_order_and_raises():
    assert parallel_map(abs, range(0, -50, -1), 3) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda value: 1 / value, range(-9, 9), 3)


def test_a_progress_bar_leaves_no_thread():
    before = set(threading.enumerate())
    parallel_map(abs, range(9), 2, "Working")
    assert set(threading.enumerate()) <= before


def test_importing_loads_nothing_heavy():
    heavy = {"scipy.linalg", "scipy.special", "scipy.sparse", "scipy.optimize", "narwhals", "pandas", "tqdm"}
    code = "import sys, mislogit; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True)
    assert not heavy & set(loaded.stdout.split())


def test_the_caller_does_the_work_if_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert parallel_map(abs, range(0, -9, -1), 3) == list(range(9))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupt_ends_the_threads_that_the_caller_waits_for(nested):
    started, ended = threading.Event(), []

    def endless(_):
        started.set()
        with contextlib.suppress(Abandoned):
            for _ in range(20_000):
                poll()
                time.sleep(0.001)
            return
        ended.append(True)

    def work(item):
        if threading.current_thread() is threading.main_thread():
            started.wait()
            signal.setitimer(signal.ITIMER_REAL, 0.02)
        elif nested:
            parallel_map(endless, [item], 1)
        else:
            endless(item)

    before, handler = set(threading.enumerate()), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            parallel_map(work, range(2), 2)
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert ended == [True]
    assert set(threading.enumerate()) <= before


def test_a_long_pass_goes_in_legs_and_can_be_abandoned():
    X = np.random.default_rng(0).integers(-2, 3, (36_001, 900), np.int8)
    design = make_design(X, scaling=Scaling(False, None, np.zeros(900), np.ones(900)))
    gram = products.gram(Sweep(design, 2), np.ones(len(X)))
    assert np.array_equal(gram[:2], X[:, :2].T.astype(np.float32) @ X)
    token = watched.set(([KeyboardInterrupt()],))
    try:
        with pytest.raises(Abandoned):
            products.gram(Sweep(design, 2), np.ones(len(X)))
    finally:
        watched.reset(token)
