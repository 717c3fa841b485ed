"""The high-dimensional constants and corrections, and every likelihood-ratio test at once."""

from functools import partial

import numpy as np
from grids.highdim import numpy_mdypl, unscaled_slopes
from grids.model import after_fit
from harness import Race
from simulate import logistic_data

SAMPLED_TESTS = 4


def our_constants(data):
    import mislogit as ml

    def call():
        limit = ml.highdim_constants(*data["setting"])
        return [limit.alpha, limit.sigma, limit.lam]

    return call


def numpy_constants(data):
    from baselines.highdim import constants

    return lambda: constants(*data["setting"])


def our_boundary(data):
    import mislogit as ml

    return lambda: [ml.existence_boundary(*data["setting"])]


def scipy_boundary(data):
    from baselines.highdim import boundary

    return lambda: [boundary(*data["setting"])]


def our_tests(data):
    import mislogit as ml

    result = ml.fit(data["X"], data["y"], method="mle", cov="model")
    return lambda: result.lr_test().statistic


def sklearn_refits(data):
    """The first few of the refits. All of them would take a quarter of an hour."""
    from scipy.special import log_expit
    from sklearn.linear_model import LogisticRegression

    def deviance(X):
        model = LogisticRegression(C=np.inf, tol=1e-7, max_iter=10_000).fit(X, data["y"])
        return -2 * log_expit((2 * data["y"] - 1) * model.decision_function(X)).sum()

    full, reduced = deviance(data["X"]), [np.delete(data["X"], j, axis=1) for j in range(SAMPLED_TESTS)]
    return lambda: [deviance(X) - full for X in reduced]


sklearn_refits.scale = 1_200 / SAMPLED_TESTS


def our_correction(data):
    import mislogit as ml

    result = ml.fit(data["X"], data["y"], method="mle", cov="model")
    return lambda: ml.highdim_correct(result).pvalues


def classical_fit(data):
    """For its time only: it gives no numbers to compare."""
    import mislogit as ml

    return lambda: ml.fit(data["X"], data["y"], method="mle", cov="model").se


def not_compared(answer, reference, data):
    return 0.0


def setting(*values):
    return lambda: {"setting": values}


data = partial(partial, logistic_data)
CLASSICAL = {"our classical fit": classical_fit}

RACES = [
    Race(
        "highdim_constants, kappa 0.2, gamma^2 5",
        setting(0.2, 5**0.5),
        our_constants,
        {"NumPy": numpy_constants},
    ),
    Race(
        "highdim_constants, kappa 0.2, gamma^2 5, intercept 2",
        setting(0.2, 5**0.5, 2),
        our_constants,
        {"NumPy": numpy_constants},
    ),
    Race(
        "lr_test, all 1,200 slopes, 4,000 x 1,200",
        data(4_000, 1_200),
        our_tests,
        {f"scikit-learn refits, scaled from {SAMPLED_TESTS}": sklearn_refits},
        300,
    ),
    *(
        Race(
            f"highdim_correct, {n:,} x {p:,}", data(n, p), our_correction, CLASSICAL, 0.5, error=not_compared
        )
        for n, p in ((4_000, 1_200), (1_000, 100), (200, 20))
    ),
    Race(
        "fit() and its p-values, separated 2,000 x 800",
        data(2_000, 800, 3.0),
        after_fit(unscaled_slopes),
        {"NumPy mDYPL": numpy_mdypl},
    ),
    Race("existence_boundary, gamma 2, intercept 1", setting(2, 1), our_boundary, {"SciPy": scipy_boundary}),
]
