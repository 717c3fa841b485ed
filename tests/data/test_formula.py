import pickle

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mislogit import InputError
from mislogit.data import as_problem
from mislogit.data.formula import _parse, _parse_with_formulaic


def make(n=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.integers(0, 2, n),
            "a": rng.normal(size=n),
            "b": rng.uniform(1, 2, n),
            "k": rng.integers(1, 4, n),
            "g": rng.choice(["u", "w", "v"], n),
            "h": pd.Categorical(rng.choice(["lo", "hi"], n), ["lo", "hi"]),
            "odd name": rng.uniform(1, 2, n),
        }
    )


DATA = make()


def squared(x):
    return x * x


def assert_as_formulaic(right, data=DATA):
    # Early releases of formulaic 1.2 take pandas 3's text type for numbers.
    plain = data.astype({name: object for name in data if isinstance(data[name].dtype, pd.StringDtype)})
    expected = formulaic.model_matrix(right, plain, context={"squared": squared})
    problem = as_problem("y ~ " + right, data)
    assert problem.intercept == ("Intercept" in expected.columns)
    expected = expected.drop(columns="Intercept", errors="ignore")
    assert problem.encoding.names == tuple(expected.columns)
    X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()
    assert_allclose(X, expected.to_numpy(float), atol=1e-12)
    assert_allclose(pickle.loads(pickle.dumps(problem.encoding)).encode(data[5:8]), X[5:8], atol=1e-12)
    return problem


@pytest.mark.parametrize(
    "right",
    [
        *("1", "a", "a + b", "b + a + a", "a + g + h", "C(k) + C(g)", "g + h - 1", "0 + a + C(k) + g", "a:b"),
        *("a * g", "g * h * C(k)", "g:h", "g:h - 1", "a:g", "g / a", "(a + b + g) ** 2", "C(k):g:h + a"),
        *("np.log(b) + I(a ** 2)", "{a + b}", "squared(a)", "center(a) + scale(b)", "poly(a, 3) * g"),
        *("bs(a, df=5):h", "bs(a, df=5, include_intercept=True)", "0 + cr(a, df=3)", "center(np.log(b))"),
        *(
            "C(g, Treatment('v'))",
            "C(g, contr.treatment(base='w')) * a",
            "C(g, contr.sum) * h",
            "C(g, Sum) - 1",
        ),
        *("C(k, contr.poly)", "C(g, contr.helmert):a", "C(g, contr.SAS)", "C(g, levels=['w', 'v', 'u'])"),
        *("`odd name` + np.log(`odd name`)", "Q('odd name')", "C(k > 1)", "C(k // 2)", "I(g == 'u')"),
        *("g.str.upper()", "C(h, Treatment('hi'))", "C(g, [[1], [2], [4]])", "a + C(a > 0)"),
    ],
)
def test_columns_equal_formulaics(right):
    assert_as_formulaic(right)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "g", "h", "C(k)"]), min_size=1, max_size=4),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(["", " - 1"]),
)
def test_any_interactions_equal_formulaics(terms, ending):
    assert_as_formulaic(" + ".join(map(":".join, terms)) + ending)


@pytest.mark.parametrize("text", ["y~a", " y ~ a.b + C(g)+a.b ", "y ~ 0 + a", "y ~ a + é -1", "y ~ C + C(C)"])
def test_sums_parse_as_in_formulaic(text):
    assert _parse(text, ()) == _parse_with_formulaic(text, ())


def test_many_dummies_are_sparse():
    data = make(4000).assign(site=np.arange(4000) % 80)
    X = assert_as_formulaic("a + C(site) * h + poly(b, 2):C(site)", data).X
    assert X.format == "csr"
    assert X.has_canonical_format


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, lambda d: d.to_dict("list")])
def test_backends_agree(convert):
    text, data = "y ~ center(a) * g + C(k) + np.log(b)", DATA.drop(columns="h")
    expected, problem = as_problem(text, data), as_problem(text, convert(data))
    assert problem.encoding.names == expected.encoding.names
    assert_array_equal(problem.X, expected.X)
    assert_array_equal(expected.encoding.encode(convert(data)), expected.X)


