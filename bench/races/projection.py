"""Projections and local fits."""

import math

import numpy as np
from harness import Race
from r_peer import RPeer
from simulate import draw

BETA = [0.3, 0.5, 0.7, 0.0, -0.4]


def gaussian_data(response):
    return lambda: {"cov": 0.5 ** np.abs(np.subtract.outer(range(4), range(4))), "response": response}


def our_projection(data):
    import mislogit as ml

    law, response = ml.Gaussian(data["cov"]), getattr(ml.responses, data["response"])

    def call():
        result = ml.project(response, BETA, law)
        return result.coef[0], result.eta

    return call


def quad_projection(data):
    """Its integrands are scalar functions from `math`, the fastest kind that Python offers quad."""
    from baselines.projection import ruud

    def probit(s):
        return 0.5 * math.erfc(-s * 0.7071067811865476)

    def wave(s):
        return probit(s) if abs(s) > 1 else 0.5 + 0.5 * math.cos(4 * math.pi * s) * probit(s)

    response, breaks = (probit, ()) if data["response"] == "probit" else (wave, (-1, 1))
    return lambda: ruud(response, BETA[0], math.sqrt(data["cov"] @ BETA[1:] @ BETA[1:]), breaks)


def curve_data(width, kernel, bandwidth):
    def make():
        rng = np.random.default_rng(0)
        X = rng.standard_normal((100_000, width))
        at = np.linspace(-2.5, 2.5, 200)[:, None] if width == 1 else rng.uniform(-1.5, 1.5, (200, width))
        y = draw(rng, np.sin(2 * X[:, 0]) + 0.5 * X[:, -1])
        return {"X": X, "y": y, "at": at, "h": np.array([bandwidth]), "kernel": kernel}

    return make


def our_curve(data):
    import mislogit as ml

    return lambda: ml.local_fit(data["X"], data["y"], data["at"], data["h"], data["kernel"]).prob


def statsmodels_curve(data):
    from baselines.smoothing import weights
    from statsmodels.api import GLM, families

    X, y = data["X"], data["y"]

    def at(point):
        w = weights(X, point, data["h"], data["kernel"])
        used = w > 0
        Z = np.c_[np.ones(used.sum()), X[used] - point]
        return 1 / (1 + np.exp(-GLM(y[used], Z, families.Binomial(), var_weights=w[used]).fit().params[0]))

    return lambda: [at(point) for point in data["at"]]


def locfit(kernel, interpolate):
    """locfit's Gaussian kernel has standard deviation h / 2.5. By default it interpolates."""
    options = "c(0, 2.5 * h), kern = 'gauss'" if kernel == "gaussian" else "c(0, h), kern = 'tcub'"
    fit = f"locfit.raw(X, y, alpha = {options}, deg = 1, family = 'binomial', maxk = 2000"
    return RPeer("locfit", f"predict({fit}), at)" if interpolate else f"predict({fit}, ev = c(t(at))))")


def curve_races(width, kernel, bandwidth):
    name = f"local, 100,000 x {width} at 200 points, {kernel}"
    data = curve_data(width, kernel, bandwidth)
    in_r = {"R locfit": locfit(kernel, False), "R locfit, interpolated": locfit(kernel, True)}
    return [
        Race(f"{name}, statsmodels", data, our_curve, {"statsmodels GLM": statsmodels_curve}, 30),
        Race(f"{name}, locfit", data, our_curve, in_r, 2),
    ]


RACES = [
    *(
        Race(f"Gaussian, {name}", gaussian_data(name), our_projection, {"quad": quad_projection}, 50, 1e-8)
        for name in ("probit", "q4")
    ),
    *curve_races(1, "gaussian", 0.2),
    *curve_races(1, "tricube", 0.5),
    *curve_races(2, "gaussian", 0.3),
]
