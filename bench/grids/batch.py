"""`scan` and `fit_many`. plink2 reads only genotypes, so it is in the races and not here."""

from functools import partial

import numpy as np
from harness import Grid
from inputs import INPUTS
from r_peer import RPeer
from races.batch import SHARE
from scipy.special import expit
from simulate import draw

import mislogit as ml

CANDIDATES = (300, 40), (2_000, 200), (20_000, 200)
DESIGNS = (100, 4), (500, 10), (5_000, 10)
COVARIATES, RESPONSES = 5, 100
LOOP = f"loop, scaled from 1/{SHARE}"


def with_covariates(data):
    y = data["y"]
    return data | {"C": np.random.default_rng(0).standard_normal((len(y), COVARIATES)) + 0.3 * y[:, None]}


def with_responses(data):
    """Draws from the fitted model, as in a parametric bootstrap."""
    fitted = ml.fit(data["X"], data["y"], method="firth", cov=None).predict(data["X"])
    eta = np.log(fitted + 1e-12) - np.log1p(1e-12 - fitted)
    return data | {"Y": draw(np.random.default_rng(0), np.tile(eta[:, None], RESPONSES))}


def in_standard_errors(answer, reference, data):
    """Over the peer's fits, each a coefficient and its error. It has no estimate where that error is vast."""
    answer = answer.reshape(-1, 2)
    reference = reference.reshape(-1, 2)[: len(answer)]
    finite = answer[:, 1] < 3 * reference[:, 1]
    return np.max(
        np.abs(answer - reference)[finite] / reference[finite, 1:], initial=0 if finite.any() else 1
    )


def our_scan(data, **options):
    def call():
        found = ml.scan(data["X"], data["y"], data["C"], **options)
        return np.c_[found.coef, found.se]

    return call


def statsmodels_scan(data, **options):
    import statsmodels.api as sm

    X, y, Z = data["X"], data["y"], sm.add_constant(data["C"])
    start = np.r_[sm.Logit(y, Z).fit(disp=False).params, 0]

    def one(values):
        try:
            fit = sm.Logit(y, np.c_[Z, values]).fit(start, disp=False, **options)
        except np.linalg.LinAlgError:
            return np.nan, np.nan
        return fit.params[-1], fit.bse[-1]

    return lambda: [one(values) for values in X.T[: X.shape[1] // SHARE]]


def statsmodels_robust_scan(data):
    return statsmodels_scan(data, cov_type="HC0")


statsmodels_scan.scale = statsmodels_robust_scan.scale = SHARE


def fastglm_scan(options=""):
    call = f"""sapply(seq_len(ncol(X) %/% {SHARE}), function(j) {{
        fit <- fastglm(cbind(Z, X[, j]), y, family = binomial(), method = 2, start = initial{options})
        c(tail(fit$coefficients, 1), tail(fit$se, 1))
    }})"""
    setup = "Z <- cbind(1, C); initial <- c(fastglm(Z, y, family = binomial())$coefficients, 0)"
    return RPeer("fastglm", call, setup, SHARE)


def numpy_filter(data, linear):
    """Every candidate's score test or least-squares test, from one matrix product and its squares."""
    X, y, Z = data["X"], data["y"], np.c_[np.ones(len(data["y"])), data["C"]]

    def call():
        coef, weight, residual = np.zeros(Z.shape[1]), np.ones(len(y)), y
        for _ in range(1 if linear else 25):
            if not linear:
                mu = expit(Z @ coef)
                weight, residual = mu * (1 - mu), y - mu
            gram = Z.T * weight @ Z
            coef += (step := np.linalg.solve(gram, residual @ Z))
            if np.abs(step).max() < 1e-8:
                break
        residual = y - Z @ coef if linear else residual
        products = np.vstack([residual, Z.T * weight]) @ X
        variance = np.einsum("i,ij,ij->j", weight, X, X)
        variance -= (products[1:] * np.linalg.solve(gram, products[1:])).sum(axis=0)
        slope = products[0] / variance
        noise = (residual @ residual - slope * products[0]) / (len(y) - len(coef) - 1) if linear else 1
        return np.c_[slope, np.sqrt(noise / variance)]

    return call


def our_fits(data, stacked=False, **options):
    X, Y = data["X"], data["Y"]
    if isinstance(X, str):
        responses = {f"y{j}": column for j, column in enumerate(Y.T)}
        X, Y = X.replace("y", ".", 1), data["y"].drop(columns="y").join(type(data["y"])(responses))
    if stacked:
        X, Y = np.tile(X, (RESPONSES, 1, 1)), Y.T[:, :, None]

    def call():
        fits = ml.fit_many(X, Y, **options)
        return np.dstack([fits.coef, fits.se])

    return call


# Firth's estimate where the errors show separation, as ours.
FASTGLM_FITS = RPeer(
    "fastglm",
    f"""sapply(seq_len(ncol(Y) %/% {SHARE}), function(j) {{
        fit <- fastglm(Z, Y[, j], family = binomial(), method = 2)
        if (!isTRUE(all(fit$se[-1] * spread < 30)))
            fit <- fastglm(Z, Y[, j], family = binomial(), method = 2, firth = TRUE)
        rbind(fit$coefficients, fit$se)
    }})""",
    "Z <- cbind(1, X); spread <- apply(X, 2, sd)",
    SHARE,
)


def coefficients_only(answer, reference, data):
    """The peer's errors are of another kind than ours."""
    answer = answer.reshape(-1, 2).copy()
    own = reference.reshape(-1, 2)[: len(answer), 1]
    answer[:, 1] = np.where(answer[:, 1] < 10 * own, own, np.nan)
    return in_standard_errors(answer, reference, data)


FASTGLM, FIRTH = f"R fastglm {LOOP}", ", firth = TRUE"
ARRAYS = ("array", "Fortran", "float32")
scan_grid = partial(
    Grid,
    sizes=CANDIDATES,
    prepare=with_covariates,
    inputs=tuple(name for name in INPUTS if name != "formula"),
    tolerance=0.02,
    error=in_standard_errors,
)
many_grid = partial(Grid, sizes=DESIGNS, prepare=with_responses, tolerance=0.02, error=coefficients_only)
MANY_PEERS = {FASTGLM: FASTGLM_FITS}

RACES = [
    scan_grid(
        "scan", ours=our_scan, peers={FASTGLM: fastglm_scan(), f"statsmodels {LOOP}": statsmodels_scan}
    ),
    scan_grid(
        'scan(method="firth")',
        ours=partial(our_scan, method="firth"),
        peers={FASTGLM: fastglm_scan(FIRTH)},
        inputs=("array",),
        error=coefficients_only,
    ),
    scan_grid(
        'scan(cov="robust")',
        ours=partial(our_scan, cov="robust"),
        peers={f"statsmodels HC0 {LOOP}": statsmodels_robust_scan},
        inputs=("array",),
        error=coefficients_only,
    ),
    *(
        scan_grid(
            f'scan(method="{method}")',
            ours=partial(our_scan, method=method),
            peers={"NumPy": partial(numpy_filter, linear=method == "linear")},
            inputs=inputs,
        )
        for method, inputs in (("score", (*ARRAYS, "sparse")), ("linear", ("array",)))
    ),
    many_grid(f"fit_many, {RESPONSES} responses", ours=our_fits, peers=MANY_PEERS),
    many_grid(
        f"fit_many, a stack of {RESPONSES}",
        ours=partial(our_fits, stacked=True),
        peers=MANY_PEERS,
        inputs=ARRAYS,
    ),
]
