"""Memory: each call foresees its peak, and is refused at once under a quarter of it.

A case takes a scale and gives the call. The container's limit is a mock of its files.
"""

import ctypes
import resource
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from stresses.workloads import dense, sparse, status_bytes

import mislogit as ml
from mislogit.responses import probit
from mislogit.runtime import memory

LEAST_SHARE, MOST_SHARE = 0.75, 2.5  # of the measured peak, that the estimate may be


def tall(scale, p=3):
    return dense(2e6 * scale, p, np.int8)


def wide(scale):
    return sparse(60_000 * scale, 1500 * scale**0.5)


def labels(data, size=20):
    return np.arange(len(data[1])) // size


def separated(data):
    X, y = data
    return X, np.where(X[:, [0]].toarray()[:, 0] > 0, 1, y) * (X[:, [0]].toarray()[:, 0] >= 0)


def factor(scale):
    rng, n = np.random.default_rng(0), int(3e5 * scale)
    columns = {name: rng.standard_normal(n) for name in "abcdef"}
    return columns | {"g": rng.integers(3, size=n), "y": rng.integers(2, size=n)}


def read(result, name):
    return partial(getattr, result, name)


def responses(scale, rows=40):
    rng = np.random.default_rng(0)
    return rng.integers(2, size=(rows, int(1e5 * scale)), dtype=np.int8)


def stack_of(scale):
    X, y = dense(200, 10)
    return np.broadcast_to(X.astype(np.float16), (int(5000 * scale), *X.shape)), y


CASES = {
    "fit, tall": lambda s: partial(ml.fit, *(data := tall(4 * s))[:1], data[1].astype(bool)),
    "fit, tall, Firth": lambda s: partial(ml.fit, *tall(2 * s), method="firth"),
    "fit, tall, FLAC": lambda s: partial(ml.fit, *tall(s / 2), method="flac"),
    "fit, tall, clusters": lambda s: partial(ml.fit, *(data := tall(s)), cluster=labels(data)),
    "fit, tall, separated": lambda s: partial(ml.fit, *separated(sparse(1e6 * s, 10, 1))),
    "fit, wide": lambda s: partial(ml.fit, *wide(s)),
    "fit, wide, no covariance": lambda s: partial(ml.fit, *wide(s), cov=None),
    "fit, wide, Firth": lambda s: partial(ml.fit, *wide(s / 2), method="firth"),
    "fit, wide, clusters": lambda s: partial(ml.fit, *(data := wide(s / 2)), cluster=labels(data, 4)),
    "fit, wide, separated": lambda s: partial(ml.fit, *separated(wide(s / 2))),
    "fit, interactions": lambda s: partial(ml.fit, "y ~ (a + b + c + d + e + f) ** 2 * C(g)", factor(s)),
    "fit, float16": lambda s: partial(ml.fit, (data := dense(3e5 * s, 40, np.int8))[0].astype("f2"), data[1]),
    "Fit.cov": lambda s: read(ml.fit(*wide(s)), "cov"),
    "Fit.se": lambda s: read(ml.fit(*wide(2 * s)), "se"),
    "Fit.predict": lambda s: partial(ml.fit(*tall(0.001)).predict, tall(4 * s)[0]),
    "Fit.predict_interval": lambda s: partial(ml.fit(*tall(0.001), cov="model").predict_interval, tall(s)[0]),
    "influence": lambda s: partial(ml.influence, ml.fit(*tall(s))),
    "Influence.dfbetas": lambda s: read(ml.influence(ml.fit(*sparse(5e4 * s, 200))), "dfbetas"),
    "marginal_effects": lambda s: partial(ml.marginal_effects, ml.fit(*tall(s))),
    "specification_test": lambda s: partial(
        ml.specification_test, ml.fit(*tall(s)), "hosmer_lemeshow", reference="chi2"
    ),
    "bootstrap, tall": lambda s: partial(ml.bootstrap, ml.fit(*tall(s)), 4),
    "bootstrap, many": lambda s: partial(ml.bootstrap, ml.fit(*dense(250, 10)), int(1e5 * s)),
    "posterior_mean": lambda s: partial(ml.posterior_mean, ml.fit(*dense(200, 9)), n_draws=int(4e5 * s)),
    "scan, many": lambda s: partial(ml.scan, *dense(20, 2e6 * s, np.int8), method="score"),
    "scan, tall": lambda s: partial(ml.scan, *(data := tall(s / 2, 32)), data[0][:, :6]),
    "scan, sparse": lambda s: partial(ml.scan, *sparse(5e5 * s, 64, 1), method="score"),
    "fit_many": lambda s: partial(ml.fit_many, dense(200, 15)[0], responses(2 * s, 200), cov=None),
    "fit_many, stack": lambda s: partial(ml.fit_many, *stack_of(s)),
    "lasso_path, tall": lambda s: partial(ml.lasso_path, *tall(s / 2), n_lambdas=3),
    "lasso_path, copy": lambda s: partial(ml.lasso_path, *dense(2000, 2e4 * s, np.int8), lambdas=[0.1]),
    "lasso_path, sparse": lambda s: partial(
        ml.lasso_path, *sparse(2000, 1e6 * s), n_lambdas=2, min_ratio=0.9
    ),
    "lasso_cv": lambda s: partial(ml.lasso_cv, *tall(s / 4), n_lambdas=3, folds=4),
    "select": lambda s: partial(ml.select, *tall(s / 4)),
    "split_pvalues": lambda s: partial(ml.split_pvalues, *tall(s / 4), n_splits=2),
    "LassoPath.coef": lambda s: read(ml.lasso_path(*sparse(200, 2e5 * s), min_ratio=0.5), "coef"),
    "LassoPath.predict": lambda s: partial(ml.lasso_path(*tall(0.001)).predict, tall(s / 10)[0]),
    "local_fit, tall": lambda s: partial(ml.local_fit, *dense(1e6 * s, 2), [[0, 0]], 1),
    "local_fit, points": lambda s: partial(ml.local_fit, *dense(30, 3), dense(4e5 * s, 3)[0], 5, degree=2),
    "density_ratio_fit": lambda s: partial(ml.density_ratio_fit, *dense(30, 3), dense(6e5 * s, 3)[0], 5),
    "groupwise_fit, Beta": lambda s: partial(
        ml.groupwise_fit, (data := tall(s / 4, 10))[0] / 4 + 0.1, data[1], "beta"
    ),
    "project": lambda s: partial(
        ml.project, probit, [0, 1, 1, 1], ml.Sampled(np.sqrt, 3), draws=int(1e6 * s)
    ),
    "Gaussian.sample": lambda s: partial(ml.Gaussian(np.eye(10)).sample, int(5e5 * s)),
    "Sampled": lambda s: partial(ml.Sampled, np.sqrt, int(2000 * s**0.5)),
    "regression_depth": lambda s: partial(
        ml.regression_depth, *dense(2e5 * s, 8), np.full(9, 0.1), exact=False, budget=1
    ),
    "count_overlap": lambda s: partial(ml.count_overlap, *dense(1e6 * s, 1)),
    "deepest_regression": lambda s: partial(ml.deepest_regression, *dense(3e5 * s, 2)[0].T),
    "deepest_logistic": lambda s: partial(ml.deepest_logistic, *dense(1e5 * s, 4), budget=1),
}


