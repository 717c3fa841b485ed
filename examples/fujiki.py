"""Fujiki, "Robust estimator using regression depth in logistic regression model": Figure 1 and Table 1.

uv run examples/fujiki.py [--replications 100] [--figure FILE]
"""

import argparse
import warnings

import numpy as np

import mislogit as ml

POINTS = np.column_stack([[-1.5, -1, 0, 0, 1, 1, 2, 3, 3, 3.5], [0, 3, 1, 2, 2, 4, 2, 1, 3, 4]])

# (n, k, d): the paper's mean slope for the MLE, Firth and its deepest regression estimator (DRE).
TABLE_1 = {
    (10, 0, 0): (19.2953, 0.5165, 1.0242),
    (10, 1, 1): (0.9092, 0.3844, 0.8869),
    (10, 1, 2): (0.7704, 0.3229, 0.8181),
    (10, 2, 2): (0.6366, 0.3183, 0.8394),
    (10, 1, 3): (0.7871, 0.3318, 0.7305),
    (10, 2, 3): (0.5769, 0.2773, 0.7471),
    (10, 1, 4): (0.7796, 0.3414, 0.6831),
    (10, 2, 4): (0.5605, 0.2776, 0.6791),
    (10, 1, 5): (0.8296, 0.4458, 0.5178),
    (10, 2, 5): (0.581, 0.3654, 0.4623),
    (20, 0, 0): (25.0378, 0.8459, 1.0169),
    (20, 1, 1): (1.2782, 0.6572, 0.9267),
    (20, 1, 2): (1.1224, 0.6002, 0.8931),
    (20, 2, 2): (0.8782, 0.546, 0.8718),
    (20, 1, 3): (1.0606, 0.5751, 0.8948),
    (20, 2, 3): (0.8154, 0.5093, 0.856),
    (20, 1, 4): (1.0866, 0.5901, 0.8556),
    (20, 2, 4): (0.7968, 0.498, 0.8283),
    (20, 1, 5): (1.0907, 0.6216, 0.8253),
    (20, 2, 5): (0.8143, 0.5216, 0.8291),
    (50, 0, 0): (27.3974, 1.8543, 0.998),
    (50, 1, 1): (1.94, 1.2321, 0.9591),
    (50, 1, 2): (1.6556, 1.1483, 0.9392),
    (50, 2, 2): (1.3071, 0.9507, 0.9257),
    (50, 1, 3): (1.4695, 1.041, 0.9232),
    (50, 2, 3): (1.1635, 0.8838, 0.912),
    (50, 1, 4): (1.4515, 1.0268, 0.9101),
    (50, 2, 4): (1.1328, 0.8755, 0.904),
    (50, 1, 5): (1.5227, 1.0655, 0.9148),
    (50, 2, 5): (1.0204, 0.8014, 0.8852),
    (100, 0, 0): (23.0449, 2.7824, 0.9642),
    (100, 1, 1): (2.6654, 1.9557, 0.9624),
    (100, 1, 2): (2.2231, 1.7261, 0.957),
    (100, 2, 2): (1.812, 1.4686, 0.9737),
    (100, 1, 3): (1.9719, 1.5708, 0.9501),
    (100, 2, 3): (1.5589, 1.2977, 0.9492),
    (100, 1, 4): (1.8633, 1.4803, 0.9269),
    (100, 2, 4): (1.4449, 1.2197, 0.933),
    (100, 1, 5): (1.7626, 1.4278, 0.9356),
    (100, 2, 5): (1.3132, 1.1247, 0.9176),
    (500, 0, 0): (20.7498, 4.6174, 0.9883),
    (500, 1, 1): (4.0108, 3.5284, 0.9849),
    (500, 1, 2): (3.3666, 3.0748, 0.9848),
    (500, 2, 2): (2.9581, 2.7377, 0.9857),
    (500, 1, 3): (3.0127, 2.7926, 0.984),
    (500, 2, 3): (2.6224, 2.4584, 0.9805),
    (500, 1, 4): (2.7949, 2.6174, 0.9882),
    (500, 2, 4): (2.3545, 2.2256, 0.9846),
    (500, 1, 5): (2.6377, 2.4841, 0.9864),
    (500, 2, 5): (2.1887, 2.0778, 0.9788),
}


