"""The bootstrap, timed with its original fit, and `diagnose`."""

from functools import partial

import numpy as np
from harness import Race
from simulate import logistic_data

RESAMPLES = 1000


def our_bootstrap(data):
    import mislogit as ml

    return lambda: ml.bootstrap(ml.fit(data["X"], data["y"]), RESAMPLES, seed=0).se


def statsmodels_loop(data):
    import statsmodels.api as sm

    Z, y = sm.add_constant(data["X"]), data["y"]

    def call():
        resamples = np.random.default_rng(0).integers(len(y), size=(RESAMPLES, len(y)))
        return np.std([sm.Logit(y[rows], Z[rows]).fit(disp=False).params for rows in resamples], axis=0)

    return call


def ratio_error(answer, reference, data):
    return np.abs(answer / reference - 1).max()


def our_diagnose(data):
    import mislogit as ml

    fit = ml.fit(data["X"], data["y"])
    return lambda: ml.diagnose(fit) and fit.coef


def twenty_fits(data):
    import mislogit as ml

    return lambda: [ml.fit(data["X"], data["y"]) for _ in range(20)][-1].coef


def faulty_data(n, p):
    """A model that is wrong and a wild row, so that every part of `diagnose` has work to do."""
    data = logistic_data(n, p, 2.0)
    data["y"][: n // 10] = data["X"][: n // 10, 0] ** 2 > 1
    data["X"][-1] *= 100
    data["y"][-1] = 1 - data["y"][-1]
    return data


small, large = partial(logistic_data, 1000, 10), partial(logistic_data, 100_000, 20, 2.0)
# Two bootstraps agree only to their Monte Carlo error.
NOISY = {"tolerance": 0.15, "error": ratio_error}
FITS = {"20 default fits": twenty_fits}

RACES = [
    Race(
        "bootstrap, 1,000 resamples of 1,000 x 10",
        small,
        our_bootstrap,
        {"statsmodels loop": statsmodels_loop},
        30,
        **NOISY,
    ),
    Race("diagnose, 100,000 x 20, right model", large, our_diagnose, FITS, 1),
    Race("diagnose, 100,000 x 20, with findings", partial(faulty_data, 100_000, 20), our_diagnose, FITS, 1),
]
