"""Depth, overlap and the deepest fits, beside NumPy. R's mrfDepth is not raced.

A baseline that tries only some pivots or directions finds a bound, and counts if ours is at least as good.
"""

from itertools import combinations

import numpy as np
from baselines import cuts
from harness import Grid

LINES = (1_000, 1), (10_000, 1), (100_000, 1)
PLANES = (50, 2), (200, 2), (2_000, 2)
SPACES = (200, 6), (400, 8), (4_000, 8)
EVERY = 10
DIRECTIONS = 250  # for each predictor, as in mrfDepth
FITS = 50
TRIALS = 4
CONTINUOUS = "rare events", "correlated", "skewed", "flights", "diamonds"


def with_real_response(data):
    X, rng = data["X"], np.random.default_rng(0)
    y = (X / X.std(axis=0)).sum(axis=1) + data["y"] + rng.standard_t(3, len(X))
    coef = np.linalg.lstsq(np.c_[np.ones(len(X)), X], y)[0]
    return {"X": X, "y": y, "coef": coef, "fits": coef * rng.normal(1, 0.1, (FITS, len(coef)))}


def ours(function, read, *arguments, **options):
    def contender(data):
        import mislogit as ml

        call, given = getattr(ml, function), [data[name] for name in ("X", "y", *arguments)]
        return lambda: read(call(*given, **options))

    return contender


def numpy(function, scale=1):
    def contender(data):
        return lambda: np.atleast_1d(function(**data))

    contender.scale = scale
    return contender


def below_ours(answer, reference, data):
    return np.max((reference - answer) / np.maximum(reference, 1))


def above_ours(answer, reference, data):
    return np.max(answer - reference)


def line_depth(X, y, coef, **_):
    return cuts.cheapest_threshold(X[:, 0], *cuts.residual_costs(X, y, coef))


def line_depths(X, y, fits, **_):
    order = np.argsort(X[:, 0])
    x, y = X[order, 0], y[order]
    ends, depths = np.flatnonzero(np.append(x[1:] != x[:-1], True)), []
    for intercept, slope in fits:
        signs = np.sign(y - intercept - slope * x).astype(np.int8)
        sums = np.cumsum(signs, dtype=np.int32)[ends]
        depths.append(
            min(np.count_nonzero(signs >= 0) - sums.max(), np.count_nonzero(signs <= 0) + sums.min())
        )
    return depths


def plane_depth(X, y, coef, **_):
    return cuts.cheapest_line(X, *cuts.residual_costs(X, y, coef), EVERY)[0]