def test_sees_the_callers_variables_and_keeps_no_rows():
    power, extra, scale = 3, np.arange(60.0), 2  # noqa: F841
    problem = as_problem("y ~ I(a ** power) + extra + scale(b)", DATA)
    assert_allclose(problem.X[:, :2], np.c_[DATA.a**3, extra])
    with pytest.raises(InputError, match="no column 'extra'"):
        problem.encoding.encode(DATA)


def test_dot_leaves_out_the_response_and_option_columns():
    problem = as_problem("y ~ . - g - h", DATA, freq_weights="k")
    assert problem.encoding.names == ("a", "b", "odd name")


def test_left_side():
    assert_array_equal(as_problem("I(a > 0) ~ b", DATA).y, DATA.a > 0)
    problem = as_problem("h ~ b", DATA, event="lo")
    assert_array_equal(problem.y, DATA.h == "lo")
    assert problem.event == "h = lo"


def test_intercept_false_gives_full_dummies():
    problem = as_problem("y ~ g + h", DATA, intercept=False)
    assert problem.encoding.names == ("g[u]", "g[v]", "g[w]", "h[T.hi]")
    assert problem.encoding.references == {"h": "lo"}


def test_small_integers_do_not_wrap_round():
    data = {"y": [0, 1], "age": np.array([100, 120], np.int8)}
    assert_array_equal(as_problem("y ~ I(age ** 2) + age:I(age)", data).X, [[1e4, 1e4], [14400, 14400]])


def test_transforms_learn_from_the_kept_rows():
    data = DATA.assign(b=DATA.b.where(DATA.g != "u"))
    problem = as_problem("y ~ center(a) + b + g", data, missing="drop")
    assert problem.X[:, 0].mean() == pytest.approx(0)
    assert problem.encoding.names[2:] == ("g[T.w]",)


def test_nan_from_an_expression_is_missing():
    problem = as_problem("y ~ np.log(a)", DATA, missing="drop", offset="b")
    kept = DATA[DATA.a > 0]
    assert_array_equal(problem.kept_rows, kept.index)
    assert_array_equal(np.c_[problem.X, problem.y, problem.offset], np.c_[np.log(kept.a), kept.y, kept.b])


def test_dates_in_expressions():
    when = pd.date_range("2020-01-01 22:00", periods=60, freq="D", tz="Asia/Tokyo")
    X = as_problem("y ~ when.dt.hour + center(when) + I(when > '2020-01-03')", DATA.assign(when=when)).X
    assert_allclose(X, np.c_[np.full(60, 22), np.arange(60) - 29.5, np.arange(60) >= 2], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ A", "no column 'A'.*Did you mean 'a'"),
        ("y ~ np.log(nope)", "no column 'nope'"),
        ("y ~ nope(a)", r"nope\(\)"),
        ("y ~ offset(a)", "offset="),
        ("a + b", "response ~ predictors"),
        ("y ~ a | b", "response ~ predictors"),
        ("y + k ~ a", "one response"),
        ("y ~ (a", "cannot be parsed"),
        ("y ~ I(a +)", "cannot be parsed|not valid"),
        ("y ~ 2:a", "constant"),
        ("y ~ 0", "no columns"),
        ("y ~ a + y", "among the predictors"),
        ("I(a > 0) ~ a", "among the predictors"),
        ("y ~ np.log(a)", r"np.log\(a\).* row 0 and 24 more"),
        ("y ~ np.log(DATA.b)", "outside the data"),
        ("y ~ np.log(k - 1)", "infinite in row"),
        ("y ~ I(a * 1e200):I(b * 1e200)", "infinite in row 0"),
        ("y ~ np.log(g)", "column 'g' holds text"),
        ("y ~ np.mean(a)", "one value for each row"),
        ("y ~ C(g, Treatment('z'))", "'u', 'v', 'w'"),
        ("y ~ C(g, levels=['u', 'v'])", "'w' in row"),
    ],
)
def test_bad_formulas(text, message):
    with pytest.raises(InputError, match=message):
        as_problem(text, DATA)


