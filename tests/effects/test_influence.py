import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from simulate import logistic_data

import mislogit as ml

X, y = logistic_data(200, 3).values()


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_textbook_formulas(store):
    fit = ml.fit(store(X), y)
    result, mu, Z = ml.influence(fit), fit.predict(X), np.c_[np.ones(200), X]
    sd = np.sqrt(mu * (1 - mu))
    h, pearson = (np.linalg.qr(Z * sd[:, None])[0] ** 2).sum(axis=1), (y - mu) / sd
    assert_allclose(result.leverage, h, 1e-6)
    assert_allclose(result.cooks_distance, pearson**2 * h / (4 * (1 - h) ** 2), 1e-6)
    assert_allclose((result.deviance**2).sum(), fit.deviance)
    assert pickle.loads(pickle.dumps(result)).to_frame().shape == (200, 5)


@pytest.mark.parametrize("options", [{}, {"link": "probit"}, {"method": "firth"}, {"method": "flac"}])
def test_dfbeta_is_near_a_refit(options):
    fit = ml.fit(X, y, **options)
    result = ml.influence(fit)
    row = result.cooks_distance.argmax()
    change = fit.coef - ml.fit(np.delete(X, row, 0), np.delete(y, row), **options).coef
    assert_allclose(result.dfbeta[row], change, atol=0.15 * np.abs(change).max())


def test_rows_are_the_callers_and_a_lone_row_has_no_distance():
    holed = np.c_[X, np.arange(200) == 9]
    holed[2, 0] = np.nan
    result = ml.influence(ml.fit(holed, y, method="firth", missing="drop"))
    assert result.rows[np.isnan(result.cooks_distance)].tolist() == [9]
