"""Effects, influence, resampling and tests of the model. Every time includes the fit."""

from functools import partial

import harness
import numpy as np
from grids.model import after_fit, after_statsmodels
from r_peer import RPeer

TALL = (300, 6), (2_000, 20), (20_000, 20)
RESAMPLED = (300, 6), (1_000, 10), (10_000, 10)
# Fewer dummies would be one factor, and so a saturated model.
TESTED = (300, 9), (2_000, 12), (20_000, 12)
SIMULATED = (300, 9), (600, 9), (6_000, 9)
RESAMPLES, PEER_RESAMPLES = 199, 10
DRAWS = 2_000
# A variant reads its data as the main call does, so it meets only the two kinds of design.
VARIANT_INPUTS = "array", "sparse"


def ours(name, read, *args, cov=None, **options):
    """The function `name` of a fit, which has a covariance only if the function and its peers use one."""

    def call(fit, data):
        import mislogit as ml

        return read(getattr(ml, name)(fit, *args, **options))

    return after_fit(call, cov=cov)


def with_finite_estimates(data):
    """Without the columns that separate, since no peer has these functions for a penalised fit."""
    import mislogit as ml

    X, y = data["X"], data["y"]
    while (separation := ml.detect_separation(X, y)).kind != "none":
        X = np.delete(X, np.flatnonzero(separation.direction[1:])[-1], axis=1)
    return data | {"X": np.ascontiguousarray(X)}


Grid = partial(harness.Grid, prepare=with_finite_estimates)


def scaled(contender, scale):
    contender.scale = scale
    return contender


def typical_ratio(answer, reference, data):
    """For figures that have Monte Carlo error."""
    return np.abs(np.log(np.nanmedian(answer / reference)))


def typical_difference(answer, reference, data):
    return np.median(np.abs(answer - reference) / np.abs(reference))


def statsmodels_effects(result, Z):
    effects = result.get_margeff(dummy=True)
    return (effects.margeff_se, effects.margeff)[1]


def statsmodels_distances(result, Z):
    return result.get_influence().cooks_distance[0]


def numpy_bootstrap(data):
    from baselines.checks import newton, pairs_bootstrap

    Z = np.c_[np.ones(len(data["y"])), data["X"]]

    def call():
        newton(Z, data["y"])
        return pairs_bootstrap(Z, data["y"], PEER_RESAMPLES - 1, np.random.default_rng(0)).std(axis=0)

    return call


def fastglm_bootstrap(resample):
    refit = f"{resample}; fastglm(Z[i, ], drawn, family = binomial(), method = 2)$coefficients"
    call = f"set.seed(1); apply(replicate({PEER_RESAMPLES}, {{ {refit} }}), 1, sd)"
    setup = "Z <- cbind(1, X); chance <- fastglm(Z, y, family = binomial())$fitted.values"
    return RPeer("fastglm", call, setup, RESAMPLES / PEER_RESAMPLES)


def numpy_posterior(result, Z):
    from baselines.checks import importance_mean

    y, rng = result.model.endog, np.random.default_rng(0)
    return importance_mean(Z, y, result.params, result.cov_params(), DRAWS, rng)


def added_columns(Z, eta, kind):
    """Without those that repeat a column, as the square of a dummy does, or that are zero."""
    if kind == "link":
        return np.c_[eta**2, eta**3]
    if kind == "information":
        left, right = np.triu_indices(Z.shape[1])
        return Z[:, left] * Z[:, right] * np.tanh(eta / 2)[:, None]
    left, right = np.triu_indices(Z.shape[1] - 1)
    return Z[:, left + 1] * Z[:, right + 1]


def score_statistic(Z, y, eta, kind):
    """By Gram matrices, which is quicker than the baseline's decomposition."""
    chance = 1 / (1 + np.exp(-eta))
    root = np.sqrt(chance * (1 - chance))
    columns = np.c_[Z, added_columns(Z, eta, kind)]
    score = (y - chance) @ columns
    columns *= root[:, None]
    gram = columns.T @ columns
    scale = 1 / np.sqrt(np.maximum(np.diag(gram), 1e-300))
    return scale * score @ np.linalg.pinv(gram * scale * scale[:, None], 1e-13, True) @ (scale * score)


def after_numpy(read):
    """`read(Z, y, eta)` after a plain Newton fit, which beats statsmodels on small data."""

    def contender(data):
        from baselines.checks import newton

        Z, y = np.c_[np.ones(len(data["y"])), data["X"]], data["y"]
        return lambda: [read(Z, y, Z @ newton(Z, y))]

    return contender


