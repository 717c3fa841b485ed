import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from simulate import logistic_data, one_hot_data

import mislogit as ml
from mislogit.responses import probit
from mislogit.runtime import memory
from mislogit.runtime.memory import require_memory

GB = 10**9


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes the files of a mock /proc and /sys/fs/cgroup."""
    monkeypatch.setattr(memory, "PROC", tmp_path / "proc")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


VERSION_2 = {
    "proc/self/cgroup": "0::/job/step",
    "job/step/memory.max": "max",
    "job/memory.max": 4 * GB,
    "job/memory.current": 3 * GB,
    "job/memory.stat": f"anon {2 * GB}\nactive_file {GB // 2}\ninactive_file {GB // 2}",
}
VERSION_1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a",
    "memory/memory.limit_in_bytes": 4 * GB,
    "memory/memory.usage_in_bytes": 3 * GB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}",
}
MACHINE = {"proc/meminfo": f"MemAvailable: {GB // 1024} kB\nSwapFree: {GB // 1024} kB"}


@pytest.mark.parametrize(("files", "place"), [(VERSION_2, "job"), (VERSION_1, "job"), (MACHINE, "machine")])
def test_the_refusal_says_what_is_needed_what_is_left_and_what_to_do(system, files, place):
    system(files)
    require_memory(1.9 * GB / 8, "It", "Ask for less")
    message = rf"^1,000 things would need about 2.5 GB .* only 2.0 GB is left .*{place}\. Ask for less"
    with pytest.raises(MemoryError, match=message) as caught:
        require_memory(2.5 * GB / 8, "{} things", "Ask for less", 1000)
    assert isinstance(caught.value, ml.MislogitError)


def test_nothing_is_refused_without_a_known_limit_or_if_small_or_if_turned_off(system, monkeypatch):
    require_memory(1e15, "It", "")
    system(VERSION_2 | {"job/memory.max": 0})
    require_memory(1e6, "It", "")
    with pytest.raises(ml.MemoryLimitError, match="only 0 MB"):
        require_memory(1e7, "It", "")
    monkeypatch.setenv("MISLOGIT_CHECK_MEMORY", "0")
    require_memory(1e15, "It", "")


def repeated(rows, columns, dtype=np.int8):
    """A matrix that takes no memory, and whose rows differ."""
    values = np.random.default_rng(0).integers(3, size=rows + columns).astype(dtype)
    return np.lib.stride_tricks.sliding_window_view(values, columns)[:rows]


def outcomes(rows):
    return np.arange(rows) % 2


def small_fit(columns=3):
    return ml.fit(**logistic_data(300, columns))


def empty(rows, columns):
    return scipy.sparse.csr_array((rows, columns))


TOO_LARGE = {
    "wide fit": lambda: ml.fit(repeated(4000, 3000), outcomes(4000)),
    "conversion": lambda: ml.fit(repeated(10**5, 200, np.float16), outcomes(10**5)),
    "factor": lambda: ml.fit(
        {"g": np.tile(list("abcdef"), 10**3)} | {j: outcomes(6000) for j in map(str, range(1500))},
        outcomes(6000),
    ),
    "predict": lambda: small_fit().predict(np.broadcast_to(np.int8(1), (2**32, 3))),
    "dfbeta": lambda: ml.influence(ml.fit(**one_hot_data(50_000, 10, 20), cov=None)).dfbeta,
    "bootstrap": lambda: ml.bootstrap(small_fit(10), 10**6),
    "posterior_mean": lambda: ml.posterior_mean(small_fit(), n_draws=10**7),
    "scan": lambda: ml.scan(np.broadcast_to(np.int8(1), (40, 2**32)), outcomes(40)),
    "fit_many": lambda: ml.fit_many(np.broadcast_to(np.eye(8, 5), (10**6, 8, 5)), outcomes(8)),
    "sparse responses": lambda: ml.fit_many(repeated(40, 2), empty(40, 10**7)),
    "Lasso": lambda: ml.lasso_path(repeated(5000, 5000), outcomes(5000)),
    "wide Lasso": lambda: ml.select(empty(40, 10**9), outcomes(40)),
    "path's predictions": lambda: ml.lasso_path(**logistic_data(300, 3)).predict(repeated(10**6, 3)),
    "local_fit": lambda: ml.local_fit(**logistic_data(50, 9), at=repeated(10**5, 9), bandwidth=9, degree=2),
    "project": lambda: ml.project(probit, [0, 1, 1], ml.Sampled(np.sqrt, 2), draws=10**8),
    "sample": lambda: ml.Gaussian(np.eye(2)).sample(10**8),
    "depth": lambda: ml.count_overlap(empty(10**5, 1000), outcomes(10**5)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_call_that_would_be_killed_is_refused(system, name):
    system(VERSION_2 | {"job/memory.max": 2050 * 10**6})
    with pytest.raises(ml.MemoryLimitError, match="only 50 MB is left"):
        TOO_LARGE[name]()


def test_a_lack_of_memory_is_not_the_status_of_one_fit(monkeypatch):
    def refuse(*_):
        raise ml.MemoryLimitError

    monkeypatch.setattr("mislogit.batch.problems.Problems.solve", refuse)
    with pytest.raises(ml.MemoryLimitError):
        ml.fit_many(*logistic_data(200, 30).values())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's limits are read")
def test_a_limit_on_address_space():
    code = """if True:
        import resource, numpy, mislogit
        from mislogit.runtime.memory import PROC, _read_counts
        cap = 1024 * _read_counts(PROC / "self/status")["VmSize"] + 10**9
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        assert mislogit.runtime.threads.count_threads(64) <= 2
        mislogit.fit(numpy.broadcast_to(1.0, (9000, 6000)), numpy.arange(9000) % 2)
    """
    error = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True).stderr
    assert "MemoryLimitError" in error
    assert "ulimit -v" in error


def test_more_rows_or_columns_than_32_bits_can_number_are_refused():
    column = np.broadcast_to(np.int8(1), (2**31, 1))
    with pytest.raises(ml.InputError, match="2,147,483,648 rows, past the limit"):
        ml.fit(column, column[:, 0])
    with pytest.raises(ml.InputError, match="2,147,483,648 columns, past the limit"):
        ml.lasso_path(empty(4, 2**31), outcomes(4))