def projected(X, above, below):
    return cuts.cheapest_projection(X, above, below, DIRECTIONS * X.shape[1] // EVERY)


def projected_depth(X, y, coef, **_):
    return projected(X, *cuts.residual_costs(X, y, coef))


def some_deep_lines(X, y, **_):
    """The lines through one row. All pairs take half of n times as long."""
    x, y = X[np.argsort(X[:, 0]), 0], y[np.argsort(X[:, 0])]
    others = np.flatnonzero(x != x[len(x) // 2])
    slopes = (y[others] - y[len(x) // 2]) / (x[others] - x[len(x) // 2])
    return max(line_depths(x[:, None], y, np.c_[y[len(x) // 2] - slopes * x[len(x) // 2], slopes]))


def some_deep_planes(X, y, **_):
    depths, Z = [], np.c_[np.ones(len(X)), X]
    for _, rows in zip(range(TRIALS), combinations(range(len(X)), 3), strict=False):
        coef = np.linalg.lstsq(Z[list(rows)], y[list(rows)])[0]
        depths.append(cuts.cheapest_line(X, *cuts.residual_costs(X, y, coef))[0])
    return max(depths)


def swept_depth(X, y, **_):
    costs = cuts.residual_costs(X, y, cuts.medsweep(X, y))
    return cuts.cheapest_projection(X, *costs, DIRECTIONS * X.shape[1])


def depth(result):
    return np.atleast_1d(result.depth)


def counts(result):
    return result.n_complete, result.n_overlap


def loss(result):
    return [result.loss]


SOME_PIVOTS = f"NumPy sweep, scaled from one pivot in {EVERY}"
SOME_DIRECTIONS = f"NumPy projections, scaled from one in {EVERY}"
OF_A_FIT = {"prepare": with_real_response, "error": below_ours}

RACES = [
    Grid(
        "regression_depth, one predictor",
        LINES,
        ours("regression_depth", depth, "coef"),
        {"NumPy": numpy(line_depth)},
        with_real_response,
    ),
    Grid(
        f"regression_depth, one predictor, {FITS} fits",
        ((200, 1), (3_000, 1), (30_000, 1)),
        ours("regression_depth", depth, "fits"),
        {"NumPy": numpy(line_depths)},
        with_real_response,
    ),
    Grid(
        "regression_depth, two predictors",
        PLANES,
        ours("regression_depth", depth, "coef"),
        {SOME_PIVOTS: numpy(plane_depth, EVERY)},
        growth=100,
        **OF_A_FIT,
    ),
    Grid(
        "regression_depth, bound for many predictors",
        SPACES,
        ours("regression_depth", depth, "coef", exact=False),
        {SOME_DIRECTIONS: numpy(projected_depth, EVERY)},
        **OF_A_FIT,
    ),
    Grid(
        "deepest_regression, one predictor",
        ((50, 1), (150, 1), (1_500, 1)),
        ours("deepest_regression", lambda result: [result.max_depth]),
        {"NumPy, the lines through one row scaled to 25 rows": numpy(some_deep_lines, 25)},
        with_real_response,
        error=above_ours,
    ),
    Grid(
        "deepest_regression, two predictors",
        ((12, 2), (25, 2), (50, 2)),
        ours("deepest_regression", lambda result: [result.max_depth]),
        {f"NumPy, {TRIALS} planes scaled to 220": numpy(some_deep_planes, 220 / TRIALS)},
        with_real_response,
        kinds=CONTINUOUS,
        growth=16,
        error=above_ours,
    ),
    Grid(
        "deepest_regression, MEDSWEEP and its depth",
        ((100, 4), (200, 4), (2_000, 4)),
        ours("deepest_regression", depth, exact=False),
        {"NumPy": numpy(swept_depth)},
        with_real_response,
        kinds=CONTINUOUS,
        tolerance=0.5,
    ),
    Grid(
        "count_overlap, one predictor",
        LINES,
        ours("count_overlap", counts),
        {"NumPy": numpy(lambda X, y: cuts.overlap_on_a_line(X[:, 0], y)[:2])},
    ),
    Grid(
        "count_overlap, two predictors",
        PLANES,
        ours("count_overlap", counts),
        {SOME_PIVOTS: numpy(lambda X, y: cuts.cheapest_line(X, 1 - y, y, EVERY), EVERY)},
        growth=100,
        error=below_ours,
    ),
    Grid(
        "deepest_logistic, one predictor",
        LINES,
        ours("deepest_logistic", loss),
        {"NumPy": numpy(lambda X, y: cuts.deepest_threshold(X[:, 0], y)[0])},
    ),
    Grid(
        "deepest_logistic, two predictors",
        PLANES,
        ours("deepest_logistic", loss),
        {SOME_PIVOTS: numpy(lambda X, y: cuts.cheapest_line(X, *cuts.class_costs(y), EVERY)[0], EVERY)},
        growth=100,
        error=below_ours,
    ),
    Grid(
        "deepest_logistic, local search and refit",
        SPACES,
        ours("deepest_logistic", loss, exact=False, refit=True),
        {SOME_DIRECTIONS: numpy(lambda X, y: projected(X, *cuts.class_costs(y)), EVERY)},
        error=below_ours,
    ),
]