@pytest.mark.parametrize(
    "term", ["I(a - a.mean())", "I(a / np.max(a))", "I(a > a.median())", "pd.qcut(a, 3)"]
)
def test_terms_that_depend_on_other_rows_fit_but_refuse_new_rows(term):
    encoding = as_problem("y ~ " + term, DATA).encoding
    with pytest.raises(InputError, match="depends on other rows"):
        encoding.encode(DATA[:5])


def test_fixed_bins_replay():
    problem = as_problem("y ~ pd.cut(a, [-9, 0, 1, 9]) + np.where(a > 0, b, 0)", DATA)
    assert_array_equal(problem.encoding.encode(DATA[:1]), problem.X[:1])


def test_unseen_level_of_an_expression():
    encoding = as_problem("y ~ C(k // 2)", DATA).encoding
    with pytest.raises(InputError, match="level 4 in row 1"):
        encoding.encode({"k": [1, 9]})


def test_too_many_columns_are_refused():
    data = {"y": np.arange(1000) % 2, "i": np.arange(1000), "j": np.arange(1000)}
    with pytest.raises(InputError, match="1,000,000 columns, past the limit"):
        as_problem("y ~ C(i):C(j)", data)


def test_flags_add_up_and_combine():
    data = {"y": [0, 1], "d": [True, False], "e": [True, True]}
    assert_array_equal(as_problem("y ~ I(d + e) + I(~d & e)", data).X, [[2, 0], [1, 1]])


def test_dotted_names_in_expressions():
    problem = as_problem("y ~ np.log2(a.b)", {"y": [0, 1], "a.b": [2, 8]})
    assert (problem.encoding.names, problem.X.tolist()) == (("np.log2(a.b)",), [[1], [3]])


def test_new_text_compares_in_the_declared_order():
    encoding = as_problem("y ~ I(h > 'lo')", DATA).encoding
    assert_array_equal(encoding.encode({"h": ["lo", "hi"]}), [[0], [1]])


CURVE = pd.DataFrame({"x": np.linspace(1, 5, 40), "z": np.arange(40) % 3, "y": np.arange(40) % 2})


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("y ~ x + x^2", "I(x**2)"),
        ("y ~ x + z:x ** 3", "I(x**3)"),
        ("y ~ np.log(x)**2", "I(np.log(x)**2)"),
        ("y ~ I(x^2)", "with **"),
        ("y ~ factor(z)", "C(...)"),
        ("cbind(y, z) ~ x", "trials="),
    ],
)
def test_a_misread_formula_says_what_to_write(formula, advice):
    with pytest.raises(InputError) as refusal:
        as_problem(formula, CURVE)
    assert advice in str(refusal.value)


@pytest.mark.parametrize("formula", ["y ~ (x + z)^2", "y ~ .^2"])
def test_powers_of_sums_cross_terms(formula):
    assert as_problem(formula, CURVE).encoding.names == ("x", "z", "x:z")


@pytest.mark.parametrize("term", ["cr(x, df=4)", "cc(x, df=4)", "cr(x, df=4, constraints='center')"])
def test_cubic_splines_are_not_collinear_with_the_intercept(term):
    problem = as_problem(f"y ~ {term}", CURVE)
    ours, theirs = np.c_[np.ones(40), problem.X], formulaic.model_matrix(term, CURVE).to_numpy()
    assert np.linalg.matrix_rank(ours) == ours.shape[1] == np.linalg.matrix_rank(np.c_[ours, theirs])
    assert_allclose(problem.encoding.encode(CURVE.head(3)), problem.X[:3])


@pytest.mark.parametrize("term", ["I(exp - exp.mean())", "I(exp - exp[0])"])
def test_hidden_dependence_on_other_rows_is_found(term):
    data = CURVE.rename(columns={"x": "exp"})
    with pytest.raises(InputError, match="depends on other rows"):
        as_problem(f"y ~ {term}", data).encoding.encode(data.tail(3))


@pytest.mark.parametrize("term", ["bs(x, knots=[2, 3])", "C(z, levels=[2, 1, 0])", "cr(x, knots=[2, 3])"])
def test_a_list_in_a_term_is_no_such_dependence(term):
    problem = as_problem(f"y ~ {term}", CURVE)
    assert_allclose(problem.encoding.encode(CURVE.tail(3)), problem.X[-3:])
