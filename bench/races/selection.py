"""The Lasso and `select`. adelie needs NumPy 1, so $ADELIE_PYTHON names an interpreter that has it.

A path's answer is the deviance explained at each lambda. adelie's columns are standardised before its clock
starts; glmnet's and ours are not.
"""

import os
from functools import partial

import numpy as np
import scipy.sparse
from baselines import lasso as baseline
from harness import Race
from r_peer import RPeer
from simulate import correlated_columns, draw

ACTIVE = 20


def spreads(X):
    if isinstance(X, np.ndarray):
        return X.std(axis=0, dtype=float)
    return np.sqrt(np.ravel(X.multiply(X).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2)


def falling_lambdas(X, y, min_ratio):
    spread = spreads(X)
    largest = np.max(np.abs(X.T @ (y - y.mean()))[spread > 0] / spread[spread > 0]) / len(y)
    return np.geomspace(largest, min_ratio * largest, 100)


def with_response(rng, X, min_ratio):
    n, p = X.shape
    coef = np.zeros(p)
    coef[rng.choice(p, min(ACTIVE, p), replace=False)] = rng.choice([-1, 1], min(ACTIVE, p))
    eta = X @ coef
    y = draw(rng, 2 * (eta - eta.mean()) / eta.std())
    return {"y": y, "lambdas": falling_lambdas(X, y, min_ratio), "labels": np.arange(n) % 10 + 1}


def dense(n, p, min_ratio, convert=np.asarray, shared=0.0):
    rng = np.random.default_rng(0)
    X = convert(correlated_columns(rng, n, p) + shared * rng.standard_normal((n, 1)))
    return {"X": X} | with_response(rng, X, min_ratio)


def genotypes(X):
    return (X > 0).astype(np.int8) + (X > 1)


def sparse(n, p, density, min_ratio):
    rng, count = np.random.default_rng(0), round(n * p * density)
    places = rng.integers(n, size=count), rng.integers(p, size=count)
    X = scipy.sparse.csc_matrix((rng.standard_normal(count), places), shape=(n, p))
    return {"values": X.data, "rows": X.indices, "starts": X.indptr} | with_response(rng, X, min_ratio)


def matrix(data):
    if "X" in data:
        return data["X"]
    shape = len(data["y"]), len(data["starts"]) - 1
    return scipy.sparse.csc_matrix((data["values"], data["rows"], data["starts"]), shape=shape)


def ours(data, **options):
    import mislogit as ml

    X = matrix(data)
    return lambda: ml.lasso_path(X, data["y"], lambdas=data["lambdas"], **options).deviance_explained


def adelie(data, alpha=1):
    import adelie

    X, threads = matrix(data), os.cpu_count()
    if isinstance(X, np.ndarray):
        X = X[:, spreads(X) > 0]
        X = np.asfortranarray((X - X.mean(axis=0)) / spreads(X), dtype=float)
    else:
        X = adelie.matrix.sparse((X @ scipy.sparse.diags(1 / spreads(X))).tocsc(), n_threads=threads)
    options = {"lmda_path": data["lambdas"], "early_exit": False, "progress_bar": False, "n_threads": threads}
    return lambda: adelie.grpnet(X, adelie.glm.binomial(data["y"]), alpha=alpha, **options).devs


adelie.python_variable = "ADELIE_PYTHON"


def plain_numpy(data):
    X, y = data["X"], data["y"]

    def call():
        coef = baseline.lasso_path(X, y, data["lambdas"])
        losses = np.logaddexp(0, (1 - 2 * y) * (coef[:, :1] + coef[:, 1:] @ X.T)).sum(axis=1)
        return 1 - losses / losses[0]

    return call


def our_cv(data):
    import mislogit as ml

    return lambda: ml.lasso_cv(data["X"], data["y"], lambdas=data["lambdas"], folds=data["labels"]).curve


def few_active(n, p):
    rng = np.random.default_rng(0)
    X = correlated_columns(rng, n, p)
    return {"X": X, "y": draw(rng, X[:, [0, 1, 4, 10, 20]] @ [1.5, 1, -1, 1, -1])}


def our_select(data, **options):
    import mislogit as ml

    return lambda: ml.select(data["X"], data["y"], **options).full_coef[1:] != 0


def abess(data):
    from abess import LogisticRegression

    return lambda: LogisticRegression(thread=0).fit(data["X"], data["y"]).coef_ != 0


SPARSE_X = "if (!exists('X')) X <- sparseMatrix(i = rows, p = starts, x = values, index1 = FALSE)"
GLMNET = RPeer("glmnet", "glmnet(X, y, family = 'binomial', lambda = lambdas)$dev.ratio", SPARSE_X)
CV_GLMNET = RPeer("glmnet", "cv.glmnet(X, y, family = 'binomial', lambda = lambdas, foldid = labels)$cvm")
PEERS = {"adelie": adelie, "R glmnet": GLMNET}


def path(name, data, target=None, peers=PEERS):
    return Race(f"lasso_path, {name}", data, ours, peers, target, tolerance=0.01)


RACES = [
    path("500 x 20,000", partial(dense, 500, 20_000, 0.01), 3),
    path("20,000 x 500", partial(dense, 20_000, 500, 0.001), 3),
    path("sparse 20,000 x 100,000", partial(sparse, 20_000, 100_000, 0.001, 0.01), 3),
    path("100 x 1,000", partial(dense, 100, 1_000, 0.01), peers=PEERS | {"NumPy baseline": plain_numpy}),
    path("int8 2,000 x 10,000", partial(dense, 2_000, 10_000, 0.05, genotypes)),
    path("correlated 0.8, 300 x 5,000", partial(dense, 300, 5_000, 0.01, shared=2)),
    Race(
        "lasso_cv, 500 x 5,000", partial(dense, 500, 5_000, 0.01), our_cv, {"R glmnet": CV_GLMNET}, None, 0.02
    ),
    Race("select, 500 x 2,000", partial(few_active, 500, 2_000), our_select, {"abess": abess}, 10),
    Race("select, 5,000 x 50", partial(few_active, 5_000, 50), our_select, {"abess": abess}),
]
