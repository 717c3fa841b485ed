import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, ndtr, ndtri

import mislogit as ml
from mislogit import responses as r

S = np.linspace(-4, 4, 161)
WAVE = np.cos(4 * np.pi * S)
FORMULAS = [
    (r.logistic, expit(S)),
    (r.probit, ndtr(S)),
    (r.q1, ndtr(S)),
    (r.cloglog, 1 - np.exp(-np.exp(S))),
    (r.cauchy, 0.5 + np.arctan(S) / np.pi),
    (r.q2, np.clip(ndtr(S), 0.1, 0.8)),
    (r.q3, np.clip(ndtr(S), 0.2, 0.7)),
    (r.q4, np.where(abs(S) > 1, ndtr(S), 0.5 + 0.5 * WAVE * ndtr(S))),
    (r.q4_continuous, np.where(abs(S) > 1, ndtr(S), (0.5 + 0.5 * WAVE) * ndtr(S))),
    (r.q5, 0.5 + np.arctan(S) / np.pi),
    (r.q6, 0.5 + np.arctan(S / 2) / np.pi),
    (r.clipped(r.logistic, high=0.9), np.minimum(expit(S), 0.9)),
    (r.mislabelled(ndtr, 0.1, 0.3), 0.7 * ndtr(S) + 0.1 * ndtr(-S)),
]


@pytest.mark.parametrize(("response", "values"), FORMULAS, ids=lambda item: getattr(item, "name", ""))
def test_formula(response, values):
    assert_allclose(pickle.loads(pickle.dumps(response))(S), values, atol=1e-14)
    assert np.all(np.abs(response([-1e300, 1e300]) - 0.5) <= 0.5)
    if response.inverse:
        assert response(response.inverse(0.3)) == pytest.approx(0.3)


def test_clipping_declares_its_kinks():
    assert_allclose(r.q2.breaks + r.q3.breaks, ndtri([0.1, 0.8, 0.2, 0.7]), rtol=1e-15)
    assert_allclose(r.mislabelled(r.clipped(r.probit, 0.1, 0.8), 0.1).breaks, r.q2.breaks)


@pytest.mark.parametrize(
    "call", [lambda: r.clipped(r.q1, 0.8, 0.1), lambda: r.mislabelled(r.q1, 10), lambda: r.clipped(0.1, 0.9)]
)
def test_bad_arguments(call):
    with pytest.raises(ml.InputError):
        call()
