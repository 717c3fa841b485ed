"""How often `split_pvalues` gives any column without an effect a p-value below 0.05."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
from harness import Study
from simulate import correlated_columns, draw

import mislogit as ml

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "support_recovery.py"))


def any_false_finding(rng, X, y, truth):
    return np.delete(ml.split_pvalues(X, y, seed=rng, threads=1).pvalues, truth).min() < 0.05


def recovery_cell(rng, model, rho):
    return any_false_finding(rng, *EXAMPLE["simulate"](model, rho, rng.integers(2**32)))


def spaced_effects(rng, n, rho, count, size, intercept=0.0):
    X, truth = correlated_columns(rng, n, 200, rho), np.arange(count) * (200 // count) + 5
    return any_false_finding(rng, X, draw(rng, intercept + size * X[:, truth].sum(axis=1)), truth)


def stand_in(rng):
    """The Lasso prefers column 2, which has no effect, to the two that do."""
    X = rng.standard_normal((1000, 100))
    X[:, 2] = (X[:, 0] + X[:, 1]) / 1.5 + X[:, 2] / 3
    return any_false_finding(rng, X, draw(rng, 0.7 * (X[:, 0] + X[:, 1])), [0, 1])


def study(name, replicate):
    return Study(f"split_pvalues, {name}", replicate, 50, most=0.05)


STUDIES = [
    *(
        study(f"500 x 2,000, {model}, rho {rho}", partial(recovery_cell, model=model, rho=rho))
        for model, rho in EXAMPLE["CELLS"]
    ),
    study("1,000 x 200, rho 0.95", partial(spaced_effects, n=1000, rho=0.95, count=3, size=1)),
    study("500 x 200, 20 weak effects, rho 0.9", partial(spaced_effects, n=500, rho=0.9, count=20, size=0.4)),
    study(
        "2,000 x 200, rare events", partial(spaced_effects, n=2000, rho=0.7, count=2, size=1, intercept=-5)
    ),
    study("1,000 x 100, a stand-in for two columns", stand_in),
]
