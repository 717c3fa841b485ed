import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, rel_entr

from mislogit._core import integrands

pytestmark = pytest.mark.usefixtures("simd_path")


@pytest.mark.parametrize("df", [2.1, 7, 5000, np.inf])
def test_density(df):
    z = np.linspace(-25, 25, 301)
    assert_allclose(integrands.density(z, df), stats.t.pdf(z, df), rtol=1e-11)


def test_logarithms_keep_both_tails():
    x = np.r_[5e-324, np.geomspace(1e-310, 0.5, 200), 1 - np.geomspace(1e-16, 0.5, 50)]
    assert_allclose(integrands.logarithms(x), np.c_[np.log(x), np.log1p(-x)], rtol=2e-15, atol=1e-307)


def test_misfit_terms():
    rng = np.random.default_rng(0)
    eta, q, probs = rng.normal(0, 4, 600), np.r_[0, 1, rng.random(598)], rng.dirichlet(np.ones(600))
    p, not_p = expit(eta), expit(-eta)
    divergence, terms = integrands.misfit_terms(eta, q, probs, 0)
    assert divergence == pytest.approx(probs @ (rel_entr(q, p) + rel_entr(1 - q, not_p)), rel=1e-13)
    assert_allclose(terms[:3] / probs, [p * not_p, q * (1 - q) + (q - p) ** 2, q - p], atol=1e-15)
