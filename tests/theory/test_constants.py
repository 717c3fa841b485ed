import pickle

import numpy as np
import pytest
from baselines import highdim as baseline
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mislogit as ml
from mislogit._core.proportional import Equations
from mislogit._core.quadrature import normal_nodes
from mislogit.theory.constants import information
from mislogit.theory.signal import from_covariance, from_spread


def root_of(limit):
    return limit.alpha, limit.sigma, limit.lam, limit.fitted_intercept, limit.gamma, limit.intercept


@pytest.mark.parametrize(
    ("setting", "shrinkage", "expected"),
    [
        ((0.3,), 1, (1.51970619815, 2.01102504064 / 0.3**0.5, 2.66861301574)),
        ((0.49,), 1, (6.21358061771, 14.032692231 / 0.7, 33.4827736548)),
        ((0.2, 5**0.5), 1, (1.49935012279, 4.74355315779, 3.02692615996)),
        ((0.2, 5**0.5, 2.5), 1, (2.30377477716, 9.98547715353, 8.94847186627)),
        ((0.1, 0, -2), 1, (1.16940089338, 3.85337532075, 1.27260590573)),
        ((0.1, 1, -1, "probit"), 1, (1.17381762572, 2.04179440284, 0.353273211094)),
        ((0.8, 5**0.5), 1 / 1.8, (0.368367816588, 2.26351482978, 22.9472970352)),
        ((0.2, 5, 1), 0.88, (0.556552629789, 2.52970029797, 2.60791955586)),
    ],
)
def test_known_constants(setting, shrinkage, expected, simd_path):
    assert_allclose(root_of(ml.highdim_constants(*setting, shrinkage=shrinkage))[:3], expected, rtol=1e-7)


@settings(max_examples=15)
@given(
    st.floats(0.05, 0.8),
    st.floats(0.2, 3),
    st.floats(-2, 2),
    st.sampled_from([("logit", 1), ("probit", 1), ("logit", 0.7)]),
)
def test_roots_solve_the_plain_equations(share, gamma, intercept, kind):
    link, shrinkage = kind
    kappa = share * ml.existence_boundary(gamma, intercept, link)
    limit = ml.highdim_constants(kappa, gamma, intercept, link, shrinkage=shrinkage)
    assert np.abs(baseline.residuals(*root_of(limit), kappa, link, shrinkage, 121)).max() < 1e-6


@pytest.mark.parametrize(("gamma", "intercept"), [(0, 0), (0.3, -6), (10, 3), (100, 0)])
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_from_the_classical_limit_to_the_boundary(gamma, intercept, link):
    edge = ml.existence_boundary(gamma, intercept, link)
    limits = [ml.highdim_constants(share * edge, gamma, intercept, link) for share in (1e-6, 0.5, 0.9)]
    assert_allclose(limits[0].sigma ** -2, information(link, gamma, intercept)[0], rtol=1e-4)
    assert 1 < limits[0].lrt_scale < 1.0001 < limits[1].lrt_scale < limits[2].lrt_scale
    with pytest.raises(ml.InputError, match="past the existence boundary"):
        ml.highdim_constants(edge, gamma, intercept, link)


@pytest.mark.parametrize(("gamma", "intercept"), [(0, 0), (0, 3), (1, -3), (5, 1), (10, 0)])
def test_boundary(gamma, intercept):
    assert_allclose(ml.existence_boundary(gamma, intercept), baseline.boundary(gamma, intercept), rtol=1e-7)


@given(st.floats(-300, 300), st.sampled_from([0, 0.1, 1]), st.floats(1e-3, 300))
def test_prox(s, y, lam):
    assert_allclose(Equations("logit", 0.1, False).prox(s, y, lam), baseline.prox(s, y, lam), atol=1e-10)


def test_normal_rule():
    nodes, weights = normal_nodes(4.0)
    assert_allclose([weights.sum(), weights @ nodes**4, weights @ np.cos(3 * nodes)], [1, 3, np.exp(-4.5)])


@settings(max_examples=25)
@given(st.floats(0.05, 0.9), st.floats(0.3, 6), st.floats(-3, 3), st.sampled_from(["logit", "probit"]))
def test_the_spread_gives_back_the_signal(share, gamma, intercept, link):
    limit = ml.highdim_constants(
        share * ml.existence_boundary(gamma, intercept, link), gamma, intercept, link
    )
    found = from_spread(link, limit.kappa, limit.eta, limit.fitted_intercept)
    assert_allclose(root_of(found), root_of(limit), rtol=1e-3, atol=1e-5)


def test_sloe_agrees_with_its_authors_and_stops_at_no_signal():
    assert_allclose(from_spread("logit", 0.1, 8.881028475794636**0.5, None).alpha, 1.17393786, rtol=1e-5)
    assert from_spread("logit", 0.2, 1.0, None) == ml.highdim_constants(0.2)
    assert from_spread("logit", 0.5, 9.0, None) is None


@pytest.mark.parametrize("kappa", [0.1, 0.5, 0.8])
def test_the_covariance_gives_back_the_signal(kappa):
    limit = ml.highdim_constants(kappa, 2, -1, shrinkage=1 / (1 + kappa))
    nodes, weights = normal_nodes(4.0)
    chance = 1 / (1 + np.exp(1 - 2 * nodes))
    covariance = weights @ (chance * limit.alpha * 2 * nodes)
    found = from_covariance("logit", kappa, limit.shrinkage, covariance, weights @ chance)
    assert_allclose(root_of(found), root_of(limit), rtol=1e-4)
    assert [from_covariance("logit", kappa, limit.shrinkage, c, 0.3).gamma for c in (-0.1, 5)] == [0, 10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kappa": 0}, "kappa must be"),
        ({"kappa": np.nan}, "kappa must be"),
        ({"kappa": "0.1"}, "kappa must be"),
        ({"gamma": -1}, "gamma must be"),
        ({"gamma": np.inf}, "gamma must be"),
        ({"intercept": True}, "intercept must be"),
        ({"intercept": 1e3}, "intercept must be"),
        ({"link": "cloglog"}, "link must be"),
        ({"shrinkage": 1.5}, "shrinkage must be"),
        ({"shrinkage": 0.5, "link": "probit"}, "logit link"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ml.InputError, match=message):
        ml.highdim_constants(**{"kappa": 0.1} | options)


def test_result_prints_and_pickles():
    limit = ml.highdim_constants(0.3)
    assert pickle.loads(pickle.dumps(limit)) == limit
    assert "lrt_scale=1.515" in repr(limit)
    assert "maximum likelihood" in str(limit.summary())
