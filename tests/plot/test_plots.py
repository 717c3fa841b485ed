import io
import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy.special import expit

import mislogit as ml
from mislogit import plot

ODD = "_a $x^$ <b> \\q 5% $"


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 2))
    return pd.DataFrame(X, columns=[ODD, "b"]), X @ [1.5, -1] + rng.logistic(size=300) > 0.3


def drawn(ax, start):
    """The points of the line whose label starts so."""
    (line,) = [line for line in ax.lines if line.get_label().startswith(start)]
    return line.get_xydata().T


def marked(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker]).T


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_forest_draws_the_odds_ratios(ax, data):
    fit = ml.fit(*data)
    assert plot.forest(fit, ["b", ODD], level=0.9, ax=ax) is ax
    expected = fit.odds_ratios(0.9)[[2, 1]]
    assert_allclose(marked(ax, "s"), [expected[:, 0], [0, 1]])
    assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], expected[:, 1:])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", ODD]
    assert ax.get_xscale() == "log"
    corrected = ml.highdim_correct(fit)
    assert_allclose(
        marked(plot.forest(corrected, ax=Figure().subplots()), "s")[0], np.exp(corrected.coef[1:])
    )


def test_forest_names_each_dummys_reference(ax, data):
    frame = data[0].assign(y=data[1], site=np.resize(["a", "$b$", "c"], 300), k=np.arange(300) % 2)
    fit = ml.fit("y ~ C(site, Treatment('c')) + C(k) * b", frame)
    plot.forest(fit, ["site", "k", "k:b"], ax=ax)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["site: $b$ vs c", "site: a vs c", "k: 1 vs 0", "k[1]:b"]
    assert_allclose(marked(ax, "s")[0], np.exp(fit.coef[[1, 2, 3, 5]]))


def test_forest_marks_infinite_and_missing_intervals(ax, data):
    cluster = np.arange(300) // 10
    X = data[0].assign(b=data[0]["b"] * 1e-6, own=cluster == 0)
    with pytest.warns(ml.MislogitWarning, match="one particular cluster"):
        plot.forest(ml.fit(X, data[1], cluster=cluster), ax=ax)
    assert_allclose(marked(ax, "<")[:, 0], [ax.get_xlim()[0], 1])
    figures = [label.get_text() for label in ax.child_axes[0].get_yticklabels()]
    assert figures[1] == "0 (0 to 0)"
    assert figures[2].endswith("(no interval)")
    assert ax.get_xlim()[0] > 1e-8


def test_profile_is_the_drop_in_the_likelihood(ax, data):
    (X, y), fit = data, ml.fit(*data)
    plot.profile(fit, "b", ax=ax)
    for value, statistic in drawn(ax, "Profile").T[::7]:
        held = ml.fit(X[[ODD]], y, offset=value * X["b"])
        assert statistic == pytest.approx(held.deviance - fit.deviance, abs=1e-5)
    values, statistics = drawn(ax, "Wald")
    assert_allclose(statistics, ((values - fit.coef[2]) / fit.se[2]) ** 2, atol=1e-12)


@pytest.mark.parametrize("options", [{"method": "firth"}, {"rescale": True}, {"method": "mdypl"}])
def test_profile_marks_the_profile_interval(ax, data, options):
    fit = ml.fit(*data, **options)
    plot.profile(fit, "b", level=0.9, ax=ax)
    assert_allclose(drawn(ax, "90%")[0], fit.conf_int(0.9, "profile")[2], rtol=1e-6)


def test_calibration_finds_a_known_distortion(ax):
    rng = np.random.default_rng(0)
    predicted = rng.uniform(0.05, 0.95, 50_000)
    y = np.where(rng.random(50_000) < predicted**2, "ill", "well")
    stated, observed = drawn(plot.calibration(predicted, y, event="ill", ax=ax), "Local")
    assert_allclose(observed, stated**2, atol=0.02)
    assert np.ptp(stated) > 0.85


def test_calibration_of_a_fit_counts_people_and_offsets(ax):
    dose, events, offset = np.arange(6.0), np.array([2, 9, 11, 30, 28, 37]), np.arange(6) % 2 / 3
    fit = ml.fit(dose, events, trials=40, offset=offset)
    plot.calibration(fit, ax=ax)
    y = (np.arange(40) < events[:, None]).ravel()
    rows = plot.calibration(fit.predict(dose, offset).repeat(40), y, ax=Figure().subplots())
    assert_allclose(drawn(ax, "Local"), drawn(rows, "Local"))
    assert_allclose(*(each.collections[0].get_paths()[0].vertices for each in (ax, rows)))


@pytest.mark.parametrize("sign", [1, -1])
def test_calibration_band_is_narrow_where_many_people_share_one_outcome(sign):
    rng = np.random.default_rng(0)
    for _ in range(10):
        log_odds = 2 * rng.standard_normal(3000)
        y = sign * (3 * log_odds + rng.logistic(size=3000)) > 0
        ax = plot.calibration(expit(sign * log_odds), y, ax=Figure().subplots())
        stated, bound = ax.collections[0].get_paths()[0].vertices.T
        assert bound[stated < 0.1].max() < 0.2
        assert bound[stated > 0.9].min() > 0.8


