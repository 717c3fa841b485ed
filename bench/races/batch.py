"""`scan` against plink2, `fit_many` against a loop of statsmodels, and Dask input against dask-glm."""

from functools import partial

import numpy as np
import plink
from harness import Race
from simulate import draw, genotype_data, logistic_data

import mislogit as ml


def in_standard_errors(answer, reference, data):
    return np.nanmax(np.abs(answer[0] - reference[0]) / reference[1])


def with_missing_calls(data):
    data["G"][np.random.default_rng(0).random(data["G"].shape, np.float32) < 0.01] = -9
    return data


def our_scan(data, method):
    def call():
        found = ml.scan(data["G"], data["y"], data["X"], method=method, missing_code=-9)
        return found.coef, found.se, found.pvalue

    return call


def scan_race(name, data, method="auto", target=None):
    peer = partial(plink.prepare, mode="firth" if method == "firth" else "firth-fallback")
    # plink2 works in single precision.
    return Race(
        name, data, partial(our_scan, method=method), {"plink2": peer}, target, 0.02, in_standard_errors
    )


def many_problems(stacked):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10_000 if stacked else 1, 100, 5))
    Y = draw(rng, np.broadcast_to(X @ [0.7, -0.7, 0.5, 0, 0], (10_000, 100)))
    return {"X": X if stacked else X[0], "Y": Y.T.copy()}


def our_fits(data, **options):
    def call():
        fits = ml.fit_many(data["X"], data["Y"], **options)
        return fits.coef, fits.se

    return call


def statsmodels_loop(data):
    import statsmodels.api as sm

    X = np.broadcast_to(data["X"], (data["Y"].shape[1], *data["X"].shape[-2:]))
    designs = np.concatenate([np.ones((*X.shape[:2], 1)), X], axis=2)

    def call():
        fits = (sm.Logit(y, Z).fit(disp=0) for y, Z in zip(data["Y"].T, designs, strict=True))
        return np.array([(fit.params, fit.bse) for fit in fits])[:, 0]

    return call


def on_cluster(data):
    """Two workers of one thread each, which hold the data in memory."""
    import dask.array as da
    from dask.distributed import Client, wait

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    X, y = client.persist([da.from_array(data["X"], (125_000, -1)), da.from_array(data["y"], 125_000)])
    wait([X, y])
    return client, X, y


def our_dask(data):
    client, X, y = on_cluster(data)
    return lambda: client and ml.fit(X, y, cov=None).coef


def dask_glm(data, solver, **options):
    from dask_glm import algorithms

    client, X, y = on_cluster(data | {"X": np.c_[np.ones(len(data["y"])), data["X"]]})
    return lambda: client and getattr(algorithms, solver)(X, y, **options)


RACES = [
    scan_race("scan, 20,000 x 10, 2,000 variants", partial(genotype_data, 20_000, 10, 2000), target=6),
    scan_race("scan by Firth, 1,000 variants", partial(genotype_data, 20_000, 10, 1000), "firth", 6),
    scan_race("scan with 1% missing calls", lambda: with_missing_calls(genotype_data(20_000, 10, 2000))),
    scan_race(
        "scan of rare variants, 2% cases", partial(genotype_data, 20_000, 10, 1000, (2e-4, 5e-3), -4.9)
    ),
    *(
        Race(
            f"fit_many, 10,000 of 100 x 5, {name}",
            partial(many_problems, stacked),
            our_fits,
            {"statsmodels": statsmodels_loop},
            100,
        )
        for name, stacked in (("one design", False), ("stacked", True))
    ),
    Race(
        "Dask, 2,000,000 x 30",
        partial(logistic_data, 2_000_000, 30),
        our_dask,
        {
            "dask-glm newton": partial(dask_glm, solver="newton", tol=1e-6),
            "dask-glm lbfgs": partial(dask_glm, solver="lbfgs", regularizer=None, tol=1e-2),
        },
        3,
        1e-6,
    ),
]
