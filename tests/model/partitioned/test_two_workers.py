"""A local cluster, on loopback only."""

import os
import threading

import dask.array as da
import numpy as np
import pytest
from dask.distributed import Client
from simulate import draw, genotype_data

import mislogit as ml
from mislogit.model.partitioned.remote import Sums

LIMIT = 400 * 10**6
BLOCKS, ROWS, COLUMNS, STORED = 18, 100_000, 30, 1000


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    # Even with no dashboard, the scheduler would listen on port 8787, which another cluster may hold.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, memory_limit=LIMIT, silence_logs=50, **options) as started:
        yield started


def test_data_larger_than_the_workers_memory(client):
    """Each block repeats rows that are few enough to fit in memory with weights."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(BLOCKS * STORED, COLUMNS))
    y = draw(rng, X[:, 0] - 1)
    times = ROWS // STORED
    big_X, big_y = (
        da.from_array(values, (STORED, *values.shape[1:])).map_blocks(
            np.repeat, times, 0, chunks=(ROWS, *values.shape[1:]), dtype=float
        )
        for values in (X, y)
    )
    assert big_X.nbytes > LIMIT
    ours, theirs = ml.fit(big_X, big_y), ml.fit(X, y, freq_weights=np.full(len(y), times))
    np.testing.assert_allclose([ours.coef, ours.se, ours.df], [theirs.coef, theirs.se, theirs.df], rtol=1e-6)


def test_a_worker_is_restarted_mid_fit(client, small, monkeypatch):
    X, _, y = small
    evaluate, passes, workers = Sums.__call__, [], set(client.has_what())

    def restarting(self, theta, want):
        passes.append(want)
        if len(passes) == 2:
            # It exits during this pass, and its nanny starts it again.
            client.run(lambda: threading.Timer(0.01, os._exit, [1]).start(), workers=[min(workers)])
        return evaluate(self, theta, want)

    monkeypatch.setattr(Sums, "__call__", restarting)
    lazy, cluster = (da.from_array(X, (40, -1)) + 0).persist(), np.arange(len(y)) % 20
    ours, theirs = ml.fit(lazy, y, cluster=cluster), ml.fit(X, y, cluster=cluster)
    assert len(passes) > 2
    assert len(workers & set(client.has_what())) == 1
    np.testing.assert_allclose([ours.coef, ours.se, ours.df], [theirs.coef, theirs.se, theirs.df], rtol=1e-6)


def test_scan(client):
    found = genotype_data(300, 2, 50)
    ours = ml.scan(da.from_array(found["G"], (-1, 10)), found["y"], found["X"])
    np.testing.assert_allclose(ours.log10p, ml.scan(found["G"], found["y"], found["X"]).log10p)
