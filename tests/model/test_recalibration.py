import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from simulate import logistic_data, with_separating_dummy

import mislogit as ml

X, y = with_separating_dummy(logistic_data(150, 3, intercept=-2), 4).values()
OFFSET = np.linspace(-1, 1, 150)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
def test_flic_refits_only_the_intercept(link):
    firth, flic = (ml.fit(X, y, method=method, link=link, offset=OFFSET) for method in ("firth", "flic"))
    level = ml.fit(X[:, :0], y, link=link, offset=OFFSET + X @ firth.coef[1:])
    assert_allclose(flic.coef, np.r_[level.coef, firth.coef[1:]], 1e-6)
    assert_allclose(flic.loglik, level.loglik)
    assert_allclose(flic.conf_int() - flic.coef[:, None], firth.conf_int() - firth.coef[:, None], 1e-4)
    assert flic.se[0] > level.se[0]


def test_flac_is_the_fit_of_the_stacked_data():
    h = ml.influence(ml.fit(X, y, method="firth", offset=OFFSET)).leverage
    stacked = ml.fit(
        np.c_[np.tile(X, (3, 1)), np.arange(450) >= 150],
        np.r_[y, y, 1 - y],
        sampling_weights=np.r_[np.ones(150), h / 2, h / 2],
        offset=np.tile(OFFSET, 3),
    )
    flac = ml.fit(X, y, method="flac", offset=OFFSET)
    assert_allclose(flac.coef, stacked.coef[:-1], 1e-6)
    assert flac.conf_int().shape == (4, 2)


@pytest.mark.parametrize("method", ["flic", "flac"])
def test_predictions_add_up_in_any_storage_and_units(method):
    fit = ml.fit(X, y, method=method)
    assert_allclose(fit.predict(X).sum(), y.sum())
    assert (fit.method, fit.separation.kind) == (method, "quasi")
    nearly_collinear = np.c_[X[:, 0], X[:, 0] + 1e-5 * X[:, 1], X[:, 2]]
    for other in (scipy.sparse.csr_array(X), X * 1e3 + 1.7e9, nearly_collinear):
        again = pickle.loads(pickle.dumps(ml.fit(other, y, method=method)))
        assert_allclose(again.predict(other), fit.predict(X), 1e-5)
        assert_allclose(again.pvalues[3], fit.pvalues[3], 1e-5)
    assert method.upper() in str(fit.without_data().summary())


def test_refusals():
    with pytest.raises(ml.InputError, match="intercept"):
        ml.fit(X, y, method="flic", intercept=False)
    with pytest.raises(ml.InputError, match="logit"):
        ml.fit(X, y, method="flac", link="probit")
    with pytest.raises(ml.SeparationError):
        ml.fit(X, y, method="flac", cov="hc0")
