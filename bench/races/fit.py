"""`fit`, Firth and `detect_separation`. Our calls include the standard errors; most peers' do not."""

from functools import cache, partial

import numpy as np
from harness import Race
from r_peer import RPeer
from simulate import logistic_data, one_hot_data, with_separating_dummy


def ours(data, read="se", **options):
    import mislogit as ml

    X, y = data["X"], data["y"]

    def call():
        result = ml.fit(X, y, **options)
        getattr(result, read)
        return result.coef

    return call


def statsmodels(data, cov_type="nonrobust", read="bse", **options):
    import statsmodels.api as sm

    X, y = sm.add_constant(data["X"]), data["y"]

    def call():
        result = sm.Logit(y, X).fit(disp=False, cov_type=cov_type, **options)
        getattr(result, read)
        return result.params

    return call


def estimator_call(model, data, **fit_options):
    def call():
        model.fit(data["X"], data["y"], **fit_options)
        return np.r_[model.intercept_, model.coef_.ravel()]

    return call


def sklearn(data, solver="lbfgs", tol=1e-7, max_iter=10_000):
    from sklearn.linear_model import LogisticRegression

    return estimator_call(LogisticRegression(C=np.inf, solver=solver, tol=tol, max_iter=max_iter), data)


def glum(data, robust=False):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-5, robust=robust)
    return estimator_call(model, data, store_covariance_matrix=robust)


@cache
def _compile_firthmodels():
    """Or numba's compilation would pass for one long call, and be counted as its time."""
    from firthmodels import FirthLogisticRegression

    model = FirthLogisticRegression(backend="numba").fit(*logistic_data(50, 2).values())
    model.lrt()
    model.conf_int(method="pl")


def firthmodels(data, tests=False, intervals=False):
    from firthmodels import FirthLogisticRegression

    model = FirthLogisticRegression(backend="numba")
    fit = estimator_call(model, data)
    _compile_firthmodels()

    def with_inference():
        coef = fit()
        model.lrt()
        return np.roll(model.conf_int(method="pl"), 1, axis=0) if intervals else coef

    return with_inference if tests or intervals else fit


def our_firth_inference(data):
    import mislogit as ml

    def call():
        result = ml.fit(data["X"], data["y"], method="firth")
        return np.r_[result.conf_int().ravel(), result.pvalues]

    return call


def our_separation(data):
    import mislogit as ml

    return lambda: ml.detect_separation(data["X"], data["y"]).direction != 0


def firthmodels_separation(data):
    from firthmodels import detect_separation

    return lambda: np.roll(~detect_separation(data["X"], data["y"]).is_finite, 1)


def fastglm(options):
    return RPeer("fastglm", f"fastglm(Z, y, {options}, method = 2)$coefficients", "Z <- cbind(1, X)")


FASTGLM, FASTGLM_FIRTH = fastglm("family = binomial()"), fastglm("family = binomial(), firth = TRUE")
LOGISTF = RPeer("logistf", "m <- logistf(y ~ X); t(cbind(m$ci.lower, m$ci.upper))")

LARGE = {"glum": glum, "scikit-learn": sklearn}
SMALL = LARGE | {"statsmodels": statsmodels, "R fastglm": FASTGLM}
HC0 = {"statsmodels HC0": partial(statsmodels, cov_type="HC0", read="pvalues")}
ROBUST = {"glum robust": partial(glum, robust=True)}
FIRTH = {"firthmodels": firthmodels, "R fastglm": FASTGLM_FIRTH}

model_fit, default_fit = partial(ours, cov="model"), partial(ours, read="pvalues")
firth_fit = partial(ours, method="firth")
data = partial(partial, logistic_data)

RACES = [
    Race('fit(cov="model"), 200 x 5', data(200, 5), model_fit, SMALL, 5),
    Race('fit(cov="model"), 10,000 x 20', data(10_000, 20, 2.0), model_fit, SMALL, 4),
    Race('fit(cov="model"), 1,000,000 x 50', data(1_000_000, 50, 2.0), model_fit, LARGE, 8),
    Race('fit(cov="model"), 4,000 x 1,200', data(4_000, 1_200), model_fit, LARGE, 3),
    Race("fit() and its p-values, 200 x 5", data(200, 5), default_fit, HC0 | ROBUST, 15),
    Race("fit() and its p-values, 1,000,000 x 50", data(1_000_000, 50, 2.0), default_fit, HC0 | ROBUST, 6),
    Race('fit(method="firth"), 200 x 5', data(200, 5), firth_fit, FIRTH, 4),
    Race(
        'fit(method="firth"), 100,000 x 50, rare events',
        data(100_000, 50, intercept=-5.5),
        firth_fit,
        FIRTH,
        4,
    ),
    Race(
        "Firth with all tests and intervals, 2,000 x 30",
        data(2_000, 30),
        our_firth_inference,
        {"firthmodels": partial(firthmodels, intervals=True), "R logistf": LOGISTF},
        5,
    ),
    Race(
        "detect_separation, 20,000 x 30",
        lambda: with_separating_dummy(logistic_data(20_000, 30)),
        our_separation,
        {"firthmodels": firthmodels_separation},
        10,
    ),
    Race(
        'fit(cov="model"), sparse one-hot 1,000,000 x 500',
        partial(one_hot_data, 1_000_000, 10, 51),
        model_fit,
        {"glum": glum},
        3,
    ),
    Race(
        "fit() and its p-values, sparse one-hot 1,000,000 x 500",
        partial(one_hot_data, 1_000_000, 10, 51),
        default_fit,
        ROBUST,
        3,
    ),
]
