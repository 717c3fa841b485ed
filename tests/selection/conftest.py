import pytest

from mislogit.selection import columns, cv, split


@pytest.fixture(autouse=True)
def sparse_stays_sparse(monkeypatch):
    """The tests' sparse matrices are small and full, and must still reach the sparse kernels."""
    monkeypatch.setattr(columns, "DENSE_ENOUGH", 2)


@pytest.fixture(autouse=True)
def small_data_get_threads(monkeypatch):
    for module in cv, split:
        monkeypatch.setattr(module, "THREADED_CELLS", 0)
