"""How often 5% joint tests, clustered tests and 95% intervals for predictions and effects are wrong."""

from functools import partial

import numpy as np
from harness import Study
from scipy.special import expit, ndtr
from simulate import draw

import mislogit as ml

NOTHING = np.zeros(0, dtype=bool)
CLUSTERED_TERMS = {"cluster-level": [1, 2], "row-level": [3, 4], "all four jointly": None}


def study(name, replicate, replications, common=False):
    """`common`: the smaller class has 100 rows or more, so the test must not be timid either."""
    return Study(name, replicate, replications, 0.03 if common else 0, 0.065)


def clustered(
    rng, term, G=15, n=1000, skew=2.5, sd=1.0, slope_sd=0.0, intercept=-0.5, kind=None, link="logit"
):
    """The largest cluster is about exp(skew) times the smallest. No predictor has an average effect."""
    shares = np.exp(skew * np.arange(G) / (G - 1))
    g = np.repeat(np.arange(G), np.maximum(2, (n * shares / shares.sum()).astype(int)))
    arm, (level, mixed, effect, slope) = rng.permutation(G) < G // 2, rng.standard_normal((4, G))[:, g]
    X = np.c_[arm[g], level, rng.standard_normal(len(g)), mixed + rng.standard_normal(len(g))]
    eta = intercept + sd * effect + slope_sd * slope * X[:, 2]
    y, options = draw(rng, eta), {}
    if kind == "trials":
        options["trials"] = rng.integers(1, 20, len(g))
        y = rng.binomial(options["trials"], expit(eta))
    elif kind == "weights":
        options["sampling_weights"] = np.exp(
            0.7 * rng.standard_normal(len(g)) + 0.5 * rng.standard_normal(G)[g]
        )
    try:
        fit = ml.fit(X, y, cluster=g, link=link, threads=1, **options)
    except ml.SeparationError:
        return NOTHING
    return (fit.wald_test().pvalue if term is None else fit.pvalues[term]) < 0.05


def factor_data(rng, n, levels, intercept, skew):
    shares = np.exp(-skew * np.arange(levels) / (levels - 1))
    codes = np.searchsorted((shares / shares.sum()).cumsum(), (np.arange(n) + 0.5) / n)
    X = np.c_[rng.standard_normal(n), np.eye(levels)[codes, 1:]]
    return X, intercept + 0.7 * X[:, 0]


def factor_test(rng, n, levels, intercept=0.0, skew=0.0, **options):
    X, eta = factor_data(rng, n, levels, intercept, skew)
    fit = ml.fit(X, draw(rng, eta), threads=1, **options)
    return fit.wald_test(np.eye(levels + 1)[2:]).pvalue < 0.05


def slopes_test(rng, n, p, intercept=0.0, interaction=0.0):
    X = rng.standard_normal((n, p))
    y = draw(rng, intercept + interaction * X[:, 0] * X[:, 1])
    return ml.fit(X, y, threads=1).wald_test().pvalue < 0.05 if y.any() else NOTHING


def outside(intervals, truth):
    return (truth < intervals[:, 0]) | (intervals[:, 1] < truth)


def predictions(rng, n, levels, intercept=0.0, skew=0.0, **options):
    """At a row of the commonest level and one of the rarest."""
    X, eta = factor_data(rng, n, levels, intercept, skew)
    y = draw(rng, eta)
    if not y.any():
        return NOTHING
    return outside(ml.fit(X, y, threads=1, **options).predict_interval(X[[0, -1]]), expit(eta[[0, -1]]))


def clustered_predictions(rng):
    """Normal cluster effects keep the probit link true, with smaller coefficients."""
    g = np.repeat(np.arange(15), (10 * 1.2 ** np.arange(15)).astype(int))
    X = np.c_[(rng.permutation(15) < 7)[g], rng.standard_normal(len(g))]
    eta = X @ [0.5, 0.5] - 0.5
    y = rng.standard_normal(len(g)) < eta + 0.5 * rng.standard_normal(15)[g]
    fit = ml.fit(X, y, link="probit", cluster=g, threads=1)
    return outside(fit.predict_interval(X[:2]), ndtr(eta[:2] / np.sqrt(1.25)))


