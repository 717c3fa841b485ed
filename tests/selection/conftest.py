import pytest

from mislogit.selection import columns


@pytest.fixture(autouse=True)
def sparse_stays_sparse(monkeypatch):
    """The tests' sparse matrices are small and full, and must still reach the sparse kernels."""
    monkeypatch.setattr(columns, "DENSE_ENOUGH", 2)
