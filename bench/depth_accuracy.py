"""The error of `deepest_logistic` beside the MLE's, on clean and contaminated data.

uv run bench/depth_accuracy.py
"""

import warnings

import numpy as np
from simulate import draw

import mislogit as ml

ROWS, SIGNAL = 200, 3.0
DESIGNS = [(1, 0.0), (1, -4.0), (2, 0.0), (2, -4.0), (5, 0.0)]  # predictors, intercept


def simulate(rng, coef, fault):
    X = rng.standard_normal((ROWS, len(coef) - 1))
    y = draw(rng, coef[0] + X @ coef[1:])
    if fault == "flips":
        y = np.where(rng.random(ROWS) < 0.1, 1 - y, y)
    if fault == "leverage":
        X[: ROWS // 20, 0], y[: ROWS // 20] = rng.normal(10, 0.5, ROWS // 20), 0
    return X, y


def study(p, intercept, fault, replications):
    """For the MLE, the deepest fit and its refit: the median distance from the truth, and the median size of
    the slopes over their true size."""
    rng = np.random.default_rng(2024)
    coef = np.r_[intercept, np.full(p, SIGNAL / np.sqrt(p))]
    fits = []
    for _ in range(replications):
        X, y = simulate(rng, coef, fault)
        deepest = [ml.deepest_logistic(X, y, refit=refit, threads=1).coef for refit in (False, True)]
        fits.append([ml.fit(X, y, cov=None).coef, *deepest])
    fits = np.array(fits)
    sizes = np.linalg.norm(fits[..., 1:], axis=2) / SIGNAL
    return np.median(np.linalg.norm(fits - coef, axis=2), axis=0), np.median(sizes, axis=0)


def main():
    warnings.simplefilter("ignore", ml.SeparationWarning)
    print("Each cell has the MLE, the deepest fit and its refit.")
    print(f"p  intercept  {'clean':<20}{'flips':<20}{'leverage':<20}clean slopes / true")
    for p, intercept in DESIGNS:
        results = [study(p, intercept, fault, 400) for fault in ("none", "flips", "leverage")]
        cells = [*(errors for errors, _ in results), results[0][1]]
        print(
            f"{p}  {intercept:9g}  " + "  ".join(" / ".join(f"{v:.2f}" for v in cell) for cell in cells),
            flush=True,
        )


if __name__ == "__main__":
    main()
