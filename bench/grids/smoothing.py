"""Local fits, density ratios and group-wise fits."""

import numpy as np
from baselines import smoothing as baselines
from harness import Grid
from r_peer import RPeer
from scipy.special import expit

POINTS = 50
LINES = (300, 1), (1_000, 1), (10_000, 1)
PLANES = (300, 2), (1_000, 2), (10_000, 2)
EVERY_ROW = (100, 2), (200, 2), (2_000, 2)
TABLES = (300, 6), (5_000, 20), (50_000, 20)
MULTIPLES = 8 / 1.6 ** np.arange(10)
FINE_MULTIPLES = 8 / 1.6 ** (np.arange(25) / 2)  # the fewest that ours tries at any size
EVERY = 20
# Bandwidths that different rules choose give different curves.
SIMILAR = {"tolerance": 0.05, "error": lambda answer, ours, data: np.nanmedian(np.abs(answer - ours))}


def with_points(data):
    X = data["X"]
    return data | {"at": X[:POINTS].copy(), "h": 0.6 * X.std(axis=0), "multiples": MULTIPLES}


def ours(function, at=True, bandwidth=lambda h: h, **options):
    def contender(data):
        import mislogit as ml

        points = data["at"] if at else None
        if at and isinstance(data["X"], str):
            points = data["y"][:POINTS]
        given = data["X"], data["y"], points, bandwidth and bandwidth(data["h"])
        return lambda: getattr(ml, function)(*given, **options).prob

    return contender


def most_points(answer, reference, data):
    """Peers have no estimate where a neighbourhood is separated or a term is undetermined."""
    return np.quantile(np.nan_to_num(np.abs(answer - reference[: len(answer)]), nan=1), 0.75)


def locfit(call, degree=1, scale=1):
    """locfit's Gaussian kernel has standard deviation alpha / 2.5. Without `ev` it interpolates."""
    setup = f"""smooth <- function(width, ...) locfit.raw(X, y, alpha = c(0, 2.5 * width), scale = h,
        kern = 'gauss', deg = {degree}, family = 'binomial', maxk = 5000, ...)"""
    return RPeer("locfit", f"suppressWarnings({{ {call} }})", setup, scale)


def numpy_loop(data):
    X, y, h = data["X"], data["y"], data["h"]
    return lambda: [expit(baselines.local_fit(X, y, x, h)[0][0]) for x in data["at"][:5]]


numpy_loop.scale = POINTS / 5


def numpy_ratio(every_row=False):
    def contender(data):
        X, h = data["X"], data["h"]
        return lambda: baselines.density_ratios(X, data["y"], X if every_row else data["at"], (h, h))

    return contender


def sklearn_ratio(data):
    from sklearn.neighbors import KernelDensity

    def call():
        X, at = data["X"] / data["h"], data["at"] / data["h"]
        others, events = (
            KernelDensity(rtol=1e-6).fit(rows).score_samples(at) + np.log(len(rows))
            for rows in (X[data["y"] == 0], X[data["y"] == 1])
        )
        return expit(events - others)

    return call


def numpy_tuned_ratio(data):
    X, y = data["X"], data["y"]
    return lambda: baselines.density_ratios(
        X, y, data["at"], baselines.class_bandwidths(X, y, np.outer(FINE_MULTIPLES, X.std(axis=0)), rows=400)
    )


def in_unit_interval(data):
    X = data["X"]
    return data | {"X": np.clip(expit((X - X.mean(axis=0)) / X.std(axis=0)), 1e-4, 1 - 1e-4)}


def our_groups(family):
    def contender(data):
        import mislogit as ml

        return lambda: ml.groupwise_fit(data["X"], data["y"], family).coef

    return contender


def sklearn_linear(data):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    def call():
        model = LinearDiscriminantAnalysis("lsqr").fit(data["X"], data["y"])
        return np.r_[model.intercept_, model.coef_[0]]

    return call


