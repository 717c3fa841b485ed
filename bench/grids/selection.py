"""The Lasso, and what is built on it."""

from dataclasses import replace
from functools import partial

import numpy as np
from grids.model import predictors
from harness import Grid
from inputs import INPUTS
from r_peer import RPeer
from races import selection as paths

WIDE = (100, 200), (300, 1_000), (300, 10_000)
TALL = (200, 10), (2_000, 30), (20_000, 30)
MIXED = (200, 10), (300, 300), (3_000, 300)
REPEATED = (200, 10), (200, 200), (200, 2_000)
# abess takes over ten seconds on 3,000 x 300.
SELECTED = (200, 10), (300, 300), (300, 3_000)
SPLITS_DONE = 5
# A peer's user would wait many seconds for formulaic to build 10,000 columns.
NO_FORMULA = tuple(name for name in INPUTS if name != "formula")


def with_lambdas(data, min_ratio):
    y = data["y"]
    labels = np.argsort(np.argsort(y, kind="stable")) % 10 + 1
    return data | {"lambdas": paths.falling_lambdas(data["X"], y, min_ratio), "labels": labels}


def any_answer(answer, reference, data):
    """For a peer whose search or random splits differ from ours, so that its answer may too."""
    return 0


def to_the_minimum(answer, reference, data):
    """cv.glmnet clips probabilities at 1e-5, which lowers its curve where the fits are far too close."""
    return np.abs(answer - reference[: len(answer)])[: reference.argmin() + 1].max()


def our_predictions(data):
    import mislogit as ml

    path = ml.lasso_path(data["X"], data["y"], lambdas=data["lambdas"])
    return lambda: path.predict(predictors(data))[:5].T


def numpy_predictions(data):
    from scipy.special import expit

    import mislogit as ml

    X, coef = data["X"], ml.lasso_path(data["X"], data["y"], lambdas=data["lambdas"]).coef
    return lambda: expit(X @ coef[:, 1:].T + coef[:, 0])[:5].T


def our_splits(data):
    import mislogit as ml

    return lambda: ml.split_pvalues(data["X"], data["y"], seed=0).pvalues


def adelie_net(data):
    return paths.adelie(data, alpha=0.5)


adelie_net.python_variable = paths.adelie.python_variable
GLMNET_NET = replace(paths.GLMNET, call=paths.GLMNET.call.replace("lambda =", "alpha = 0.5, lambda ="))

# The same screen and test, with the model's covariance and without our check of rivals.
R_SPLITS = RPeer(
    "glmnet",
    f"""sapply(1:{SPLITS_DONE}, function(split) {{
        half <- unlist(lapply(classes, function(rows) sample(rows, length(rows) %/% 2)))
        path <- glmnet(X[half, ], y[half], family = 'binomial', lambda = lambdas, dfmax = most)
        chosen <- which(path$beta[, max(which(path$df <= most))] != 0)
        pvalues <- rep(1, ncol(X))
        if (length(chosen)) {{
            fit <- glm.fit(cbind(1, X[-half, chosen]), y[-half], family = binomial())
            tests <- summary.glm(fit, dispersion = 1)$coefficients[-1, 4]
            pvalues[chosen[!is.na(fit$coefficients[-1])]] <- length(chosen) * tests
        }}
        pvalues
    }})""",
    """classes <- split(seq_along(y), y); most <- max(3, ceiling(min(lengths(classes)) / 20))
    last <- sqrt(var(y) * log(ncol(X)) / (length(y) / 2))
    lambdas <- exp(seq(log(max(2 * lambdas[1], 2 * last)), log(last), length.out = 20))""",
    scale=50 / SPLITS_DONE,
)

deep, shallow = partial(with_lambdas, min_ratio=0.001), partial(with_lambdas, min_ratio=0.01)
path_grid = partial(Grid, tolerance=0.01)

RACES = [
    path_grid("lasso_path, wide", WIDE, paths.ours, paths.PEERS, shallow, NO_FORMULA),
    path_grid("lasso_path, tall", TALL, paths.ours, paths.PEERS, deep),
    path_grid(
        "lasso_path(l1_ratio=0.5)",
        REPEATED,
        partial(paths.ours, l1_ratio=0.5),
        {"adelie": adelie_net, "R glmnet": GLMNET_NET},
        shallow,
        inputs=("array",),
    ),
    path_grid("LassoPath.predict", TALL, our_predictions, {"NumPy": numpy_predictions}, deep),
    Grid(
        "lasso_cv",
        REPEATED,
        paths.our_cv,
        {"R glmnet": paths.CV_GLMNET},
        shallow,
        tolerance=0.02,
        error=to_the_minimum,
    ),
    Grid("select", SELECTED, paths.our_select, {"abess": paths.abess}, error=any_answer),
    Grid(
        'select(order="wald", penalty="hgbicp")',
        REPEATED,
        partial(paths.our_select, order="wald", penalty="hgbicp"),
        {"abess": paths.abess},
        inputs=("array",),
        error=any_answer,
    ),
    Grid(
        "split_pvalues",
        MIXED,
        our_splits,
        {f"R glmnet and glm, scaled from {SPLITS_DONE} splits": R_SPLITS},
        shallow,
        error=any_answer,
    ),
]