def measure(call):
    """The growth of the peak of resident memory, and the most that a check foresaw."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    start, foreseen = status_bytes("VmRSS"), [0]

    def note(needed, *_):
        foreseen.append(status_bytes("VmRSS") - start + needed)

    with mock.patch.object(memory, "_check", note):
        call()
    return status_bytes("VmHWM") - start, max(foreseen)


def seconds_to_refuse(call):
    start = time.process_time()
    try:
        call()
    except ml.MemoryLimitError:
        return time.process_time() - start
    raise AssertionError("not refused")


def check(case):
    case(0.02)()  # imports and buffers are not the call's
    memory.UNCHECKED_BYTES = 4e6  # so that the cases can be small
    peak, foreseen = measure(case(1))
    report = f"peak {peak / 1e6:.0f} MB, foreseen {foreseen / 1e6:.0f} MB"
    assert LEAST_SHARE * peak <= foreseen <= MOST_SHARE * peak, report
    call = case(1)
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(memory, "CGROUPS", Path(folder)):
        for controller, (limit, use, _) in memory.CGROUP_FILES.items():
            (group := Path(folder, controller)).mkdir(exist_ok=True)
            for name, text in {limit: peak // 4, use: 0, "memory.stat": ""}.items():
                (group / name).write_text(str(text))
        seconds = seconds_to_refuse(call)
    cap = int(status_bytes("VmSize") + memory.ADDRESS_RESERVE + peak / 4)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    seconds = max(seconds, seconds_to_refuse(call))
    assert seconds < 1, f"refused only after {seconds:.1f} s"
    return f"{report}, refused in {seconds:.2f} s"
