"""How often local_fit's 95% band covers the truth."""

from functools import partial

import numpy as np
from harness import Study
from scipy.special import expit
from simulate import draw

import mislogit as ml

POINTS = np.linspace(-2, 2, 9)


def covers(truth, n, bandwidth, rng):
    x = rng.uniform(-2, 2, n)
    lower, upper = ml.local_fit(x, draw(rng, truth(x)), POINTS, bandwidth, threads=1).conf_int().T
    return (lower <= expit(truth(POINTS))) & (expit(truth(POINTS)) <= upper)


STUDIES = [
    Study(
        "wave, n = 2,000, bandwidth 0.15",
        partial(covers, lambda x: np.sin(2 * x), 2000, 0.15),
        500,
        0.93,
        0.97,
    ),
    Study("line, n = 200, bandwidth 0.5", partial(covers, lambda x: x, 200, 0.5), 500, 0.93, 0.98),
    Study("steep line, n = 200, bandwidth 0.3", partial(covers, lambda x: 2 * x - 1, 200, 0.3), 500, 0.93),
]