def our_quadratic(data):
    import mislogit as ml

    rows = data["y"][:POINTS] if isinstance(data["X"], str) else data["at"]
    return lambda: ml.groupwise_fit(data["X"], data["y"], "quadratic").predict(rows)


def sklearn_quadratic(data):
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    model = QuadraticDiscriminantAnalysis(tol=0)
    return lambda: model.fit(data["X"], data["y"]).predict_proba(data["at"])[:, 1]


def scipy_beta(data):
    from scipy.special import betaln
    from scipy.stats import beta

    def call():
        X, y = data["X"], data["y"]
        shapes = np.array([[beta.fit(x, floc=0, fscale=1)[:2] for x in X[y == c].T] for c in (0, 1)])
        volumes = betaln(*shapes.T).sum(axis=0)
        return np.r_[np.log(y.sum() / (1 - y).sum()) - np.diff(volumes), (shapes[1] - shapes[0]).ravel()]

    return call


AT_POINTS = "predict(smooth(1, ev = c(t(at))))"
TUNED = """scores <- sapply(multiples / 0.6,
        function(width) tryCatch(lcv(smooth(width))[4], error = function(e) Inf))
    predict(smooth(multiples[which.min(scores)] / 0.6), at)"""
LOCAL = {"prepare": with_points, "error": most_points}
VARIED = "rare events", "correlated", "skewed", "flights", "diamonds"

RACES = [
    Grid(
        f"local_fit at {POINTS} points, one predictor",
        LINES,
        ours("local_fit"),
        {"R locfit": locfit(AT_POINTS), "NumPy, scaled from 5 points": numpy_loop},
        **LOCAL,
    ),
    Grid(
        f"local_fit at {POINTS} points, two predictors, degree 2",
        PLANES,
        ours("local_fit", degree=2),
        {"R locfit": locfit(AT_POINTS, 2)},
        **LOCAL,
    ),
    Grid(
        "local_fit at every row, two predictors",
        EVERY_ROW,
        ours("local_fit", at=False),
        {
            f"R locfit, scaled from one row in {EVERY}": locfit(
                f"predict(smooth(1, ev = c(t(X[1:(nrow(X) / {EVERY}), ]))))", scale=EVERY
            )
        },
        growth=100,
        **LOCAL,
    ),
    Grid(
        "local_fit, choosing its bandwidth",
        ((100, 1), (200, 1), (2_000, 1)),
        ours("local_fit", bandwidth=None),
        {"R locfit, interpolated": locfit(TUNED)},
        with_points,
        **SIMILAR,
    ),
    Grid(
        f"density_ratio_fit at {POINTS} points",
        PLANES,
        ours("density_ratio_fit", bandwidth=lambda h: (h, h)),
        {"NumPy": numpy_ratio(), "scikit-learn": sklearn_ratio},
        with_points,
    ),
    Grid(
        "density_ratio_fit at every row",
        ((100, 1), (300, 1), (3_000, 1)),
        ours("density_ratio_fit", at=False, bandwidth=lambda h: (h, h)),
        {"NumPy": numpy_ratio(every_row=True)},
        with_points,
        growth=100,
    ),
    Grid(
        "density_ratio_fit, choosing its bandwidths",
        ((100, 1), (200, 1), (2_000, 1)),
        ours("density_ratio_fit", bandwidth=None),
        {"NumPy, scoring 400 rows": numpy_tuned_ratio},
        with_points,
        **SIMILAR,
    ),
    Grid("groupwise_fit", TABLES, our_groups("gaussian"), {"scikit-learn": sklearn_linear}),
    Grid(
        'groupwise_fit(family="quadratic")',
        ((300, 4), (5_000, 4), (50_000, 4)),
        our_quadratic,
        {"scikit-learn": sklearn_quadratic},
        with_points,
        kinds=VARIED,
    ),
    Grid(
        'groupwise_fit(family="beta")',
        ((300, 3), (5_000, 4), (50_000, 4)),
        our_groups("beta"),
        {"SciPy": scipy_beta},
        in_unit_interval,
        kinds=VARIED,
    ),
]
