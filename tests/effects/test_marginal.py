import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from simulate import draw

import mislogit as ml
from mislogit._core.links import probability

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": rng.uniform(0.1, 3, 400),
        "flag": rng.integers(0, 2, 400),
        "site": rng.choice(list("abc"), 400),
        "dose": rng.choice([1, 2, 5], 400),
        "w": rng.integers(1, 4, 400),
    }
)
FRAME["y"] = draw(rng, FRAME.x - 2 + FRAME.flag)


def mean_at(fit, **values):
    return np.average(fit.predict(FRAME.assign(**values)), weights=FRAME.w)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_columns_against_the_numerical_delta_method(link, store):
    X = FRAME[["x", "flag"]].to_numpy()
    fit = ml.fit(store(X), FRAME.y, link=link)

    def effects(b):
        def mean(x, flag):
            return probability(link, b[0] + b[1] * x + b[2] * flag).mean()

        x, flag = X.T
        return np.array([(mean(x + 1e-4, flag) - mean(x - 1e-4, flag)) / 2e-4, mean(x, 1) - mean(x, 0)])

    result, jacobian = ml.marginal_effects(fit), approx_fprime(fit.coef, effects, 1e-6)
    assert result.contrasts == ("slope", "1 - 0")
    assert_allclose(result.effect, effects(fit.coef), 1e-6)
    assert_allclose(result.se, np.sqrt(np.diag(jacobian @ fit.cov @ jacobian.T)), 1e-4)


@pytest.mark.parametrize(
    "terms",
    [
        "x + flag + site + C(dose)",
        "x + I(x**2) + flag * site + C(dose)",
        "np.log(x) * site + x:flag + C(dose, contr.sum)",
        "poly(x, 2) + center(x):flag + flag + site + C(dose)",
    ],
)
def test_formulas_against_predictions(terms):
    fit = ml.fit(f"y ~ {terms}", FRAME, freq_weights="w")
    result = ml.marginal_effects(pickle.loads(pickle.dumps(fit)), ["x", "flag", "site", "dose"])
    expected = [
        (mean_at(fit, x=FRAME.x + 1e-5) - mean_at(fit, x=FRAME.x - 1e-5)) / 2e-5,
        mean_at(fit, flag=1) - mean_at(fit, flag=0),
        *(mean_at(fit, site=level) - mean_at(fit, site="a") for level in "bc"),
        *(mean_at(fit, dose=level) - mean_at(fit, dose=1) for level in (2, 5)),
    ]
    assert_allclose(result.effect, expected, 1e-5)
    assert result.names == ("x", "flag", "site[T.b]", "site[T.c]", "dose[T.2]", "dose[T.5]")


@pytest.mark.parametrize("cluster", [None, np.arange(400) % 20])
def test_the_same_model_written_differently(cluster):
    first, second = (
        ml.marginal_effects(ml.fit(f"y ~ {terms}", frame, cluster=cluster)).to_frame()
        for terms, frame in [
            ("x + I(x**2) + I(x**3) + site", FRAME),
            ("bs(x, df=3) + C(site, contr.helmert)", pl.from_pandas(FRAME)),
        ]
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-4)


def test_plain_and_formula_paths_agree_after_dropping_rows():
    frame = FRAME.assign(x=FRAME.x.mask(FRAME.index < 5), z=FRAME.x - 0.3)
    plain = ml.fit("y ~ x + flag", frame, missing="drop")
    rebuilt = ml.fit("y ~ I(2 * x) + flag", frame, missing="drop")
    assert_allclose(ml.marginal_effects(plain).pvalues, ml.marginal_effects(rebuilt).pvalues, 1e-6)
    logged = ml.fit("y ~ np.log(z)", frame, missing="drop")
    kept = ml.fit("y ~ np.log(z)", frame[frame.z > 0])
    assert_allclose(ml.marginal_effects(logged).effect, ml.marginal_effects(kept).effect)


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ("x + I(x > 1)", "step function"),
        ("x + np.floor(x)", "step function"),
        ("I(dose * (dose > 2))", "step function|not smooth"),
        ("I(x - x.mean())", "depends on other rows"),
        ("x + I(2 * x)", "collinear"),
    ],
)
def test_refusals(terms, reason):
    fit = ml.fit(f"y ~ flag + {terms}", FRAME, collinear="drop")
    with pytest.raises(ml.InputError, match=reason):
        ml.marginal_effects(fit)
    assert ml.marginal_effects(fit, "flag").names == ("flag",)


def test_changed_data_are_noticed():
    data = {"x": FRAME.x.to_numpy().copy(), "y": FRAME.y.to_numpy()}
    fit = ml.fit("y ~ x + I(x**2)", data)
    data["x"] += 1
    with pytest.raises(ml.InputError, match="changed"):
        ml.marginal_effects(fit)


@pytest.mark.parametrize("formula", ["y ~ flag + x", "y ~ flag * x"])
def test_a_row_without_weight_does_not_turn_a_flag_into_a_quantity(formula):
    rng = np.random.default_rng(0)
    data = {"flag": np.r_[9, rng.integers(0, 2, 99)], "x": rng.normal(size=100), "y": rng.integers(0, 2, 100)}
    weighted = ml.marginal_effects(ml.fit(formula, data, freq_weights=np.arange(100) > 0))
    without = ml.marginal_effects(ml.fit(formula, {name: values[1:] for name, values in data.items()}))
    assert weighted.contrasts == without.contrasts == ("1 - 0", "slope")
    assert_allclose([weighted.effect, weighted.se], [without.effect, without.se], rtol=1e-6)
