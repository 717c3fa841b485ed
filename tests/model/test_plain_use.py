"""What a first analysis tries: a factor by its column's name, odds ratios in a frame, dates as text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mislogit as ml


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {"y": rng.random(200) < 0.4, "x": rng.standard_normal(200), "k": rng.integers(3, size=200)}
    return pd.DataFrame(columns | {"day": pd.date_range("2020-01-01", periods=200)})


def test_a_factor_answers_to_its_column(frame):
    fit = ml.fit("y ~ C(k, Treatment(1)) * x", frame)
    for plain, full in (("k", "C(k, Treatment(1))"), ("k:x", "C(k, Treatment(1)):x")):
        assert fit.wald_test(plain).pvalue == fit.wald_test(full).pvalue
        assert fit.lr_test(plain).pvalue == fit.lr_test(full).pvalue


def test_an_exact_name_wins(frame):
    fit = ml.fit("y ~ k + C(k)", frame, collinear="drop")
    assert fit.wald_test(["k"]).pvalue == pytest.approx(fit.pvalues[1])


def test_the_frame_bounds_the_odds_ratio(frame):
    fit = ml.fit("y ~ x", frame)
    assert_allclose(fit.to_frame(0.9)[["odds_ratio", "or_lower", "or_upper"]], fit.odds_ratios(0.9))
    for options in ({"cov": None}, {"link": "probit"}):
        assert "or_lower" not in ml.fit("y ~ x", frame, **options).to_frame()


def test_new_dates_left_as_text_are_named(frame):
    with pytest.raises(ml.InputError, match="to_datetime"):
        ml.fit("y ~ I(day / 365.25)", frame).predict({"day": ["2020-06-01"]})
