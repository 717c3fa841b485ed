import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mislogit._core import links

TAILS = {
    "logit": lambda t: (1 / (1 + mpmath.exp(-t)), 1 / (1 + mpmath.exp(t))),
    "probit": lambda t: (mpmath.ncdf(t), mpmath.ncdf(-t)),
    "cloglog": lambda t: (-mpmath.expm1(-mpmath.exp(t)), mpmath.exp(-mpmath.exp(t))),
    "cauchit": lambda t: (0.5 + mpmath.atan(t) / mpmath.pi, 0.5 - mpmath.atan(t) / mpmath.pi),
}
RANGES = {"logit": (-60, 60), "probit": (-12, 12), "cloglog": (-60, 4), "cauchit": (-300, 300)}


@pytest.fixture(scope="module", params=links.LINKS)
def exact(request):
    """Each outcome's log-probability and two derivatives, and the skew, in 70-digit arithmetic."""
    link = request.param
    eta = np.r_[np.linspace(*RANGES[link], 14), np.linspace(-3, 3, 17)]

    def derivatives(t, outcome, order):
        return mpmath.diff(lambda s: mpmath.log(TAILS[link](s)[outcome]), t, order)

    with mpmath.workdps(70):
        values = [[[derivatives(mpmath.mpf(t), o, order) for t in eta] for order in range(3)] for o in (0, 1)]
    return link, eta, np.array(values, dtype=float)


def test_terms_match_high_precision_far_into_both_tails(exact, simd_path):
    link, eta, (event, none) = exact
    ones = np.ones(len(eta))
    for y, (log, first, second) in ((1, event), (0, none)):
        loglik, score, observed, expected, skew = links.terms(link, eta, y * ones, 2 * ones)
        assert_allclose([loglik, score, expected], [2 * log, 2 * first, -2 * event[1] * none[1]], rtol=1e-13)
        assert_allclose(observed, -2 * second, rtol=1e-11)
        assert_allclose(skew, event[2] / event[1] + none[2] / none[1], rtol=1e-11, atol=1e-14)
    assert_allclose(links.probability(link, eta), np.exp(event[0]), rtol=1e-13)
    assert_allclose(links.outcomes(link, eta), [event[1], -none[1], -event[2], -none[2]], rtol=1e-11)


@pytest.mark.parametrize("link", links.LINKS)
def test_huge_predictors_stay_finite(link, simd_path):
    eta = np.array([-1e30, -1e5, -800, 800, 1e5, 1e30])
    assert np.isfinite(links.terms(link, eta, np.full(6, 0.5), np.ones(6))).all()
    assert_allclose(links.probability(link, eta), eta > 0, atol=1e-3)
