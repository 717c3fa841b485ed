"""Clustered errors, marginal effects and influence. Ours are CR2 with df; the peers' are the plain CR0."""

from functools import partial

import numpy as np
from harness import Race
from races.fit import estimator_call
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


def statsmodels_fit(data, **options):
    import statsmodels.api as sm

    X = sm.add_constant(data["X"])
    return lambda: sm.Logit(data["y"], X).fit(disp=False, **options)


def statsmodels_clusters(data):
    fit = statsmodels_fit(data, cov_type="cluster", cov_kwds={"groups": data["cluster"]})
    return lambda: fit().params


def glum_clusters(data):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-5)
    return estimator_call(model, data, store_covariance_matrix=True, clusters=data["cluster"])


def ours_from_fit(data, function, read):
    import mislogit as ml

    fit = ml.fit(data["X"], data["y"], cov="hc0")
    return lambda: getattr(getattr(ml, function)(fit), read)


def statsmodels_effects(data):
    fit = statsmodels_fit(data, cov_type="HC0")()
    return lambda: fit.get_margeff().margeff_se


def statsmodels_influence(data):
    import statsmodels.api as sm

    fit = sm.GLM(data["y"], sm.add_constant(data["X"]), sm.families.Binomial()).fit()
    return lambda: fit.get_influence().cooks_distance[0]


def clustered(n, p, count):
    return Race(
        f"{n:,} x {p} in {count:,} clusters",
        partial(with_clusters, logistic_data, count, n, p),
        our_clusters,
        {"statsmodels": statsmodels_clusters, "glum": glum_clusters},
    )


RACES = [
    clustered(500, 5, 20),
    clustered(50_000, 20, 500),
    clustered(1_000_000, 10, 15),
    clustered(1_000_000, 10, 500_000),
    *(
        Race(
            f"sparse 100,000 x 245 in {count:,} clusters",
            partial(with_clusters, one_hot_data, count, 100_000, 5, 50),
            our_clusters,
            {"glum": glum_clusters},
        )
        for count in (15, 50_000)
    ),
    Race(
        "marginal effects, 50,000 x 20",
        partial(logistic_data, 50_000, 20),
        partial(ours_from_fit, function="marginal_effects", read="se"),
        {"statsmodels": statsmodels_effects},
    ),
    Race(
        "influence, 50,000 x 20",
        partial(logistic_data, 50_000, 20),
        partial(ours_from_fit, function="influence", read="cooks_distance"),
        {"statsmodels": statsmodels_influence},
    ),
]