def test_calibration_of_many_groups_does_not_zigzag(ax):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, 100)
    y = rng.logistic(size=40_000) < (log_odds + rng.normal(0, 0.4, 100)).repeat(400)
    _, observed = drawn(plot.calibration(expit(log_odds).repeat(400), y, ax=ax), "Local")
    assert abs(np.diff(observed)).sum() < 1.3 * np.ptp(observed)


def test_calibration_has_no_band_under_clusters(ax, data):
    assert not plot.calibration(ml.fit(*data, cluster=np.arange(300) // 5), ax=ax).collections


def test_boundaries_lie_where_each_model_crosses_the_threshold(ax, data):
    fit, X = ml.fit(*data), data[0]
    fits = {"fit": fit, "coef": fit.coef, "estimator": ml.sklearn.LogisticRegression().fit(*data)}
    plot.decision_boundaries(*data, fits | {"flat": [9, 0, 0]}, threshold=0.3, ax=ax)
    assert len(ax.collections) == 3
    for contour in ax.collections:
        assert_allclose(fit.predict(contour.get_paths()[0].vertices), 0.3, atol=1e-3)
    assert_allclose(marked(ax, "^").T, X[data[1]])
    assert legend(ax)[-1] == "flat (not in view)"


def test_lasso_path_and_its_criterion(ax):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 30))
    y = 2 * X[:, 4] - 2 * X[:, 9] + rng.logistic(size=200) > 0
    path, selection = ml.lasso_path(X, y), ml.select(X, y)
    plot.lasso_path(path, selection, ax=ax)
    assert_allclose(drawn(ax, "x9"), [path.lambdas, path.coef[:, 10]])
    assert {*legend(ax)} == {"x4", "x9", "28 more", "GIC (right axis)", "Selected: 2"}
    twin = ax.figure.axes[1]
    assert_allclose(drawn(twin, "GIC")[1], selection.criterion)
    assert_allclose(
        marked(twin, "*")[:, 0], [path.lambdas[path.n_nonzero >= 2][0], selection.criterion.min()]
    )
    alone = plot.gic(selection, ax=Figure().subplots())
    assert_allclose(marked(alone, "*")[:, 0], [2, selection.criterion.min()])
    cv = ml.lasso_cv(X, y, folds=3, seed=0)
    assert drawn(plot.lasso_path(cv, ax=Figure().subplots()), "lambda_min")[0, 0] == cv.lambda_min
    with pytest.raises(ml.InputError, match="same columns"):
        plot.lasso_path(path, ml.select(X[:, :10], y), ax=ax)


def test_existence_boundary_places_the_data(ax):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 40))
    fit = ml.fit(X, 2 * X[:, 0] - 1 + rng.logistic(size=400) > 0)
    plot.existence_boundary(fit, ax=ax)
    limit = ml.highdim_correct(fit).constants
    assert_allclose(drawn(ax, "These")[:, 0], [0.1, limit.gamma])
    kappa, gamma = drawn(ax, "Boundary")[:, 20]
    assert kappa == pytest.approx(ml.existence_boundary(gamma, limit.intercept))
    assert drawn(plot.existence_boundary(ax=Figure().subplots()), "Boundary")[0, 0] == pytest.approx(0.5)


def test_qq_thins_a_million_but_keeps_the_least(ax):
    statistics = 1.2 * np.random.default_rng(0).standard_normal(1_000_000) ** 2
    pvalues = scipy.special.erfc(np.sqrt(statistics / 2))
    plot.qq(np.r_[pvalues, np.nan], ax=ax)
    expected, observed = drawn(ax, "1,000,000 tests")
    assert float(legend(ax)[-1].split()[-1]) == pytest.approx(np.median(statistics) / 0.454936, abs=1e-3)
    assert len(observed) <= 2000
    assert_allclose(observed[:1000], -np.log10(np.sort(pvalues)[:1000]))
    assert observed[-1] == -np.log10(pvalues.max())
    assert expected[0] == pytest.approx(-np.log10(1 - 0.5**1e-6))


def test_qq_shows_pvalues_that_underflow(ax):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 5))
    scan = ml.scan(X, 3 * X[:, 0] + rng.logistic(size=6000) > 0)
    plot.qq(scan, label="scan", ax=ax)
    plot.qq(scan.pvalue, label="array", ax=ax)
    assert drawn(ax, "scan")[1, 0] == -scan.log10p[0] > 400
    assert drawn(ax, "array").shape == (2, 4)
    assert drawn(ax, "p = 0")[1, 0] < -scan.log10p[0] < ax.get_ylim()[1]


