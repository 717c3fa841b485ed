"""Missing codes, and which column plays which part."""

import numpy as np
import pandas as pd
import pytest

import mislogit as ml


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.binomial(2, 0.4, (200, 3)), columns=["a", "b", "lead"])
    return frame.assign(age=rng.normal(size=200), y=rng.integers(0, 2, 200))


def test_a_lead_variant_with_the_missing_code_is_not_read_as_values(frame):
    frame.loc[:9, "lead"] = -9
    for model in (["y ~ age + lead"], ["y", ["age", "lead"]]):
        with pytest.raises(ml.InputError, match="'lead' holds the missing_code -9"):
            ml.scan(frame, *model, missing_code=-9)
    assert ml.scan(frame, "y ~ age", missing_code=-9).n_obs.tolist() == [200, 200, 190]


@pytest.mark.parametrize(("dtype", "code", "stored"), [("u1", -9, 247), ("i1", 255, -1)])
def test_a_code_that_the_type_cannot_hold_is_refused(frame, dtype, code, stored):
    with pytest.raises(ml.InputError, match=f"made it {stored};"):
        ml.scan(frame[["a", "b"]].to_numpy(dtype), frame.y, missing_code=code)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [-1, -9, -127])
def test_a_forgotten_code_is_pointed_out(frame, code):
    frame.loc[:9, "b"] = code
    for candidates in (frame[["a", "b"]], frame[["a", "b"]].to_numpy("i1")):
        with pytest.warns(ml.MislogitWarning, match=f"missing_code={code},"):
            ml.scan(candidates, frame.y)
        assert ml.scan(candidates, frame.y, missing_code=np.nan).n_obs.tolist() == [200, 200]
    assert ml.scan(frame.a - 1, frame.y).status.tolist() == ["ok"]


def test_named_covariates_are_not_ignored_beside_a_formula(frame):
    with pytest.raises(ml.InputError, match="formula gives the covariates"):
        ml.scan(frame, "y ~ age", ["lead"])


def test_other_ways_to_give_the_covariates(frame):
    expected = ml.scan(frame, "y ~ lead + age").coef
    for covariates in (frame.columns[2:4], frame[["lead", "age"]], frame[["lead", "age"]].to_numpy()):
        np.testing.assert_allclose(ml.scan(frame, "y", covariates).coef[:2], expected)


@pytest.mark.parametrize("option", ["offset", "freq_weights"])
def test_a_shuffled_option_is_refused(frame, option):
    with pytest.raises(ml.InputError, match=f"index of {option}"):
        ml.scan(frame[["a", "b"]], frame.y.to_numpy(), **{option: frame.lead[::-1]})


def test_a_stack_drops_the_rows_without_an_offset():
    rng = np.random.default_rng(1)
    stack, Y, offset = rng.normal(size=(3, 60, 2)), rng.integers(0, 2, (3, 60)), rng.normal(size=60)
    offset[4] = stack[1, 9, 0] = np.nan
    fits = ml.fit_many(stack, Y, offset=offset, missing="drop")
    for X, y, coef in zip(stack, Y, fits.coef, strict=True):
        np.testing.assert_allclose(coef, ml.fit(X, y, offset=offset, missing="drop").coef, atol=1e-6)
