"""Does two-step selection find the right columns when the link is wrong?

Kubkowski and Mielniczuk's method, beside the cross-validated Lasso, on 500 rows of 2,000 Gaussian columns
with a correct link, a cubic link and noisy labels. Run it as

    python examples/support_recovery.py [DATA SETS FOR EACH CELL]
"""

import sys

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

import mislogit as ml

SIGNAL = {0: 1.5, 1: 1.0, 4: -1.0, 10: 1.0, 20: -1.0}

# For each model: the columns that matter with their coefficients, and P(y = 1) as a function of their sum.
MODELS = {
    "correct link": (SIGNAL, expit),
    "cubic link": ({0: 1.0, 1: 1.0}, lambda index: expit(index**3)),
    "noisy labels": (SIGNAL, lambda index: 0.05 + 0.8 * expit(2 * index)),
    "no signal": ({}, expit),
}
CELLS = [(model, rho) for model in MODELS for rho in (0.0, 0.7) if MODELS[model][0] or not rho]


def simulate(model, rho, seed, n=500, p=2000):
    """X, y and the true support. Neighbouring columns have correlation `rho`."""
    rng = np.random.default_rng([seed, CELLS.index((model, rho))])
    noise = rng.standard_normal((n, p))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    X = lfilter([1], [1, -rho], noise)
    signal, response = MODELS[model]
    y = rng.random(n) < response(X[:, list(signal)] @ np.array(list(signal.values())))
    return X, y, list(signal)


def main(repeats):
    methods = {
        "select": lambda X, y: ml.select(X, y).support,
        "select, hgbicp": lambda X, y: ml.select(X, y, penalty="hgbicp").support,
        "lasso_cv, 1se": lambda X, y: np.flatnonzero(
            ml.lasso_cv(X, y, folds=5, n_lambdas=30, seed=0).coef[1:]
        ),
    }
    print(f"Exact recoveries out of {repeats}\n")
    print(f"{'model':14}{'rho':>4}" + "".join(f"{name:>17}" for name in methods))
    for model, rho in CELLS:
        exact = np.zeros(len(methods), int)
        for seed in range(repeats):
            X, y, truth = simulate(model, rho, seed)
            exact += [method(X, y).tolist() == truth for method in methods.values()]
        print(f"{model:14}{rho:4}" + "".join(f"{count:17}" for count in exact))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