def test_projection_of_one_predictor_and_of_an_omitted_one(ax):
    law, probit = ml.Gaussian(1), ml.responses.probit
    plot.projection(probit, [0.5, -1], law, ax=ax)
    x, truth = drawn(ax, "Truth")
    coef = ml.project(probit, [0.5, -1], law).coef
    assert_allclose(truth, scipy.special.ndtr(0.5 - x))
    assert_allclose(drawn(ax, "Projection")[1], expit(coef[0] + coef[1] * x))
    for keep, label in ((None, "Truth"), ([1], "Truth, row by row")):
        both = plot.projection(probit, [0, 1, 1], ml.Gaussian(np.eye(2)), keep, ax=Figure().subplots())
        log_odds, truth = drawn(both, "Truth")
        assert legend(both)[0] == label
        assert (np.diff(truth) >= 0).all() == (keep is None)
        assert_allclose(drawn(both, "Projection")[1], expit(log_odds))
        assert truth.mean() == pytest.approx(expit(log_odds).mean(), abs=0.02)


WITH_TEXT = {
    "forest": lambda X, y, ax: plot.forest(ml.fit(X, y), ax=ax),
    "profile": lambda X, y, ax: plot.profile(ml.fit(X, y), ODD, ax=ax),
    "calibration": lambda X, y, ax: plot.calibration(expit(X[ODD]), pd.Series(y, name=ODD), ax=ax),
    "boundaries": lambda X, y, ax: plot.decision_boundaries(X, y, {ODD: [0, 1, 1]}, ax=ax),
    "path": lambda X, y, ax: plot.lasso_path(ml.lasso_path(X, y), ml.select(X, y), ax=ax),
    "qq": lambda X, y, ax: plot.qq([0.1, 0.5], ax=plot.qq([0.2, 0.6], label=ODD, ax=ax)),
    "projection": lambda X, y, ax: plot.projection(ml.responses.probit, [0, 1], X[[ODD]], ax=ax),
}


@pytest.mark.parametrize("usetex", [False, True])
@pytest.mark.parametrize("name", WITH_TEXT)
def test_users_text_stays_text(data, name, usetex):
    with matplotlib.rc_context({"text.usetex": usetex}):
        ax = WITH_TEXT[name](*data, Figure().subplots())
        texts = [text for text in ax.findobj(Text) if ODD in text.get_text() or "%" in text.get_text()]
    assert any(ODD in text.get_text() for text in texts)
    assert all(text.get_text().isascii() for text in texts)
    assert not any(text.get_usetex() or text.get_parse_math() for text in texts)
    if not usetex:
        ax.figure.savefig(io.BytesIO(), dpi=20)  # as mathtext, the name would not parse


def test_only_a_call_without_axes_opens_a_figure(ax, data):
    fit, figures = ml.fit(*data), pyplot.get_fignums()
    settings = {key: value for key, value in matplotlib.rcParams.items() if key != "backend"}
    plot.forest(fit, ax=ax)
    assert pyplot.get_fignums() == figures
    new = plot.forest(fit).figure
    assert pyplot.get_fignums() == [*figures, new.number]
    pyplot.close(new)
    assert settings.items() <= matplotlib.rcParams.items()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: plot.forest(X), "result of mislogit.fit"),
        (lambda X, y: plot.forest(ml.fit(X, y), "c"), "no term 'c'"),
        (lambda X, y: plot.forest(ml.fit(X, y, link="probit")), "not log odds"),
        (lambda X, y: plot.forest(ml.fit(X, y), ax=[1]), "one matplotlib Axes"),
        (lambda X, y: plot.profile(ml.fit(X, y), [ODD, "b"]), "one coefficient"),
        (
            lambda X, y: plot.profile(ml.fit(X, y, cluster=np.arange(300) // 5), "b"),
            "not valid with clusters",
        ),
        (lambda X, y: plot.calibration(X["b"], y), "from 0 to 1"),
        (lambda X, y: plot.calibration(np.full(300, 0.5), y), "same predicted"),
        (lambda X, y: plot.calibration(ml.fit(X, y), y), "its own response"),
        (lambda X, y: plot.decision_boundaries(X[["b"]], y, [0, 1, 1]), "two numeric"),
        (lambda X, y: plot.decision_boundaries(X, y, [1, 1]), "two slopes"),
        (lambda X, y: plot.existence_boundary(ml.fit(X, y, link="cloglog")), "link must be"),
        (lambda X, y: plot.gic(ml.fit(X, y)), "mislogit.select"),
        (lambda X, y: plot.qq([-3, -1]), "log10=True"),
        (lambda X, y: plot.qq([3, 1], log10=True), "never positive"),
        (lambda X, y: plot.qq([np.nan]), "no p-values"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(data, call, message):
    figures = pyplot.get_fignums()
    with pytest.raises(ml.InputError, match=message):
        call(*data)
    assert pyplot.get_fignums() == figures


def test_the_gallery_labels_every_panel():
    for draw in runpy.run_path(Path(__file__).parents[2] / "examples" / "gallery.py")["PANELS"]:
        draw(ax := Figure().subplots(), np.random.default_rng(1))
        assert ax.get_xlabel()
        assert ax.get_ylabel() or draw.__name__ == "forest"
