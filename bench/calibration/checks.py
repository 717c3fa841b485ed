"""Size and power of the specification tests, the bootstrap's misses, and the alarms of `diagnose`."""

from functools import partial
from unittest import mock

import numpy as np
from harness import Study
from scipy import special, stats

import mislogit as ml
from mislogit.diagnostics import specification

TRUTHS = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
    "Cauchy": lambda eta: stats.cauchy.cdf(2 * eta),
}
FIVE = np.array([0.8, -0.6, 0.5, 0.4, 0])


def normal(rng, n, slopes=FIVE, intercept=0.3):
    X = rng.standard_normal((n, len(slopes)))
    return X, np.r_[intercept, slopes]


def dummies(rng, n):
    level = rng.integers(3, size=n)
    return np.c_[rng.standard_normal((n, 2)), rng.random(n) < 0.4, level == 1, level == 2], np.r_[0.3, FIVE]


def discrete(rng, n):
    """Twelve patterns, so that fitted probabilities tie."""
    return np.c_[rng.integers(2, size=(n, 2)), rng.integers(3, size=n)], np.array([-0.8, 0.8, -0.6, 0.5])


def lognormal(rng, n):
    return rng.lognormal(size=(n, 5)), np.r_[-1, FIVE / 2]


DESIGNS = {
    "2 normal": partial(normal, slopes=[1, -0.7]),
    "5 normal": normal,
    "dummies": dummies,
    "rare events": partial(normal, intercept=-2.5),
    "ties": discrete,
    "lognormal": lognormal,
    "strong signal": partial(normal, slopes=3 * FIVE),
    "20 normal": partial(normal, slopes=np.tile(FIVE, 4) / 2),
    "20 normal, rare": partial(normal, slopes=np.tile(FIVE, 4) / 2, intercept=-5),
    "60 normal": partial(normal, slopes=np.tile(FIVE, 12) / 3),
}


def fitted(rng, design, n, truth="logit", **options):
    X, coef = DESIGNS[design](rng, n)
    y = rng.random(n) < TRUTHS[truth](coef[0] + X @ coef[1:])
    return ml.fit(X, y, threads=1, **options), coef


def rejects(rng, kind, design, n, truth="logit", link="logit", resamples=39):
    """The default call, with a shorter bootstrap wherever it takes one. That has the same level."""
    budget = specification.BOOTSTRAP_CYCLES * resamples / min(specification.RESAMPLES)
    fit = fitted(rng, design, n, truth, link=link, cov=None)[0]
    try:
        with mock.patch.multiple(specification, RESAMPLES=(resamples,), BOOTSTRAP_CYCLES=budget):
            return ml.specification_test(fit, kind, seed=rng, threads=1, progress=False).pvalue <= 0.05
    except ml.SeparationError:
        return np.zeros(0, dtype=bool)


def alarms(rng, design, n):
    return not ml.diagnose(fitted(rng, design, n)[0], seed=rng, threads=1).ok


def detects(rng, fault):
    X, coef = normal(rng, 1000)
    eta = coef[0] + X @ coef[1:]
    eta += {"square": 0.3 * X[:, 4] ** 2, "interaction": 0.5 * X[:, 3] * X[:, 4]}.get(fault, 0)
    y = rng.random(1000) < TRUTHS.get(fault, special.expit)(eta)
    if fault == "wild row":
        X[0, 0], y[0] = 20, False
    kind = "influential_rows" if fault == "wild row" else "wrong_model"
    return kind in ml.diagnose(ml.fit(X, y, threads=1), seed=rng, threads=1).kinds


def interval_misses(rng, fit, coef, kind):
    lower, upper = ml.bootstrap(fit, kind=kind, seed=rng, threads=1, progress=False).conf_int().T
    return (coef < lower) | (coef > upper)


def misses(rng, kind, design, n):
    return interval_misses(rng, *fitted(rng, design, n, cov=None), kind)


def cluster_misses(rng, count):
    """Clusters share an intercept, and a predictor. Every least-false coefficient is zero."""
    cluster = np.repeat(np.arange(count), rng.integers(5, 40, count))
    X = np.c_[rng.standard_normal(count)[cluster], rng.standard_normal(len(cluster))]
    y = rng.logistic(size=len(cluster)) < rng.standard_normal(count)[cluster]
    return interval_misses(rng, ml.fit(X, y, cluster=cluster, cov=None, threads=1), 0, "cluster")


def size(kind, design, n, replications=2000, link="logit"):
    name = f"size, {kind}, {design}, n = {n:,}" + ("" if link == "logit" else f", {link}")
    return Study(
        name, partial(rejects, kind=kind, design=design, n=n, truth=link, link=link), replications, 0, 0.065
    )


def power(kind, truth, design, least):
    replicate = partial(rejects, kind=kind, design=design, n=1000, truth=truth, resamples=99)
    return Study(f"power, {kind}, {truth}, {design}", replicate, 400, least, 1)


KINDS = ("information", "link", "quadratic", "hosmer_lemeshow")
SMALL = [(design, 200) for design in list(DESIGNS)[:7]] + [("5 normal", 1000)]

STUDIES = [
    *(size(kind, design, n) for kind in KINDS if kind != "quadratic" for design, n in SMALL),
    *(size("quadratic", design, 200) for design in ("dummies", "rare events")),
    *(size(kind, "5 normal", 200, link="cloglog") for kind in KINDS[:2]),
    *(size(kind, "60 normal", 400, 500) for kind in KINDS if kind != "quadratic"),
    *(size(kind, "20 normal, rare", 10_000, 500) for kind in KINDS),
    power("information", "cloglog", "2 normal", 0.40),
    power("information", "cloglog", "5 normal", 0.18),
    power("information", "Cauchy", "2 normal", 0.80),
    power("information", "Cauchy", "5 normal", 0.68),
    power("link", "cloglog", "2 normal", 0.68),
    power("link", "cloglog", "5 normal", 0.66),
    power("link", "Cauchy", "2 normal", 0.82),
    power("link", "Cauchy", "5 normal", 0.82),
    *(
        Study(f"false alarm, {design}, n = {n:,}", partial(alarms, design=design, n=n), 1000, 0, 0.1)
        for design, n in [
            *SMALL,
            ("2 normal", 50),
            ("20 normal", 1000),
            ("lognormal", 20_000),
            ("20 normal, rare", 20_000),
        ]
    ),
    *(
        Study(f"detection, {fault}", partial(detects, fault=fault), 100, least, 1)
        for fault, least in [
            ("square", 0.7),
            ("interaction", 0.8),
            ("cloglog", 0.5),
            ("Cauchy", 0.7),
            ("wild row", 0.95),
        ]
    ),
    *(
        Study(
            f"bootstrap misses, {kind}, {design}, n = 200",
            partial(misses, kind=kind, design=design, n=200),
            500,
            0,
            0.065,
        )
        for kind in ("pairs", "parametric")
        for design in ("5 normal", "rare events")
    ),
    *(
        Study(f"bootstrap misses, {count} clusters", partial(cluster_misses, count=count), 500, 0, 0.065)
        for count in (15, 50)
    ),
]
