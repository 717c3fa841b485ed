"""Seeded data sets for benchmarks and tests."""

import numpy as np


def draw(rng, eta):
    """A 0/1 response under the logit link."""
    return (rng.logistic(size=np.shape(eta)) < eta).astype(float)


def correlated_columns(rng, n, p, rho=0.5):
    """Standard normal columns with AR(1) correlation."""
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
    return np.ascontiguousarray(columns.T)


def logistic_data(n, p, signal=1.5, intercept=0.0, rho=0.5, seed=0):
    """Half of the columns are active, and their combination has standard deviation `signal`."""
    rng = np.random.default_rng(seed)
    X = correlated_columns(rng, n, p, rho)
    eta = X[:, : (p + 1) // 2] @ rng.standard_normal((p + 1) // 2)
    return {"X": X, "y": draw(rng, intercept + signal * eta / eta.std())}


def one_hot_data(n, factors, levels, seed=0):
    """Sparse dummies for all but the first level of each factor, whose levels are unevenly filled."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(2, levels + 2)
    codes = rng.choice(levels, size=(n, factors), p=shares / shares.sum())
    rows, factor = np.nonzero(codes)
    columns = factor * (levels - 1) + codes[rows, factor] - 1
    X = csr_array(
        (np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))),
        shape=(n, factors * (levels - 1)),
    )
    return {"X": X, "y": draw(rng, X @ rng.normal(0, 1.5 / np.sqrt(factors), X.shape[1]) - 0.5)}


def with_separating_dummy(data, members=20):
    """The last column becomes a dummy whose members all have the event."""
    X = data["X"].copy()
    X[:, -1] = 0
    X[np.flatnonzero(data["y"])[:members], -1] = 1
    return {"X": X, "y": data["y"]}


def genotype_data(n, covariates, variants, frequencies=(0.05, 0.5), intercept=0.0, seed=0):
    """Allele counts with no effect, as int8 columns, beside covariates that have one."""
    data = logistic_data(n, covariates, intercept=intercept, seed=seed)
    rng = np.random.default_rng([seed, 1])
    shares = rng.uniform(*frequencies, (variants, 1)).astype(np.float32)
    alleles = [(rng.random((variants, n), np.float32) < shares).view(np.int8) for _ in range(2)]
    return data | {"G": (alleles[0] + alleles[1]).T}


def thin_margin_data(gap, seed):
    """Classes on either side of a tilted plane. A non-event lies `gap` short of a face of events."""
    rng = np.random.default_rng(seed)
    p = rng.integers(1, 6)
    X, face = rng.standard_normal((rng.choice([8, 30, 200]) + 2 * p, p)), rng.standard_normal((p, p))
    face[:, 0] = 0
    near = rng.dirichlet(np.ones(p)) @ face - gap * np.eye(p)[0]
    rotation = np.linalg.qr(rng.standard_normal((p, p)))[0]
    return np.r_[X, face, [near]] @ rotation + rng.standard_normal(p), np.r_[X[:, 0] > 0, [True] * p, False]
