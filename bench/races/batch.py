"""`scan` against plink2, `fit_many` against a loop of statsmodels, and Dask input against dask-glm."""

from functools import partial

import numpy as np
import plink
from harness import Race
from simulate import draw, genotype_data, logistic_data

import mislogit as ml

SHARE = 20  # a loop does one in this many of the fits


def in_standard_errors(answer, reference, data):
    return np.nanmax(np.abs(answer[0] - reference[0]) / reference[1])


def with_missing_calls(data):
    data["G"][np.random.default_rng(0).random(data["G"].shape, np.float32) < 0.01] = -9
    return data


def our_scan(data, method="auto", threads=None):
    def call():
        found = ml.scan(data["G"], data["y"], data["X"], method=method, missing_code=-9, threads=threads)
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
    designs = np.concatenate([np.ones((*X.shape[:2], 1)), X], axis=2)[: len(X) // SHARE]

    def call():
        fits = (sm.Logit(y, Z).fit(disp=0) for y, Z in zip(data["Y"].T, designs, strict=False))
        return np.array([(fit.params, fit.bse) for fit in fits])[:, 0]

    return call


statsmodels_loop.scale = SHARE


def second_thread(name, data, contender):
    one, two = (partial(contender, threads=threads) for threads in (1, 2))
    return Race(f"{name} on two threads", data, two, {"mislogit on one thread": one}, 1.7)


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


def dask_glm(data):
    """Its L-BFGS is no faster, even at a tolerance that leaves it inaccurate."""
    from dask_glm import algorithms

    client, X, y = on_cluster(data | {"X": np.c_[np.ones(len(data["y"])), data["X"]]})
    return lambda: client and algorithms.newton(X, y, tol=1e-6)


RACES = [
    scan_race("scan, 20,000 x 10, 2,000 variants", partial(genotype_data, 20_000, 10, 2000), target=6),
    scan_race(
        "scan by Firth, 20,000 x 10, 1,000 variants", partial(genotype_data, 20_000, 10, 1000), "firth", 6
    ),
    scan_race(
        "scan, 2,000 variants with 1% missing calls",
        lambda: with_missing_calls(genotype_data(20_000, 10, 2000)),
    ),
    scan_race(
        "scan, 1,000 rare variants, 2% cases", partial(genotype_data, 20_000, 10, 1000, (2e-4, 5e-3), -4.9)
    ),
    *(
        Race(
            f"fit_many, 10,000 of 100 x 5, {name}",
            partial(many_problems, stacked),
            our_fits,
            {f"statsmodels loop, scaled from 1/{SHARE}": statsmodels_loop},
            100,
        )
        for name, stacked in (("one design", False), ("stacked", True))
    ),
    second_thread("scan", partial(genotype_data, 20_000, 10, 1024), our_scan),
    second_thread("fit_many", partial(many_problems, True), our_fits),
    Race(
        "fit on two Dask workers, 2,000,000 x 30",
        partial(logistic_data, 2_000_000, 30),
        our_dask,
        {"dask-glm Newton": dask_glm},
        3,
        1e-6,
    ),
]