def figure_1(path):
    """Ten points. The label of the second decides whether the classes are separated."""
    panels = []
    for label in (0, 1):
        y = np.array([0, label, 0, 0, 0, 0, 1, 1, 1, 1])
        lines = {
            "LDA": discriminant(POINTS, y),
            "deepest": ml.deepest_logistic(POINTS, y, threshold=0.5).coef,
        }
        print(f"Second label {label}: {ml.count_overlap(POINTS, y)}")
        for name, (constant, first, second) in lines.items():
            print(f"  {name:<8} boundary: {constant:.2f} {first:+.2f} x1 {second:+.2f} x2 = 0")
        panels.append((y, lines))
    if path:
        draw(panels, path)


def discriminant(X, y):
    means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
    within = X - means[y]
    slopes = np.linalg.solve(within.T @ within / (len(y) - 2), means[1] - means[0])
    return np.r_[np.log(y.mean() / (1 - y.mean())) - slopes @ means.mean(axis=0), slopes]


def draw(panels, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    for panel, (y, lines) in zip(figure.subfigures(1, 2), panels, strict=True):
        ml.plot.decision_boundaries({"x1": POINTS[:, 0], "x2": POINTS[:, 1]}, y, lines, ax=panel.subplots())
        panel.suptitle(f"Second label {y[1]}")
    figure.savefig(path)


def generate(rng, n, k, d):
    """d events lie up to k below the largest non-event. The table is only reproduced with rounded draws."""
    low = rng.uniform(-5, 5, n // 2).round()
    overlapping = low.max() - 1 - (k - 1) * rng.random(d)
    return np.r_[low, rng.uniform(5, 15, n // 2 - d), overlapping].round(), np.repeat([0, 1], n // 2)


def slopes(x, y):
    """The MLE (NaN where there is none), Firth, the median of the deepest pair lines, and our estimator."""
    try:
        mle = ml.fit(x, y, method="mle", cov=None).coef[1]
    except ml.SeparationError:
        mle = np.nan
    return (
        mle,
        ml.fit(x, y, method="firth", cov=None).coef[1],
        # A line needs finite heights, so the labels become the log odds of 0.001 and 0.999.
        ml.deepest_regression(x, (2 * y - 1) * np.log(999), allow_flat=False).coef[1],
        ml.deepest_logistic(x, y).coef[1],
    )


def table_1(replications):
    rng = np.random.default_rng(1)
    print(f"\nMean slopes over {replications} data sets, with the paper's in brackets")
    print(f"{'n':>4}{'k':>3}{'d':>3}{'MLE':>23}{'Firth':>15}{'pair lines':>12}{'ours':>7}{'DRE':>9}")
    for (n, k, d), (paper_mle, paper_firth, paper_dre) in TABLE_1.items():
        results = np.array([slopes(*generate(rng, n, k, d)) for _ in range(replications)])
        finite = results[~np.isnan(results[:, 0]), 0]
        mle = f"{finite.mean():.2f}" if len(finite) else "does not exist"
        _, firth, pairs, ours = results.mean(axis=0)
        separated = f"  (no MLE in {replications - len(finite)})" if 0 < len(finite) < replications else ""
        print(
            f"{n:4}{k:3}{d:3}{mle:>15} [{paper_mle:5.2f}]{firth:8.2f} [{paper_firth:4.2f}]{pairs:12.2f}"
            f"{ours:7.2f}   [{paper_dre:4.2f}]{separated}"
        )
    print(
        "\nAt k = 0 the data are separated, and the paper's MLE is only where its iteration stopped.\n"
        "The pair lines and our estimator both differ from the paper's DRE column. The paper does not say\n"
        "how that column was computed from a 0/1 response, and neither of these is meant to match it."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--figure", help="a file to draw Figure 1 in")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "No boundary classifies better", ml.MislogitWarning)
    figure_1(args.figure)
    table_1(args.replications)