def corrected(rng, method, n, intercept, which):
    """Whether the test of the intercept, a real effect or a rare dummy rejects its true value."""
    X = np.c_[rng.standard_normal((n, 2)) + 1, np.arange(n) < 10]
    truth = np.array([intercept, 1, 0, 0])
    y = draw(rng, truth[0] + X @ truth[1:])
    if not y.any():
        return NOTHING
    return ml.fit(X, y, method=method, threads=1).wald_test(np.eye(4)[which], truth[which]).pvalue < 0.05


def effects(rng, n, intercept, exposed, which):
    X = np.c_[rng.standard_normal(n), np.arange(n) < exposed]
    eta = intercept + 0.7 * X[:, 0]
    y = draw(rng, eta)
    if not y.any():
        return NOTHING
    truth = [0.7 * np.mean(expit(eta) * expit(-eta)), 0]
    return outside(ml.marginal_effects(ml.fit(X, y, threads=1)).conf_int(), truth)[which]


CLUSTERINGS = {
    "15 clusters": {},
    "15 clusters, independent rows": {"sd": 0},
    "15 clusters, sizes 1 to 50, random slopes": {"skew": 4, "slope_sd": 0.7},
    "15 clusters, 4% events": {"intercept": -3.5, "sd": 0.7},
    "15 clusters, trials": {"kind": "trials", "n": 200},
    "15 clusters, sampling weights": {"kind": "weights"},
    **{f"15 clusters, {link}": {"link": link} for link in ("probit", "cloglog", "cauchit")},
    "50 clusters, random slopes": {"G": 50, "slope_sd": 0.7},
    "300 pairs": {"G": 300, "n": 600, "skew": 0, "sd": 2},
}
FACTORS = {
    "n = 300, 4 levels": {"n": 300, "levels": 4},
    "n = 1,000, 20 levels": {"n": 1000, "levels": 20},
    "n = 600, 8 levels, the rarest of 6 rows": {"n": 600, "levels": 8, "skew": 3.7},
    "n = 600, 5 levels, intercept -3.5": {"n": 600, "levels": 5, "intercept": -3.5, "skew": 2},
    "n = 60, 6 levels, often separated": {"n": 60, "levels": 6, "intercept": -1.5, "skew": 1},
}

STUDIES = [
    *(
        study(f"cluster=, {name}: {term}", partial(clustered, term=columns, **options), 4_000)
        for name, options in CLUSTERINGS.items()
        for term, columns in CLUSTERED_TERMS.items()
    ),
    *(
        study(f"wald, {what}, {name}", partial(replicate, **options), 6_000, options["n"] in (300, 1000))
        for what, replicate in (("factor test", factor_test), ("prediction", predictions))
        for name, options in FACTORS.items()
    ),
    study("wald, slopes test, n = 400, p = 40", partial(slopes_test, n=400, p=40), 4_000),
    study(
        "wald, slopes test, n = 500, p = 6, intercept -4",
        partial(slopes_test, n=500, p=6, intercept=-4),
        6_000,
    ),
    study(
        "wald, slopes test, n = 2,000, p = 10, intercept -3",
        partial(slopes_test, n=2000, p=10, intercept=-3),
        4_000,
    ),
    study(
        "wald, slopes test, omitted interaction", partial(slopes_test, n=500, p=4, interaction=3), 6_000, True
    ),
    study("wald, prediction, 15 clusters", clustered_predictions, 4_000, True),
    *(
        study(
            f"wald, {method}, n = 200, 7% events: {term}",
            partial(corrected, method=method, n=200, intercept=-4, which=j),
            4_000,
        )
        for method in ("flic", "flac")
        for j, term in ((0, "intercept"), (1, "slope"), (3, "dummy of 10 rows"))
    ),
    *(
        study(
            f"wald, marginal effect, n = {n}, intercept {b}: {term}",
            partial(effects, n=n, intercept=b, exposed=m, which=j),
            4_000,
        )
        for n, b, m in ((300, 0, 100), (500, -3.5, 30))
        for j, term in enumerate(("slope", f"dummy of {m} rows"))
    ),
]
