"""Every public call that takes arrays, on small data, for the stress checks and tests/test_odd_input.py.

The parameters of a call name the arrays of `ARRAYS` that it takes.
"""

import inspect
from contextlib import suppress
from functools import cache

import numpy as np

import mislogit as ml
from mislogit.responses import probit

ROWS = 80


def _arrays():
    rng = np.random.default_rng(5)
    X = rng.standard_normal((ROWS, 3)).round(3)
    y = (rng.random(ROWS) < 1 / (1 + np.exp(-1.5 * X[:, 0]))).astype(float)
    return {
        "X": X,
        "x": X[:, :1].copy(),
        "pair": X[:, :2].copy(),
        "shares": rng.uniform(0.05, 0.95, (ROWS, 2)),
        "covariates": rng.standard_normal((ROWS, 2)),
        "stack": rng.standard_normal((3, ROWS, 2)),
        "y": y,
        "Y": rng.integers(0, 2, (ROWS, 3)),
        "real": (X[:, 0] + rng.standard_normal(ROWS)).round(3),
        "freq": rng.integers(1, 4, ROWS).astype(float),
        "sampling": rng.uniform(0.5, 2, ROWS),
        "trials": rng.integers(1, 4, ROWS),
        "offset": rng.normal(0, 0.3, ROWS),
        "labels": np.arange(ROWS) % 20,
        "folds": np.arange(ROWS) % 3,
        "probs": np.full(ROWS, 1 / ROWS),
        "chances": rng.uniform(0.05, 0.95, ROWS),
        "factors": np.array([1, 0.5, 2]),
        "lambdas": np.array([0.1, 0.05, 0.02]),
        "keep": np.array([0, 2]),
        "coef": np.array([0.1, 1, -0.5]),
        "contrasts": np.array([[0.0, 1, -1, 0], [0, 0, 1, 1]]),
        "value": np.array([0.5, 0.1]),
        "widths": np.array([1.5, 2]),
        "cov": np.array([[1, 0.3], [0.3, 2]]),
        "mean": np.array([0.2, -0.1]),
        "means": np.array([[1.5, 1], [1, 2]]),
        "mix": np.array([0.25, 0.75]),
        "breaks": np.array([-1.0, 1]),
    }


ARRAYS = _arrays()
MATRICES = ("X", "x", "pair", "shares", "covariates", "Y")  # which may also be sparse
SHORT_PATH = {"n_lambdas": 5, "min_ratio": 0.1}


def arguments(call):
    return {name: ARRAYS[name].copy() for name in inspect.signature(call).parameters}


def figures(result):
    """All the numbers that a result shows, the lazy ones included, as one vector."""
    if hasattr(result, "toarray"):
        result = result.toarray()
    if isinstance(result, (np.ndarray, np.number, float, int)):
        return np.ravel(result).astype(float) if np.asarray(result).dtype.kind in "fiub" else np.zeros(0)
    if isinstance(result, (tuple, list)):
        return np.concatenate([np.zeros(0), *map(figures, result)])
    if not type(result).__module__.startswith("mislogit"):
        return np.zeros(0)
    shown = []
    for name in dir(result):
        if name[0] != "_" and name != "n_iter":  # the solver's path may depend on the layout
            with suppress(ml.InputError):  # such as the AIC of a survey
                shown.append(getattr(result, name))
    return figures(shown)


@cache
def made(name):
    """A result whose methods are to be called."""
    return CALLS[name](**arguments(CALLS[name]))


def _sklearn(name, *data, **options):
    return getattr(ml.sklearn, name)().fit(*data, **options)


def _drawn(plot, *data):
    from matplotlib.figure import Figure

    return [line.get_xydata() for line in plot(*data, ax=Figure().subplots()).lines]


def _tested(fit):
    return fit, fit.conf_int(method="profile"), fit.lr_test("x1"), fit.odds_ratios(), fit.without_data()