def grouped_statistic(Z, y, eta):
    from baselines.checks import hosmer_lemeshow

    return hosmer_lemeshow(y, 1 / (1 + np.exp(-eta)))


def simulated_statistics(Z, y, eta, kind="information", count=PEER_RESAMPLES - 1):
    from baselines.checks import newton

    chance = 1 / (1 + np.exp(-eta))
    for drawn in np.random.default_rng(0).random((count, len(y))) < chance:
        score_statistic(Z, drawn, Z @ newton(Z, drawn), kind)
    return score_statistic(Z, y, eta, kind)


def statsmodels_checks(result, Z):
    """Cook's distances and three score tests, with one bootstrap if any rejects. It looks for no remedy."""
    from scipy.special import chdtrc

    y, eta = result.model.endog, result.fittedvalues
    statsmodels_distances(result, Z)
    for kind in ("link", "quadratic", "information"):
        if chdtrc(added_columns(Z[:1], eta[:1], kind).size, score_statistic(Z, y, eta, kind)) < 0.025:
            simulated_statistics(Z, y, eta, kind, RESAMPLES)
            break
    return result.params


def our_diagnosis(fit, data):
    import mislogit as ml

    ml.diagnose(fit)
    return fit.coef


def statistic(test):
    return [test.statistic]


def by_chi2(kind, sizes, peer):
    return Grid(
        f'specification_test("{kind}", reference="chi2")',
        sizes,
        ours("specification_test", statistic, kind, reference="chi2"),
        {"NumPy": after_numpy(peer)},
        inputs=harness.Grid.inputs if kind == "information" else VARIANT_INPUTS,
        tolerance=0.05,
    )


def bootstrap(kind, resample, peers):
    return Grid(
        f'bootstrap(kind="{kind}"), {RESAMPLES} resamples',
        RESAMPLED,
        ours("bootstrap", lambda result: result.se, RESAMPLES, kind=kind, seed=0),
        {f"R fastglm loop, scaled from {PEER_RESAMPLES}": fastglm_bootstrap(resample)} | peers,
        inputs=harness.Grid.inputs if kind == "pairs" else VARIANT_INPUTS,
        tolerance=0.5,
        error=typical_ratio,
    )


LOOP, SHARE = f"NumPy loop, scaled from {PEER_RESAMPLES}", RESAMPLES / PEER_RESAMPLES

RACES = [
    Grid(
        "marginal_effects",
        TALL,
        ours("marginal_effects", lambda result: result.effect, cov="robust"),
        {"statsmodels": after_statsmodels(statsmodels_effects, cov_type="HC0")},
    ),
    Grid(
        "influence",
        TALL,
        ours("influence", lambda result: result.cooks_distance),
        {"statsmodels": after_statsmodels(statsmodels_distances)},
        tolerance=1e-3,
    ),
    bootstrap(
        "pairs",
        "i <- sample(length(y), replace = TRUE); drawn <- y[i]",
        {LOOP: scaled(numpy_bootstrap, SHARE)},
    ),
    bootstrap("parametric", "i <- TRUE; drawn <- rbinom(length(y), 1, chance)", {}),
    Grid(
        f"posterior_mean, {DRAWS:,} draws",
        ((300, 6), (500, 10), (5_000, 10)),
        ours("posterior_mean", lambda result: result.coef, 10.0, n_draws=DRAWS, seed=0),
        {"statsmodels and NumPy": after_statsmodels(numpy_posterior)},
        tolerance=0.2,
        error=typical_difference,
    ),
    *(
        by_chi2(kind, sizes, partial(score_statistic, kind=kind))
        for kind, sizes in (("information", TESTED), ("quadratic", TESTED), ("link", TESTED))
    ),
    by_chi2("hosmer_lemeshow", TESTED, grouped_statistic),
    Grid(
        f"specification_test, {RESAMPLES} resamples",
        SIMULATED,
        ours("specification_test", statistic, n_resamples=RESAMPLES, seed=0),
        {LOOP: scaled(after_numpy(simulated_statistics), SHARE)},
        inputs=VARIANT_INPUTS,
        tolerance=0.05,
    ),
    Grid(
        "diagnose",
        SIMULATED,
        after_fit(our_diagnosis, cov=None),
        {"statsmodels and NumPy": after_statsmodels(statsmodels_checks)},
    ),
]
