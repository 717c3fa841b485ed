"""Clustered fits. Ours are CR2 with df and the peers' the plain CR1, so only coefficients are compared."""

from functools import partial

import numpy as np
from harness import Race
from races.fit import estimator_call, statsmodels
from simulate import logistic_data, one_hot_data


def with_clusters(make, count, *arguments):
    data = make(*arguments)
    return data | {"cluster": np.random.default_rng(1).permutation(len(data["y"])) % count}


def our_clusters(data):
    import mislogit as ml

    def call():
        result = ml.fit(data["X"], data["y"], cluster=data["cluster"])
        return np.r_[result.coef, result.pvalues]

    return call


def statsmodels_clusters(data):
    return statsmodels(data, "cluster", "pvalues", cov_kwds={"groups": data["cluster"]})


def glum_clusters(data):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-5)
    return estimator_call(model, data, store_covariance_matrix=True, clusters=data["cluster"])


def clustered(n, p, count):
    return Race(
        f"fit(cluster=), {n:,} x {p} in {count:,} clusters",
        partial(with_clusters, logistic_data, count, n, p),
        our_clusters,
        {"statsmodels": statsmodels_clusters, "glum": glum_clusters},
    )


RACES = [
    clustered(1_000_000, 10, 15),
    clustered(1_000_000, 10, 500_000),
    *(
        Race(
            f"fit(cluster=), sparse 100,000 x 245 in {count:,} clusters",
            partial(with_clusters, one_hot_data, count, 100_000, 5, 50),
            our_clusters,
            {"glum": glum_clusters},
            tolerance=1e-3,
        )
        for count in (15, 50_000)
    ),
]
