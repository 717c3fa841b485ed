"""Sizes and coverages when p / n is large. Each rate is pooled over the coefficients of its kind."""

from functools import cache, partial

import numpy as np
from harness import Study
from scipy.special import expit, ndtr
from simulate import correlated_columns

import mislogit as ml

NONE = np.zeros(0, dtype=bool)
SIZE, COVERAGE = (0.04, 0.06), (0.935, 0.965)
CURVES = {"logit": expit, "probit": ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}


def with_factor(rng, n, p):
    """Two Gaussian columns, and the dummies of a factor with p - 1 equal levels."""
    return np.c_[rng.standard_normal((n, 2)), np.arange(n)[:, None] % (p - 1) == np.arange(1, p - 1)]


def in_blocks(rng, n, p):
    """The first column lives in one half of the rows, and the others in the other."""
    X = rng.standard_normal((n, p))
    X[: n // 2, 1:] = X[n // 2 :, 0] = 0
    return X


DESIGNS = {
    "Gaussian": lambda rng, n, p: rng.standard_normal((n, p)),
    "correlated": partial(correlated_columns, rho=0.8),
    "binary": lambda rng, n, p: ((rng.random((n, p)) < 0.2) - 0.2) / 0.4,
    "heavy-tailed": lambda rng, n, p: rng.standard_t(4, (n, p)),
    "lognormal": lambda rng, n, p: rng.lognormal(size=(n, p)) - np.exp(0.5),
    "factor": with_factor,
    "blocks": in_blocks,
}


def simulate(rng, n=500, kappa=0.2, gamma=2.2, intercept=0.0, active=None, design="Gaussian", twist=None):
    """Half of the slopes are equal and carry the signal, or only the first `active`."""
    p = round(kappa * n)
    X, beta, options = DESIGNS[design](rng, n, p), np.zeros(p), {}
    beta[: active or p // 2] = 1
    beta *= gamma / (X @ beta).std()
    eta, uniform = intercept + X @ beta, rng.random(n)
    if twist in CURVES:
        options["link"] = twist
    elif twist == "offset":
        options["offset"] = rng.standard_normal(n) + 0.3 * X[:, 0]
    elif twist == "large offset":
        options["offset"] = 4 * rng.standard_normal(n)
    elif twist == "sampling weights":
        options["sampling_weights"] = rng.lognormal(0, 0.7, n)
    elif twist == "clusters":
        cluster = options["cluster"] = np.arange(n) // 10
        uniform = ndtr(0.8 * rng.standard_normal(n) + 0.6 * rng.standard_normal(n // 10)[cluster])
    chance = CURVES[options.get("link", "logit")](eta + options.get("offset", 0))
    if twist == "flipped labels":
        chance = 0.1 + 0.8 * chance
        beta = beta * flipped_projection(gamma)
    return X, uniform < chance, beta, options


@cache
def flipped_projection(gamma):
    """The least-false slopes over the true ones, when a tenth of the labels are flipped."""
    z = np.linspace(-8, 8, 161)
    shares = 0.1 + 0.8 * expit(gamma * z)
    mass = np.exp(-z * z / 2)
    fit = ml.fit(
        np.r_[z, z], np.repeat([1, 0], 161), sampling_weights=np.r_[mass * shares, mass * (1 - shares)]
    )
    return fit.coef[1] / gamma


ESTIMATORS = {
    "lr_test": lambda X, y, options: ml.fit(X, y, method="mle", cov=None, threads=1).lr_test(),
    "highdim_correct": lambda X, y, options: ml.highdim_correct(
        ml.fit(X, y, method="mle", cov=None, threads=1)
    ),
    "default": lambda X, y, options: ml.fit(X, y, threads=1, **options),
    "default lr_test": lambda X, y, options: ml.fit(X, y, threads=1).lr_test(),
    "unscaled": lambda X, y, options: ml.fit(X, y, method="mle", threads=1, **options),
    "mdypl": lambda X, y, options: ml.fit(X, y, method="mdypl", threads=1),
}


def replicate(rng, estimator, measure, **setting):
    X, y, beta, options = simulate(rng, **setting)
    try:
        result = ESTIMATORS[estimator](X, y, options)
    except ml.SeparationError:
        return NONE
    if measure == "size":
        pvalues = result.pvalue if estimator.endswith("lr_test") else result.pvalues[1:]
        return pvalues[beta == 0] < 0.05
    low, high = result.conf_int()[1:].T
    return ((low < beta) & (beta < high))[beta != 0]


def study(estimator, measure, label, count, band=None, **setting):
    band = band or (SIZE if measure == "size" else COVERAGE)
    return Study(
        f"{estimator} {measure}: {label}",
        partial(replicate, estimator=estimator, measure=measure, **setting),
        count,
        *band,
    )


DEFAULT_SIZE, AT_LEAST, REPORTED = (0.03, 0.065), (0.93, 1), (0, 1)
MEASURES = (
    ("lr_test", "size", SIZE),
    ("highdim_correct", "size", SIZE),
    ("highdim_correct", "coverage", COVERAGE),
    ("default", "size", DEFAULT_SIZE),
    ("default", "coverage", AT_LEAST),
    ("unscaled", "coverage", REPORTED),
)
GRID = ((0.1, 2.2, 0), (0.2, 2.2, 0), (0.3, 1.2, 0), (0.1, 1, -2.5), (0.2, 1, -1.5), (0.3, 1, -1))

STUDIES = [
    *(
        study(
            name,
            measure,
            f"kappa {k}, gamma {g}, intercept {b}",
            round(24 / k),
            band,
            kappa=k,
            gamma=g,
            intercept=b,
        )
        for k, g, b in GRID
        for name, measure, band in MEASURES
    ),
    *(
        study(name, measure, f"{design} columns", 120, DEFAULT_SIZE if band is SIZE else band, design=design)
        for design in ("correlated", "binary", "heavy-tailed", "lognormal")
        for name, measure, band in MEASURES[:5]
    ),
    *(
        study(
            name,
            "coverage",
            f"{active} dominant, {design}, kappa {k}",
            1_000 // active,
            band,
            kappa=k,
            gamma=g,
            active=active,
            design=design,
        )
        for k, g, active, design in (
            (0.1, 2.2, 1, "Gaussian"),
            (0.2, 2.2, 2, "Gaussian"),
            (0.3, 1.2, 2, "Gaussian"),
            (0.2, 2.2, 2, "binary"),
            (0.2, 2.2, 2, "lognormal"),
        )
        for name, band in (
            ("highdim_correct", AT_LEAST),
            ("default", AT_LEAST),
            ("unscaled", REPORTED),
        )
    ),
    *(
        study(
            name,
            "coverage",
            f"beyond the theory, {label}",
            2_000 if "factor" in label else 400,
            band,
            **{"kappa": 0.1, "gamma": 1.5, "active": 2} | setting,
        )
        for label, setting in (
            *(
                (twist, {"twist": twist})
                for twist in (
                    "flipped labels",
                    "sampling weights",
                    "clusters",
                    "offset",
                    "large offset",
                    "probit",
                    "cloglog",
                )
            ),
            ("a factor of 49 levels", {"design": "factor", "n": 1000, "kappa": 0.05, "gamma": 1.0}),
            ("blocks", {"design": "blocks", "n": 800, "kappa": 0.075, "active": 1}),
        )
        for name, band in (("default", AT_LEAST), ("unscaled", REPORTED))
    ),
    *(
        study(name, measure, f"separated, kappa {k}, gamma {g}", 50, band, n=400, kappa=k, gamma=g)
        for name, k, g in (("default", 0.3, 4), ("default", 0.4, 2.2), ("mdypl", 0.6, 2.2))
        for measure, band in (("size", DEFAULT_SIZE), ("coverage", AT_LEAST))
    ),
    *(
        study(
            "default",
            "coverage",
            f"separated, dominant, {link}, {design}, kappa {k}, gamma {g}",
            400 if design == "Gaussian" else 200,
            AT_LEAST,
            n=300,
            kappa=k,
            gamma=g,
            active=1 if design == "Gaussian" else 2,
            design=design,
            twist=link,
        )
        for link, design, k, g in (
            ("probit", "Gaussian", 0.3, 2.2),
            ("probit", "Gaussian", 0.2, 4),
            ("logit", "Gaussian", 0.3, 4),
            ("logit", "lognormal", 0.4, 3),
            ("logit", "binary", 0.45, 1.5),
            ("logit", "binary", 0.4, 3),
        )
    ),
    *(
        study(
            name,
            "size",
            f"separated, dominant, {design}",
            40,
            (0.02, 0.065),
            n=300,
            kappa=0.4,
            gamma=3,
            active=2,
            design=design,
        )
        for design in ("lognormal", "binary")
        for name in ("default", "default lr_test")
    ),
]
