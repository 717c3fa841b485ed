"""Setting one fit beside the peers, and naming the cause of each difference."""

from dataclasses import replace

import numpy as np
from baselines import logistic
from real_data_parts import peers
from scipy import special, stats

import mislogit as ml

CLOSE = 1e-5  # of a standard error, or relative
CRITICAL = stats.chi2.isf(0.05, 1)


def r_jobs(design, fit):
    """Those that R finishes in seconds."""
    n, k = design.Z.shape
    wanted = {
        "detectseparation": n <= 3000 and k <= 60,
        "glm": fit.method == "mle",
        "brglm2": fit.method == "firth" and n * k * k <= 4e6,
        "logistf": fit.method == "firth" and 1 < k <= 20 and n <= 1000,
    }
    return [job for job, is_wanted in wanted.items() if is_wanted]


def verdict(note, what, agrees, detail=""):
    note(f"agrees: {what}" if agrees else f"UNEXPLAINED {what}", detail)
    return agrees


def compare(case, fit, design, folder, note):
    kept = np.delete(np.arange(len(case.frame)), fit.dropped_rows)
    same = verdict(note, "rows dropped", np.array_equal(kept, design.rows))
    same &= verdict(note, "columns kept and dropped", list(fit.names) == design.names, design.collinear[:5])
    if not same:
        return
    complete = replace(case, frame=case.frame.iloc[kept])
    predicted = fit.predict(complete.arguments()[case.style == "formula"])
    error = np.abs(predicted - special.expit(design.Z @ fit.coef)).max()
    verdict(note, "predictions from the frame", error < 1e-7, error)
    _separation(fit, design, folder, note)
    if fit.method == "mle":
        _mle(case, fit, design, folder, note)
    elif fit.method == "firth":
        _firth(fit, design, folder, note)


def _separation(fit, design, folder, note):
    found = fit.separation
    if theirs := peers.read_r(design, "detectseparation", folder):
        agrees = theirs["separated"] == (found.kind != "none")
        verdict(note, "separation, with detectseparation", agrees, found.kind)
    if found.kind == "none" or design.Z.size > 1e6:
        return
    if not (theirs := peers.separation(design)):
        note("peer: the linear program over all rows failed", "")
        return
    rows = np.array_equal(found.rows, design.rows[theirs["rows"]])
    terms = list(found.diverging) == [design.names[j] for j in theirs["diverging"]]
    detail = len(found.rows), len(theirs["rows"]), len(found.diverging), len(theirs["diverging"])
    verdict(note, "separated rows and terms, with one linear program", rows and terms, detail)


def _mle(case, fit, design, folder, note):
    if fit.inflation != 1:
        note("by design: rescaled for many predictors, so method='mle' is compared", fit.inflation)
        shown, fit = fit, ml.fit(*case.arguments(), **case.options, method="mle", threads=1)
        verdict(note, "rescaled slopes", np.allclose(shown.coef[1:] * shown.inflation, fit.coef[1:]))
    theirs = peers.statsmodels_fit(design)
    error = max(np.max(np.abs(fit.coef - theirs["coef"]) / fit.se), abs(fit.loglik - theirs["loglik"]))
    verdict(note, "MLE and log-likelihood, with statsmodels", error < CLOSE, error)
    if not (theirs := peers.read_r(design, "glm", folder)):
        note("UNEXPLAINED failure of glm", "")
        return
    error = np.max(np.maximum(np.abs(fit.coef - theirs["coef"]), np.abs(fit.se - theirs["se"])) / fit.se)
    if error >= CLOSE and np.abs(design.Z @ fit.coef).max() > 30:
        se = np.sqrt(np.diag(logistic.covariance(design.Z, design.y, fit.coef, "hc2")))
        if np.allclose(se, fit.se, rtol=CLOSE, atol=0):
            note("peer: glm clips linear predictors at 30; NumPy agrees with our errors", error)
            return
    verdict(note, "MLE and HC2 errors, with glm and sandwich", error < CLOSE, error)


def _firth(fit, design, folder, note):
    def height(coef):
        theta = np.linalg.solve(design.to_user, coef)
        return peers.firth_objective(theta, design.Z @ design.to_user, design.y)

    top, gradient, factor = height(fit.coef)
    step = np.linalg.norm(np.linalg.solve(factor.T, gradient))
    verdict(note, "Firth's score equation, in NumPy", step < CLOSE, step)
    for job in sorted(set(r_jobs(design, fit)) & {"brglm2", "logistf"}):
        theirs = peers.read_r(design, job, folder)
        if not theirs or not np.isfinite(theirs["coef"]).all():
            note(f"peer: {job} failed or did not converge", "")
        elif np.max(np.abs(fit.coef - theirs["coef"]) / fit.se) > 10 * CLOSE:
            excess = top - height(theirs["coef"])[0]
            if abs(excess) < 1e-9:
                note("tie: two maxima of Firth's objective are equally high", job)
            elif excess > 0:
                note(f"peer: {job} stopped at a lower penalised likelihood", excess)
            else:
                note("ours: Firth's estimate is a lower maximum", (job, excess))
        elif job == "brglm2":
            error = np.abs(theirs["se"] / fit.se - 1).max()
            verdict(note, "Firth's estimate and errors, with brglm2", error < 10 * CLOSE, error)
        else:
            note("agrees: Firth's estimate, with logistf", "")
            _profiles(fit, design, theirs, note)


def _profiles(fit, design, theirs, note):
    """The larger p-value and the wider limit are right if a third search reaches them.

    A profile that misses the highest maximum errs the other way. The worst gap of each sign is judged.
    """
    ours = stats.chi2.isf(fit.pvalues[1:], 1)
    readable = theirs["pvalues"] > 1e-10  # logistf subtracts from 1
    statistics = np.where(readable, stats.chi2.isf(theirs["pvalues"], 1), np.maximum(ours, 40))
    gaps = (statistics - ours) / np.maximum(ours, 1)
    tests = [(j + 1, 0, min(ours[j], statistics[j])) for j in (gaps.argmax(), gaps.argmin())]
    _arbitrate(fit, design, "p-values", gaps, tests, note)

    ends = fit.conf_int()[1:]
    gaps = (ends - theirs["ends"]) * [-1, 1] / fit.se[1:, None]
    pairs = (ends, gaps.argmax()), (theirs["ends"], gaps.argmin())
    _arbitrate(fit, design, "limits", gaps, [(k // 2 + 1, e.flat[k], CRITICAL) for e, k in pairs], note)


def _arbitrate(fit, design, what, gaps, claims, note):
    """`claims` holds ours and then logistf's: a coefficient, a value, and the drop there."""

    def holds(j, value, drop):
        return peers.profile_drop(design, fit.coef, j, value, drop + 2e-3) <= drop + 2e-3

    if np.abs(gaps).max() <= 1e-3:
        note(f"agrees: profile {what}, with logistf", "")
    if not gaps.max() <= 1e-3:
        missed = f"peer: logistf's profile {what} miss a higher maximum"
        note(missed if holds(*claims[0]) else f"UNEXPLAINED profile {what}", (gaps.max(), claims[0]))
    if gaps.min() < -1e-3:
        wrong = f"peer: logistf's profile {what} lie beyond any maximum found"
        note(
            f"ours: profile {what} miss a higher maximum" if holds(*claims[1]) else wrong,
            (gaps.min(), claims[1]),
        )
