"""Fits for many predictors, FLIC and FLAC. Every time includes the fit."""

import numpy as np
from grids.checks import TALL, VARIANT_INPUTS
from grids.model import after_fit
from harness import Grid
from r_peer import RPeer
from races import fit as fits

CROWDED = (300, 20), (1_000, 60), (2_200, 130)


def unscaled_slopes(fit, data):
    return (fit.pvalues, fit.coef[1:] * fit.inflation)[1]


def slopes_of(peer):
    def contender(data, **options):
        call = peer(data, **options)
        return lambda: call()[1:]

    return contender


def as_the_default(peer):
    """Separated data get the penalised estimate that ours does, and its tests where ours makes them."""

    def contender(data):
        import mislogit as ml

        fit = ml.fit(data["X"], data["y"])
        if fit.method == "firth":
            return slopes_of(fits.firthmodels)(data, tests=len(fit.coef) <= 100)
        return (numpy_mdypl if fit.method == "mdypl" else slopes_of(peer))(data)

    return contender


def our_correction(data):
    import mislogit as ml

    def call():
        fit = ml.fit(data["X"], data["y"], method="mdypl" if data["separated"] else "mle", cov=None)
        result = ml.highdim_correct(fit)
        return (result.pvalues, result.coef[1:] * result.alpha)[1]

    return call


def with_separation(data):
    import mislogit as ml

    return data | {"separated": ml.detect_separation(data["X"], data["y"]).kind != "none"}


def shrinkage(data):
    return len(data["y"]) / sum(data["X"].shape)


def shrunken(data):
    return data | {"y": 0.5 + (data["y"] - 0.5) * shrinkage(data)}


def numpy_fit(data):
    from baselines.checks import newton

    Z = np.c_[np.ones(len(data["y"])), data["X"]]
    return lambda: newton(Z, data["y"])


def numpy_correction(data):
    """The slopes, after all that their rescaling and their errors need. Separated data get mDYPL."""
    from baselines.highdim import estimated_constants

    Z, mdypl = np.c_[np.ones(len(data["y"])), data["X"]], data["separated"]
    fit = numpy_fit(shrunken(data) if mdypl else data)

    def call():
        coef = fit()
        estimated_constants(Z, data["y"], coef, shrinkage(data) if mdypl else 1), np.linalg.inv(Z.T @ Z)
        return coef[1:]

    return call


def numpy_mdypl(data):
    return numpy_correction(data | {"separated": True})


def firthmodels_corrected(data, method):
    from baselines.checks import newton
    from scipy.optimize import brentq
    from scipy.special import expit

    firth, y = fits.firthmodels(data), data["y"]
    Z = np.c_[np.ones(len(y)), data["X"]]

    def flic():
        coef = firth()
        eta = Z @ coef
        coef[0] += brentq(lambda shift: (expit(eta + shift) - y).sum(), -10, 10)
        return coef

    def flac():
        coef = firth()
        weight = expit(Z @ coef) * expit(-Z @ coef)
        leverage = weight * np.vecdot(Z @ np.linalg.inv(Z.T * weight @ Z), Z)
        both = np.c_[np.r_[Z, Z], np.repeat([0, 1], len(y))]
        return newton(
            both, np.r_[y, 0 * y + 0.5], np.r_[0 * y + 1, leverage], np.r_[coef, -np.mean(Z @ coef)]
        )[:-1]

    return flic if method == "flic" else flac


FIRTH_IN_R = "b <- fastglm(Z, y, family = binomial(), firth = TRUE, method = 2)$coefficients"
FASTGLM_FLIC = RPeer(
    "fastglm",
    f"{FIRTH_IN_R}; b[1] <- b[1] + fastglm(Z[, 1, drop = FALSE], y, family = binomial(), "
    "offset = drop(Z %*% b), method = 2)$coefficients; b",
    "Z <- cbind(1, X)",
)
FASTGLM_MDYPL = RPeer(
    "fastglm",
    "fastglm(Z, 0.5 + (y - 0.5) * nrow(X) / sum(dim(X)), family = binomial(), method = 2)$coefficients",
    "Z <- cbind(1, X)",
)


def corrected(method, peers):
    return Grid(
        f'fit(method="{method}")',
        TALL,
        after_fit(lambda fit, data: (fit.se, fit.coef)[1], method=method),
        {"firthmodels and NumPy": lambda data: firthmodels_corrected(data, method)} | peers,
        tolerance=1e-3,
    )


RACES = [
    Grid(
        "fit() and its p-values, many predictors",
        CROWDED,
        after_fit(unscaled_slopes),
        {"statsmodels HC0, or firthmodels if separated": as_the_default(*fits.HC0.values())},
        tolerance=1e-3,
    ),
    Grid(
        'fit(method="mdypl", cov=None)',
        CROWDED,
        after_fit(lambda fit, data: fit.coef, method="mdypl", cov=None),
        {
            "NumPy": lambda data: numpy_fit(shrunken(data)),
            "R fastglm": FASTGLM_MDYPL,
        },
        inputs=VARIANT_INPUTS,
    ),
    Grid(
        'fit(method="mdypl") and its p-values',
        CROWDED,
        after_fit(unscaled_slopes, method="mdypl"),
        {"NumPy": numpy_mdypl},
    ),
    Grid(
        "highdim_correct",
        CROWDED,
        our_correction,
        {"NumPy": numpy_correction},
        with_separation,
        VARIANT_INPUTS,
    ),
    corrected("flic", {"R fastglm": FASTGLM_FLIC}),
    corrected("flac", {}),
]
