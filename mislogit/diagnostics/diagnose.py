"""`diagnose`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mislogit._types import Indices
from mislogit.diagnostics.boundary import place_against_boundary
from mislogit.diagnostics.outliers import find_outliers
from mislogit.diagnostics.remedy import suggest_remedy
from mislogit.diagnostics.specification import SpecificationTest, Test, score_test
from mislogit.diagnostics.subject import Subject, subject_of
from mislogit.effects.influence import influence_in
from mislogit.errors import InputError, MislogitError
from mislogit.model.inflation import has_many_predictors
from mislogit.model.model import Model
from mislogit.model.result import Fit, solution_of
from mislogit.model.solution import Solution
from mislogit.report.frame import make_frame
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_list, format_pvalue
from mislogit.runtime.options import Seed, make_generator
from mislogit.runtime.threads import count_threads, serial_blas

LABELS = {
    "separation": "Separation",
    "too_many_predictors": "Too many predictors",
    "wrong_model": "Wrong model",
    "influential_rows": "Influential rows",
}

# The false alarms that each check may raise. They add up to less than 10%.
TEST_LEVELS = {"link": 0.025, "quadratic": 0.025, "information": 0.015}
OUTLIER_LEVEL = 0.015

TEST_CYCLES = 1e8
RESAMPLES = (999, 399, 199)
BOOTSTRAP_CYCLES = 1e9


@dataclass(frozen=True, eq=False)
class Finding:
    """One thing that is wrong with a fit.

    Attributes
    ----------
    kind : {"separation", "too_many_predictors", "wrong_model", "influential_rows"}
    message : str
        What was found, in a few sentences.
    next_call : str
        What to run next, with `fit` for the fit and `...` for its arguments.
    rows : ndarray
        The positions of the rows concerned, in the data as given.
    """

    kind: str
    message: str
    next_call: str
    rows: Indices = field(default_factory=lambda: read_only(np.zeros(0, dtype=np.intp)), repr=False)


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes
    ----------
    findings : tuple of Finding
    skipped : dict
        The reason for each check that could not be made, by its kind.
    """

    findings: tuple[Finding, ...]
    skipped: Mapping[str, str]

    @property
    def ok(self) -> bool:
        """Whether nothing was found."""
        return not self.findings

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kind of each finding."""
        return tuple(finding.kind for finding in self.findings)

    def summary(self) -> Summary:
        """Each finding with the call to make next, and which other checks were made."""
        facts = {LABELS[f.kind]: f"{f.message} Next: {f.next_call}" for f in self.findings}
        if clear := [
            label.lower() for kind, label in LABELS.items() if kind not in (*self.kinds, *self.skipped)
        ]:
            facts["No sign of"] = ", ".join(clear)
        notes = [f"Not checked: {LABELS[kind].lower()}. {reason}" for kind, reason in self.skipped.items()]
        count = len(self.findings)
        return Summary(f"Diagnosis: {count or 'no'} finding{'s' * (count != 1)}", facts, notes=notes)

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each finding, as a "pandas", "polars" or "pyarrow" frame."""
        fields = ("kind", "message", "next_call")
        columns = {name: np.array([getattr(f, name) for f in self.findings], dtype=str) for name in fields}
        return make_frame(columns, backend)

    def __repr__(self) -> str:
        return str(self.summary())


def diagnose(fit: Fit, *, seed: Seed = 0, threads: int | None = None) -> Diagnosis:
    """Report what is wrong with a fit, and the call to make next.

    It looks for separation, too many predictors, a wrong model and influential rows. When the model is
    right, the last two raise a false alarm less than 10% of the time.

    Parameters
    ----------
    fit : Fit
    seed : int or Generator, optional
        For the bootstrap that confirms a wrong model. It is fixed by default, so that a report repeats.
    threads : int, optional
        As in `fit`.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.diagnose(ml.fit([0, 1, 2, 3, 4], [4, 10, 21, 29, 36], trials=40)).ok
    True
    >>> ml.diagnose(ml.fit([0, 1, 2, 3, 4], [30, 12, 5, 14, 36], trials=40)).findings[-1].next_call
    'mislogit.fit(np.c_[X, X[:, 0] * X[:, 0]], ...)'
    """
    solution, rng, threads = solution_of(fit), make_generator(seed), count_threads(threads)
    # Changed or missing data are an error, and not a check to skip.
    model = replace(solution.data(), threads=threads)
    findings, skipped = [_separation(fit), _too_many_predictors(fit)], {}
    with serial_blas:
        for kind, check in (
            ("influential_rows", lambda: _influential_rows(solution, model)),
            # Wild rows alone can make a test reject, so they come first.
            ("wrong_model", lambda: _wrong_model(fit, subject_of(fit, threads, model), rng)),
        ):
            try:
                findings.append(check())
            except MislogitError as refusal:
                skipped[kind] = str(refusal)
    return Diagnosis(tuple(finding for finding in findings if finding), skipped)


