import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import mislogit as ml


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_remark_3_13(small, form):
    X, Z, y = small
    result, cov = ml.linear_direction(form(X), y), np.cov(X, rowvar=False)
    assert_allclose(result.marginal, [np.polyfit(column, y, 1)[0] for column in X.T])
    slopes = np.linalg.solve(cov, cov.diagonal() * result.marginal)
    assert_allclose(result.direction, slopes / np.linalg.norm(slopes))
    assert_allclose(result.linear_coef, np.linalg.lstsq(Z, y)[0])
    assert list(result.to_frame().index) == ["x0", "x1", "x2", "x3"]


def test_weights_are_repeated_rows(small):
    X, _, y = small
    counts = np.arange(300) % 3
    weighted = ml.linear_direction(X, y, freq_weights=counts)
    assert str(weighted.summary()) == str(
        ml.linear_direction(X.repeat(counts, 0), y.repeat(counts)).summary()
    )


def test_hard_columns(small):
    X, Z, y = small
    near = np.c_[X[:, 0], X[:, 0] + 1e-5 * X[:, 1]]
    slope = np.linalg.lstsq(Z[:, :3], y)[0][2]
    assert ml.linear_direction(near, y).linear_coef[2] == pytest.approx(1e5 * slope)
    with pytest.raises(ml.CollinearityError):
        ml.linear_direction(X[:, [0, 0]], y)
    with pytest.raises(ml.InputError, match="missing value"):
        ml.linear_direction(np.where(X > 2, np.nan, X), y)
