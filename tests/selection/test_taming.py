import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit

import mislogit as ml

TRUTH = [0, 3, 7]


def simulate():
    """Data, and the rows that are firmly on their own side."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 60))
    eta = 1.5 * X[:, TRUTH] @ [1, -1, 1]
    y = rng.random(300) < expit(eta)
    return X, y, np.flatnonzero(y & (eta > 1))


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"order": "wald", "penalty": "hgbicp"}, {"method": "ss"}])
def test_a_row_in_other_units_hides_no_column(convert, options):
    X, y, rows = simulate()
    X[rows[0]] *= 1e6
    with pytest.warns(ml.MislogitWarning, match=f"in row {rows[0]}, far from the rest"):
        found = ml.select(convert(X), y, **options)
    assert found.support.tolist() == TRUTH
    np.testing.assert_allclose(found.coef, ml.fit(X[:, TRUTH], y).coef, 1e-6)


@pytest.mark.parametrize("code", [30, 100, 999, 9999])
def test_a_few_codes_hide_no_column(code):
    X, y, rows = simulate()
    X[rows[:4], 0] = code
    before, found = X.copy(), ml.select(X, y)
    assert found.support.tolist() == TRUTH
    assert found.criterion[3] == pytest.approx(ml.fit(X[:, TRUTH], y).deviance + 3 * found.penalty)
    assert np.flatnonzero(ml.split_pvalues(X, y, n_splits=10, seed=0).pvalues < 0.05).tolist() == TRUTH
    np.testing.assert_array_equal(X, before)


def test_a_wild_value_on_the_wrong_side_costs_only_its_column():
    X, y, rows = simulate()
    X[rows[0], 0] = -9999
    assert ml.select(X, y).support.tolist() == [3, 7]


def test_a_row_of_fill_values_is_named():
    X, y, rows = simulate()
    X[rows[0]] = 1e20
    with pytest.raises(ml.InputError, match=f"1e.20 in row {rows[0]}"):
        ml.select(X, y)
