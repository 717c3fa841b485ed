"""How often the default 5% test of `fit` rejects a true null, Firth fallbacks included."""

from functools import partial

import numpy as np
from harness import Study
from simulate import draw

import mislogit as ml


def rejections(X, y, nulls, **options):
    if y.min() == y.max():
        return np.zeros(0, dtype=bool)
    return ml.fit(X, y, threads=1, **options).pvalues[1:][nulls] < 0.05


def correct_model(rng, n, p, signal=1.0, intercept=0.0, **options):
    X, active = rng.standard_normal((n, p)), p // 2
    y = draw(rng, intercept + signal * X[:, :active].sum(axis=1) / np.sqrt(active))
    return rejections(X, y, slice(active, None), **options)


def omitted_interaction(rng):
    """Both least-false slopes are zero, by symmetry."""
    X = rng.standard_normal((500, 2))
    return rejections(X, draw(rng, 3 * X[:, 0] * X[:, 1]), slice(None))


def omitted_square(rng):
    X = rng.standard_normal((500, 2))
    return rejections(X, draw(rng, -3 + 1.2 * X[:, 0] ** 2), slice(0, 1))


def rare_exposure(rng):
    X = np.c_[np.arange(1000) < 20, rng.standard_normal(1000)]
    return rejections(X, draw(rng, -3.5 + 0.5 * X[:, 1]), slice(0, 1))


def survey(rng):
    X, weights = rng.standard_normal((400, 4)), rng.lognormal(size=400)
    return rejections(X, draw(rng, X[:, 0] - 0.5), slice(1, None), sampling_weights=weights)


def study(name, replicate, replications, common=False):
    """`common`: the smaller class has 100 rows or more, so the test must not be timid either."""
    return Study(name, replicate, replications, 0.03 if common else 0, 0.065)


RARE = {"n": 500, "p": 6, "intercept": -4}

STUDIES = [
    study("n = 50, p = 4", partial(correct_model, n=50, p=4), 10_000),
    study("n = 200, p = 6", partial(correct_model, n=200, p=6), 10_000, common=True),
    study("n = 400, p = 120, no signal", partial(correct_model, n=400, p=120, signal=0), 500, common=True),
    study(
        "n = 400, p = 80, signal sd 2.2", partial(correct_model, n=400, p=80, signal=2.2), 800, common=True
    ),
    study("n = 500, omitted interaction", omitted_interaction, 10_000, common=True),
    study("n = 500, omitted square", omitted_square, 20_000, common=True),
    study("n = 500, p = 6, intercept -4", partial(correct_model, **RARE), 10_000),
    study("n = 200, p = 4, intercept -3.5", partial(correct_model, n=200, p=4, intercept=-3.5), 10_000),
    study("20 exposed of 1,000, intercept -3.5", rare_exposure, 10_000),
    study("n = 400, lognormal sampling weights", survey, 10_000, common=True),
    *(
        study(
            f"n = 500, p = 6, intercept -4, fitted as {link}",
            partial(correct_model, **RARE, link=link),
            4_000,
        )
        for link in ("probit", "cloglog", "cauchit")
    ),
]