def _separation(fit: Fit) -> Finding | None:
    separation = fit.separation
    if separation.kind == "none":
        return None
    advice = "The penalty alone keeps those estimates finite, so report intervals, or merge rare levels."
    return Finding("separation", f"{separation.describe()} {advice}", "fit.conf_int()", separation.rows)


def _too_many_predictors(fit: Fit) -> Finding | None:
    """Whether maximum likelihood overstates the effects by enough to matter, or cannot exist."""
    estimate = solution_of(fit).estimate
    slopes, rarer = estimate.scaling.slopes, min(estimate.events, estimate.total - estimate.events)
    if has_many_predictors(estimate) and (
        fit.method in ("mle", "mdypl") or fit.separation.kind == "complete"
    ):
        return Finding("too_many_predictors", *place_against_boundary(solution_of(fit)))
    if fit.method != "mle":
        return None
    if slopes >= 10 and rarer < 4 * slopes:
        message = (
            f"There are {slopes:,} slopes, and only {rarer:,.0f} observations in the smaller class. "
            "Maximum likelihood then overstates the effects."
        )
        return Finding("too_many_predictors", message, 'mislogit.fit(..., method="firth")')
    return None


def _wrong_model(fit: Fit, subject: Subject, rng: "np.random.Generator") -> Finding | None:
    rejections: dict[str, SpecificationTest] = {}
    for kind, level in TEST_LEVELS.items():
        if kind == "information" and rejections:
            break
        try:
            test = score_test(subject, kind, TEST_CYCLES)
        except InputError:  # the model cannot be wrong in that way
            continue
        # A rejection must hold under both references, so the costly one is seldom needed.
        if test.result.pvalue <= level:
            result = _confirmed(test, level, rng)
            if result.pvalue <= level:
                rejections[kind] = result
    if not rejections:
        return None

    evidence = "; ".join(
        f"{kind} test, p = {format_pvalue(test.pvalue)}" for kind, test in rejections.items()
    )
    advice, call = suggest_remedy(solution_of(fit), subject, tuple(rejections))
    message = f"The data contradict the model ({evidence}). {advice}"
    covariance = solution_of(fit).covariance
    if covariance is not None and covariance.kind != "model":
        message += " The robust standard errors still hold, for the model's best approximation to the truth."
    elif covariance is not None:
        remedy = 'cov="robust"' if fit.method == "mle" else 'cov="hc2"'
        message += " This fit's standard errors assume the model"
        message += "." if subject.separated else f"; those of {remedy} do not."
    return Finding("wrong_model", message, call)


def _confirmed(test: Test, level: float, rng: "np.random.Generator") -> SpecificationTest:
    """Against a better reference. A short bootstrap is enough, unless it ends near the level."""
    result = test.refined(RESAMPLES[-1:], BOOTSTRAP_CYCLES, rng, None)
    unclear = result.n_resamples and 1 / result.n_resamples < result.pvalue < 2.5 * level
    return test.refined(RESAMPLES, BOOTSTRAP_CYCLES, rng, None) if unclear else result


def _influential_rows(solution: Solution, model: Model) -> Finding | None:
    if solution.method == "mdypl":
        raise InputError("mDYPL does not show which rows are implausible. Use mislogit.influence(fit).")
    if solution.n_clusters and model.problem.trials is not None:
        raise InputError("Clustered trials may vary more than the model allows. Use mislogit.influence(fit).")
    outliers = find_outliers(model, solution.sandwich_estimate, influence_in(solution, model), OUTLIER_LEVEL)
    if outliers is None:
        return None
    several = len(outliers.rows) > 1
    message = (
        f"The {'rows at positions' if several else 'row at position'} {format_list(outliers.rows)} "
        f"{'have outcomes' if several else 'has an outcome'} that the other rows make implausible, and "
        f"{'move' if several else 'moves'} the estimate by {outliers.move:.1f} standard errors. "
        "Look for errors in the data before changing the model."
    )
    return Finding("influential_rows", message, "mislogit.influence(fit)", read_only(outliers.rows))
