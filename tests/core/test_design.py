import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from mislogit._core import linalg, products
from mislogit._core.sweep import Sweep
from mislogit.model.model import make_design

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "csr": lambda X: sparse.csr_array(X, dtype=float),
    "csc": lambda X: sparse.csc_array(X, dtype=float),
}
DTYPES = ["f8", "f8", "f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    n=st.integers(1, 40) | st.integers(250, 800),
    p=st.integers(1, 40) | st.integers(60, 130),
    layout=st.sampled_from(list(LAYOUTS)),
    dtype=st.sampled_from(DTYPES),
    density=st.sampled_from([0.1, 1]),
    intercept=st.booleans(),
    subset=st.sampled_from([False, False, True]),
    basis=st.sampled_from([False, False, True]),
)
def test_products_match_numpy(simd_path, n, p, layout, dtype, density, intercept, subset, basis):
    rng = np.random.default_rng([n, p])
    X = (rng.integers(-50, 100, (n, p)) * (rng.random((n, p)) < density)).astype(dtype)
    columns = rng.permutation(p)[: (p + 1) // 2] if subset else None
    design = make_design(LAYOUTS[layout](X), intercept, columns)
    if basis:
        design = make_design(design.X, scaling=design.scaling.with_basis(rng.random((design.k, design.k))))
    scaling, k = design.scaling, design.k
    Z = ((X[:, columns] if subset else X) - scaling.centre) * scaling.scale
    Z = np.c_[np.ones((n, int(intercept))), Z] @ (scaling.basis if basis else np.eye(k))
    theta, w, root = rng.standard_normal(k), rng.random(n), np.triu(rng.random((k, k)))
    sweep = Sweep(design, threads=3)

    def close(got, want):
        assert_allclose(got, want, rtol=0, atol=1e-12 * max(1, np.abs(want).max()))

    close(sparse.csr_array(design.rows(0, n)).toarray(), Z)
    close(products.multiply(sweep, theta), Z @ theta)
    close(products.correlate(sweep, w), w @ Z)
    close(products.gram(sweep, w), (Z.T * w) @ Z)
    close(products.quadratic(sweep, root), np.sum((Z @ root) ** 2, axis=1))


@pytest.mark.parametrize("k", [1, 7, 64, 65, 193, 450])
@pytest.mark.parametrize("threads", [1, 2])
def test_cholesky_and_its_inverse(k, threads):
    Z = np.random.default_rng(k).standard_normal((2 * k + 3, k))
    factor, pivot = linalg.cholesky_factor(Z.T @ Z)
    assert_allclose(factor, np.linalg.cholesky(Z.T @ Z).T, atol=1e-11)
    assert pivot == pytest.approx(np.min(np.diag(factor) ** 2 / np.sum(Z**2, axis=0)))
    assert_allclose(linalg.inverse_factor(factor, threads) @ factor, np.eye(k), atol=1e-11)
    assert linalg.cholesky_factor(Z.T @ Z - 1e6 * np.diag(np.arange(k) == k - 1))[1] == 0
