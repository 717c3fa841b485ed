"""`fit`, the methods of its result, and `detect_separation`. Every time includes the fit."""

from functools import partial

import numpy as np
from harness import Grid
from races import clusters
from races import fit as fits
from scipy.special import logit

SIZES = (300, 6), (5_000, 20), (50_000, 20)
WIDE = (400, 60), (1_000, 120), (10_000, 120)
REFITTED = (300, 6), (2_000, 12), (20_000, 12)
FIRTH = {"firthmodels": fits.firthmodels, "R fastglm, Firth": fits.FASTGLM_FIRTH}
# L-BFGS is far from the fastest on data that take it more steps than this.
SKLEARN = {
    "scikit-learn": partial(fits.sklearn, max_iter=200),
    "scikit-learn Newton": partial(fits.sklearn, solver="newton-cholesky"),
}
SPARSE = "glum", "glum robust", "scikit-learn Newton"


def after_fit(read, **options):
    def contender(data):
        import mislogit as ml

        return lambda: read(ml.fit(data["X"], data["y"], **options), data)

    return contender


def after_statsmodels(read, link="Logit", **options):
    def contender(data):
        import statsmodels.api as sm

        Z = sm.add_constant(data["X"])
        return lambda: read(getattr(sm, link)(data["y"], Z).fit(disp=False, **options), Z)

    return contender


def with_verdict(data):
    import mislogit as ml

    return data | {"separated": ml.fit(data["X"], data["y"], cov=None).method != "mle"}


def same_estimator(peer, data):
    """Rare levels separate some samples, and Firth's estimate is then the one to match."""
    return ("firth" in peer.lower()) == data["separated"]


def with_clusters(data):
    return data | {
        "cluster": np.random.default_rng(0).integers(round(len(data["y"]) ** 0.5), size=len(data["y"]))
    }


def predictors(data):
    """What `predict` takes: the frame, if the fit came from a formula."""
    return data["y"] if isinstance(data["X"], str) else data["X"]


def our_predictions(data):
    import mislogit as ml

    fit = ml.fit(data["X"], data["y"])
    return lambda: fit.predict(predictors(data))


def sklearn_predictions(data):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(data["X"], data["y"])
    return lambda: model.predict_proba(data["X"])[:, 1]


def centre_error(answer, reference, data):
    """Widths differ between HC0 and our default, so intervals are compared by their linear predictors."""
    theirs, ours = (logit(ends).mean(axis=1) for ends in (answer, reference))
    return np.median(np.abs(theirs - ours)[np.isfinite(theirs + ours)])


def statsmodels_refits(result, Z):
    y, model = result.model.endog, type(result.model)
    reduced = (model(y, np.delete(Z, j, axis=1)).fit(disp=False) for j in range(1, Z.shape[1]))
    return [2 * (result.llf - fit.llf) for fit in reduced]


def numpy_profiles(data):
    from baselines.logistic import profile_interval

    Z = np.c_[np.ones(len(data["y"])), data["X"]]
    return lambda: profile_interval(Z, data["y"], 0)


numpy_profiles.scale = 7  # the fewest coefficients of any size

FALLING_BACK = {"prepare": with_verdict, "suits": same_estimator, "sparse_peers": SPARSE}

RACES = [
    Grid('fit(cov="model")', SIZES, fits.model_fit, fits.SMALL | SKLEARN | FIRTH, **FALLING_BACK),
    Grid(
        'fit(cov="model"), wide',
        WIDE,
        partial(fits.ours, cov="model", rescale=False),
        fits.LARGE | SKLEARN | {"R fastglm": fits.FASTGLM, "firthmodels": fits.firthmodels},
        **FALLING_BACK,
    ),
    Grid(
        "fit() and its p-values",
        SIZES,
        partial(fits.ours, read="pvalues", rescale=False),
        fits.HC0 | fits.ROBUST | {"firthmodels LR tests": partial(fits.firthmodels, tests=True)},
        **FALLING_BACK,
    ),
    Grid('fit(method="firth")', SIZES, fits.firth_fit, FIRTH),
    Grid(
        "Firth with all tests and intervals",
        REFITTED,
        fits.our_firth_inference,
        {"firthmodels": partial(fits.firthmodels, intervals=True)},
        tolerance=1e-3,
    ),
    Grid(
        'fit(link="probit")',
        SIZES,
        partial(fits.ours, link="probit", cov="model"),
        {
            "statsmodels": after_statsmodels(lambda result, Z: (result.bse, result.params)[1], "Probit"),
            "R fastglm": fits.fastglm("family = binomial('probit')"),
        },
    ),
    Grid(
        "fit(cluster=) and its p-values",
        SIZES,
        clusters.our_clusters,
        {"statsmodels": clusters.statsmodels_clusters, "glum": clusters.glum_clusters},
        with_clusters,
        sparse_peers=SPARSE,
    ),
    Grid(
        "detect_separation",
        SIZES,
        fits.our_separation,
        {"firthmodels": fits.firthmodels_separation},
    ),
    Grid(
        "Fit.predict",
        SIZES,
        our_predictions,
        {"scikit-learn": sklearn_predictions},
        sparse_peers=("scikit-learn",),
    ),
    Grid(
        "Fit.predict_interval",
        SIZES,
        after_fit(lambda fit, data: fit.predict_interval(predictors(data)), rescale=False),
        {
            "statsmodels HC0": after_statsmodels(
                lambda fit, Z: fit.get_prediction(Z).conf_int(), cov_type="HC0"
            )
        },
        error=centre_error,
    ),
    Grid(
        "Fit.lr_test, every slope",
        REFITTED,
        after_fit(lambda fit, data: fit.lr_test().statistic, cov="model"),
        {"statsmodels refits": after_statsmodels(statsmodels_refits)},
    ),
    Grid(
        "Fit.wald_test",
        SIZES,
        after_fit(lambda fit, data: [fit.wald_test(np.eye(len(fit.coef))[1:4]).statistic], cov="hc0"),
        {
            "statsmodels": after_statsmodels(
                lambda result, Z: [result.wald_test(np.eye(Z.shape[1])[1:4], scalar=True).statistic],
                cov_type="HC0",
            )
        },
    ),
    Grid(
        'Fit.conf_int(method="profile")',
        REFITTED,
        after_fit(lambda fit, data: fit.conf_int(method="profile"), cov="model"),
        {"NumPy, scaled from one term": numpy_profiles},
    ),
    Grid(
        "Fit.summary",
        SIZES,
        after_fit(lambda fit, data: str(fit.summary()) and fit.coef),
        {
            "statsmodels": after_statsmodels(
                lambda result, Z: str(result.summary()) and result.params, cov_type="HC0"
            )
        },
    ),
]
