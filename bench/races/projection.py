"""Projections and local fits."""

import math
from functools import partial

import numpy as np
from baselines import projection as baselines
from harness import Race
from r_peer import RPeer
from scipy.special import ndtr
from simulate import draw

BETA = [0.3, 0.5, 0.7, 0.0, -0.4]
MEANS = np.array([[0, 0, 0], [1, -1, 0.5], [-2, 0, 1]])
POINTS, PEER_POINTS = 200, 10


def autoregressive(width):
    return 0.5 ** np.abs(np.subtract.outer(range(width), range(width)))


def elliptical_data(response, df=math.inf, width=4, kept=None):
    beta = BETA if width == 4 else np.random.default_rng(0).normal(0, width**-0.5, width + 1)
    return {"cov": autoregressive(width), "beta": beta, "response": response, "df": df, "kept": kept}


def numpy_wave(s):
    normal = ndtr(s)
    return np.where(np.abs(s) <= 1, 0.5 + 0.5 * np.cos(4 * np.pi * s) * normal, normal)


def our_projection(data):
    import mislogit as ml

    law = ml.Gaussian(data["cov"]) if data["df"] == math.inf else ml.StudentT(data["cov"], data["df"])
    own = data["response"] != "the user's"
    response, breaks = (getattr(ml.responses, data["response"]), ()) if own else (numpy_wave, (-1, 1))
    beta, keep = data["beta"], data["kept"] and range(data["kept"])

    def call():
        result = ml.project(response, beta, law, keep, breaks)
        return result.coef[0], result.eta

    return call


def quad_projection(data):
    """Its integrands are scalar functions from `math`, the fastest kind that Python offers quad."""

    def probit(s):
        return 0.5 * math.erfc(-s * 0.7071067811865476)

    def wave(s):
        return probit(s) if abs(s) > 1 else 0.5 + 0.5 * math.cos(4 * math.pi * s) * probit(s)

    response, breaks = (probit, ()) if data["response"] == "probit" else (wave, (-1, 1))
    cov, beta, kept = data["cov"], data["beta"], data["kept"]

    def call():
        cross = cov @ beta[1:]
        variance = cross @ beta[1:]
        explained = np.linalg.solve(cov[:kept, :kept], cross[:kept]) @ cross[:kept] if kept else variance
        spread, correlation = math.sqrt(variance), math.sqrt(explained / variance)
        return baselines.ruud(response, beta[0], spread, breaks, df=data["df"], correlation=correlation)

    return call


def quad_race(name, target, *arguments, **options):
    data = partial(elliptical_data, *arguments, **options)
    return Race(f"project, {name}", data, our_projection, {"Newton on quad": quad_projection}, target, 1e-8)


def our_mixture(data):
    import mislogit as ml

    law = ml.GaussianMixture(MEANS, autoregressive(3))
    return lambda: ml.project(ml.responses.probit, BETA[:4], law).coef


def hermite_mixture(data):
    """With the fewest nodes that give six digits."""

    def call():
        X, probs = baselines.normal_grid(np.zeros(3), autoregressive(3), 12)
        X, probs = np.concatenate(X + MEANS[:, None]), np.tile(probs / 3, 3)
        return baselines.on_rows(X, probs, ndtr(BETA[0] + X @ BETA[1:4]))[0]

    return call


def skewed_rows(uniforms):
    return -np.log(uniforms) - 1


def our_sampled(data):
    import mislogit as ml

    law = ml.Sampled(skewed_rows, 4)
    return lambda: ml.project(ml.responses.probit, BETA, law).coef


def sobol_sampled(data):
    from scipy.stats import qmc

    def call():
        X = skewed_rows(qmc.Sobol(4, rng=0).random(2**18) + 2.0**-31)
        return baselines.on_rows(X, np.full(len(X), 1 / len(X)), ndtr(BETA[0] + X @ BETA[1:]))[0]

    return call


def curve_data(width, kernel, bandwidth):
    def make():
        rng = np.random.default_rng(0)
        X = rng.standard_normal((100_000, width))
        at = rng.uniform(-1, 1, (POINTS, width)) * (2.5 if width == 1 else 1.5)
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

    return lambda: [at(point) for point in data["at"][:PEER_POINTS]]


statsmodels_curve.scale = POINTS / PEER_POINTS


def locfit(kernel, interpolate):
    """locfit's Gaussian kernel has standard deviation h / 2.5. By default it interpolates."""
    options = "c(0, 2.5 * h), kern = 'gauss'" if kernel == "gaussian" else "c(0, h), kern = 'tcub'"
    fit = f"locfit.raw(X, y, alpha = {options}, deg = 1, family = 'binomial', maxk = 2000"
    if interpolate:
        return RPeer("locfit", f"predict({fit}), at)")
    return RPeer(
        "locfit", f"predict({fit}, ev = c(t(at[1:{2 * PEER_POINTS}, ]))))", scale=POINTS / PEER_POINTS / 2
    )


def curve_races(width, kernel, bandwidth):
    name = f"local_fit, 100,000 x {width} at {POINTS} points, {kernel}"
    data = curve_data(width, kernel, bandwidth)
    loop = {f"statsmodels, scaled from {PEER_POINTS} points": statsmodels_curve}
    in_r = {f"R locfit, scaled from {2 * PEER_POINTS} points": locfit(kernel, False)}
    if width == 1:
        in_r["R locfit, interpolated"] = locfit(kernel, True)
    return [
        Race(f"{name}, beside statsmodels", data, our_curve, loop, 30),
        Race(f"{name}, beside locfit", data, our_curve, in_r, 2),
    ]


RACES = [
    quad_race("Gaussian, probit", 50, "probit"),
    quad_race("Gaussian, q4", 50, "q4"),
    quad_race("Gaussian, q4 as a user's NumPy function", 2, "the user's"),
    quad_race("Gaussian, 250 of 500 predictors kept", 2, "probit", width=500, kept=250),
    quad_race("Student's t on 5 df, probit", 2, "probit", df=5),
    Race(
        "project, mixture of 3 Gaussians",
        dict,
        our_mixture,
        {"NumPy, Gauss-Hermite": hermite_mixture},
        2,
        1e-6,
    ),
    Race(
        "project, sampled law of 4 predictors", dict, our_sampled, {"NumPy, Sobol'": sobol_sampled}, 2, 1e-3
    ),
    *curve_races(1, "gaussian", 0.2),
    *curve_races(1, "tricube", 0.5),
    *curve_races(2, "gaussian", 0.3),
]
