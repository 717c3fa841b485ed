"""What a user does next with a fit. Each call must give finite numbers or a clear refusal, in good time."""

import time
import warnings

import numpy as np

import mislogit as ml

SLOW_SECONDS = 3

# The words of a message that is a true answer, and its kind.
EXPECTED = {
    "were dropped as collinear": "some of a term's columns were dropped as collinear",
    "separate the data, so coef holds Firth": "the selected columns separate the data",
    "needs independent columns": "the columns are collinear",
    "Resamples of an mDYPL fit": "the fit is mDYPL",
    "each class in at least two folds": "one class is too rare",
    "The model has no predictors": "no predictor is left",
}


def _text(result):
    str(result.summary())
    return 0


def _influence(fit):
    """Cook's distance is NaN at a leverage of 1, as documented."""
    table = ml.influence(fit).to_frame()
    return table[table.leverage < 1 - 1e-9].to_numpy(float)


def calls(case, fit, thorough):
    yield "summary", lambda: _text(fit) + np.c_[fit.coef, fit.se, fit.pvalues, fit.conf_int()]
    if len(fit.coef) <= 100:  # the directions of hundreds of coefficients are known to take minutes
        yield "separation", lambda: _text(fit.separation)
    yield "diagnose", lambda: _text(ml.diagnose(fit))
    yield "marginal_effects", lambda: ml.marginal_effects(fit).conf_int()
    yield "influence", lambda: _influence(fit)
    yield "lr_test", lambda: fit.lr_test(None if len(fit.coef) <= 100 else fit.names[-1]).pvalue
    if thorough:
        data = {name: value for name, value in case.options.items() if name != "collinear"} | {"threads": 1}
        yield "select", lambda: ml.select(*case.arguments(), **data).coef
        yield "lasso_cv", lambda: ml.lasso_cv(*case.arguments(), **data, seed=0).lambda_min
        yield "bootstrap", lambda: ml.bootstrap(fit, 200, seed=0, threads=1).conf_int()
        yield "count_overlap", lambda: _text(ml.count_overlap(*case.arguments(), **data, time_limit=0.3))


def follow_up(case, fit, thorough, note):
    for name, call in calls(case, fit, thorough):
        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                finite = np.isfinite(call()).all()
                note(f"ran: {name}" if finite else f"UNEXPLAINED NaN or infinity from {name}", "")
            except TimeoutError:
                note(f"UNEXPLAINED hang in {name}", "")
            except Exception as error:
                _classify(name, "refused", error, note)
        for warning in caught:
            _classify(name, "warned", warning.message, note)
        if (seconds := time.process_time() - start) > SLOW_SECONDS:
            note(
                f"slow: {name} took over {SLOW_SECONDS} s", f"{seconds:.1f} s, {fit.n_obs} x {len(fit.coef)}"
            )


def _classify(name, verb, problem, note):
    kind = next((kind for words, kind in EXPECTED.items() if words in str(problem)), None)
    note(f"{verb}: {name}, {kind}" if kind else f"UNEXPLAINED {name} {verb}", repr(problem))