CALLS = {
    "fit": lambda X, y: ml.fit(X, y),
    "fit, counts": lambda X, y, freq, trials, offset: ml.fit(
        X, y, freq_weights=freq, trials=trials, offset=offset
    ),
    "fit, survey": lambda X, y, sampling, labels: ml.fit(X, y, sampling_weights=sampling, cluster=labels),
    "fit, Firth": lambda X, y: ml.fit(X, y, method="firth"),
    "fit, FLAC": lambda X, y: ml.fit(X, y, method="flac").coef,
    "fit, mDYPL": lambda X, y: ml.fit(X, y, method="mdypl").coef,
    "fit, dropping": lambda X, y: ml.fit(X, y, missing="drop", collinear="drop").coef,
    "Fit tests": lambda X, y: _tested(ml.fit(X, y)),
    "Fit.predict": lambda X, offset: made("fit, counts").predict(X, offset),
    "Fit.predict_interval": lambda X, offset: made("fit, counts").predict_interval(X, offset),
    "Fit.wald_test": lambda contrasts, value: made("fit").wald_test(contrasts, value),
    "detect_separation": lambda X, y, freq, trials, sampling: ml.detect_separation(
        X, y, freq_weights=freq, trials=trials, sampling_weights=sampling
    ),
    "marginal_effects": lambda X, y: ml.marginal_effects(ml.fit(X, y)),
    "influence": lambda X, y: ml.influence(ml.fit(X, y)),
    "highdim_correct": lambda X, y: ml.highdim_correct(ml.fit(X, y)),
    "bootstrap": lambda X, y, labels: ml.bootstrap(ml.fit(X, y, cluster=labels), 10, seed=0),
    "posterior_mean": lambda X, y: ml.posterior_mean(ml.fit(X, y), n_draws=500, seed=0),
    "specification_test": lambda X, y: ml.specification_test(ml.fit(X, y), n_resamples=19, seed=0),
    "diagnose": lambda x, y: ml.diagnose(ml.fit(x, y)),
    "scan": lambda X, y, covariates, freq, trials, offset: ml.scan(
        X, y, covariates, freq_weights=freq, trials=trials, offset=offset
    ),
    "scan, score": lambda X, y: ml.scan(X, y, method="score"),
    "fit_many": lambda X, Y, freq, offset: ml.fit_many(X, Y, freq_weights=freq, offset=offset),
    "fit_many, stack": lambda stack, Y: ml.fit_many(stack, Y),
    "lasso_path": lambda X, y, freq, sampling, trials, offset, factors, lambdas: ml.lasso_path(
        X, y, freq_weights=freq, sampling_weights=sampling, trials=trials, offset=offset,
        penalty_factor=factors, lambdas=lambdas,
    ),
    "LassoPath.predict": lambda X, offset: made("lasso_path").predict(X, offset),
    "lasso_cv": lambda X, y, folds: ml.lasso_cv(X, y, folds=folds, **SHORT_PATH),
    "lasso_cv, groups": lambda X, y, labels: ml.lasso_cv(X, y, folds=2, groups=labels, seed=0, **SHORT_PATH),
    "LassoCV.predict": lambda X: made("lasso_cv").predict(X),
    "select": lambda X, y, freq, trials, offset, keep: ml.select(
        X, y, freq_weights=freq, trials=trials, offset=offset, keep=keep
    ),
    "Selection.predict": lambda X, offset: made("select").predict(X, offset),
    "split_pvalues": lambda X, y, freq, sampling, offset: ml.split_pvalues(
        X, y, n_splits=2, seed=0, freq_weights=freq, sampling_weights=sampling, offset=offset
    ),
    "regression_depth": lambda pair, real, coef: ml.regression_depth(pair, real, coef),
    "deepest_regression": lambda x, real: ml.deepest_regression(x, real),
    "DeepestRegression.predict": lambda x: made("deepest_regression").predict(x),
    "count_overlap": lambda pair, y: ml.count_overlap(pair, y),
    "deepest_logistic": lambda x, y: ml.deepest_logistic(x, y),
    "DeepestLogistic.predict": lambda x: made("deepest_logistic").predict(x),
    "local_fit": lambda pair, y, covariates, widths, freq, trials: ml.local_fit(
        pair, y, covariates, widths, freq_weights=freq, trials=trials
    ),
    "LocalFit.predict": lambda pair: made("local_fit").predict(pair),
    "LocalFit.predict_interval": lambda pair: made("local_fit").predict_interval(pair),
    "density_ratio_fit": lambda pair, y, covariates, means, freq, trials: ml.density_ratio_fit(
        pair, y, covariates, means, freq_weights=freq, trials=trials
    ),
    "DensityRatioFit.predict": lambda pair: made("density_ratio_fit").predict(pair),
    "groupwise_fit": lambda X, y, freq, sampling, trials: ml.groupwise_fit(
        X, y, "quadratic", freq_weights=freq, sampling_weights=sampling, trials=trials
    ),
    "groupwise_fit, Beta": lambda shares, y: ml.groupwise_fit(shares, y, "beta"),
    "GroupwiseFit.predict": lambda X: made("groupwise_fit").predict(X),
    "linear_direction": lambda X, y, freq, sampling, trials: ml.linear_direction(
        X, y, freq_weights=freq, sampling_weights=sampling, trials=trials
    ),
    "project": lambda coef, pair: ml.project(probit, coef, pair),
    "project, breaks": lambda coef, cov, breaks: ml.project(probit, coef, ml.Gaussian(cov), breaks=breaks),
    "Discrete": lambda pair, probs: ml.Discrete(pair, probs).sample(5, seed=0),
    "Gaussian": lambda cov, mean, coef: ml.Gaussian(cov, mean).simulate(probit, coef, 5, seed=0),
    "StudentT": lambda cov, mean: ml.StudentT(cov, 5, mean).sample(5, seed=0),
    "GaussianMixture": lambda means, cov, mix: ml.GaussianMixture(means, cov, mix).sample(5, seed=0),
    "Sampled": lambda coef: ml.Sampled(np.sqrt, 2).simulate(probit, coef, 5, seed=0),
    "responses": lambda real: ml.responses.mislabelled(ml.responses.clipped(probit, 0.1), 0.1)(real),
    "existence_boundary": lambda: ml.existence_boundary(1.5),
    "highdim_constants": lambda: ml.highdim_constants(0.1, 1.0),
    "sklearn.LogisticRegression": lambda X, y, freq, labels: _sklearn(
        "LogisticRegression", X, y, sample_weight=freq, cluster=labels
    ).predict_proba(X),
    "sklearn.GICSelector": lambda X, y: _sklearn("GICSelector", X, y).transform(X),
    "sklearn.DeepestClassifier": lambda x, y: _sklearn("DeepestClassifier", x, y).predict_proba(x),
    "plot.calibration": lambda chances, y: _drawn(ml.plot.calibration, chances, y),
    "plot.qq": lambda chances: _drawn(ml.plot.qq, chances),
    "plot.decision_boundaries": lambda pair, y: _drawn(
        ml.plot.decision_boundaries, pair, y, ml.fit(ARRAYS["pair"], ARRAYS["y"])
    ),
}  # fmt: skip
