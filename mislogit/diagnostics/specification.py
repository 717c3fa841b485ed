"""`specification_test`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from mislogit._core.added import AddedColumns
from mislogit._types import Floats
from mislogit.diagnostics.directions import MAX_CYCLES, link_directions, product_directions
from mislogit.diagnostics.grouping import binomial_variance, group_df, group_statistics, make_groups
from mislogit.diagnostics.subject import SATURATED, Statistics, Subject, simulate, subject_of
from mislogit.errors import ConvergenceError, InputError
from mislogit.model.model import blas_limit, require_room
from mislogit.model.result import Fit, solution_of
from mislogit.report.frame import make_frame
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_number, format_pvalue
from mislogit.resampling.draws import MAX_RESAMPLES, has_whole_counts
from mislogit.runtime.options import Seed, check_choice, check_count, check_flag, make_generator
from mislogit.runtime.threads import count_threads, serial_blas

TITLES = {
    "information": "Information-matrix test",
    "link": "Link test",
    "quadratic": "Test for squares and interactions",
    "hosmer_lemeshow": "Hosmer-Lemeshow test",
}
RESAMPLES = (999, 499, 199)  # the default is the first of these that fits in the budget
FEW_RESAMPLES = 20
BOOTSTRAP_CYCLES = 6e9
MAX_GROUPS = 1000


@dataclass(frozen=True, repr=False, eq=False)
class SpecificationTest:
    """A test of the hypothesis that the model is right.

    Attributes
    ----------
    kind : str
        Which test it is.
    statistic : float
    df : int
        For the score tests, the numerical rank of the added columns.
    pvalue : float
    reference : {"bootstrap", "chi2", "scaled chi2"}
        Where `pvalue` comes from.
    n_resamples : int
        0 without a bootstrap.
    chi2_pvalue : float
        From plain chi-squared on `df` degrees of freedom, whatever the reference.
    notes : tuple of str
        Each way in which the test was adapted to the data.
    groups : dict of ndarray
        Hosmer and Lemeshow's "size", "observed" and "expected", by rising risk. Empty for other kinds.
    """

    kind: str
    statistic: float
    df: int
    pvalue: float
    reference: str
    n_resamples: int
    chi2_pvalue: float
    notes: tuple[str, ...]
    groups: Mapping[str, Floats]

    def summary(self) -> Summary:
        """The result, and how it was reached."""
        facts = {
            "Statistic": f"{format_number(self.statistic)} on {self.df} df",
            "p-value": format_pvalue(self.pvalue),
            "Reference": f"parametric bootstrap, {self.n_resamples:,} resamples"
            if self.n_resamples
            else self.reference.replace("chi2", "chi-squared"),
        }
        table = {name: [f"{round(v, 2):,.12g}" for v in values] for name, values in self.groups.items()}
        if table:
            table = {"group": [str(g + 1) for g in range(len(table["size"]))]} | table
        return Summary(TITLES[self.kind], facts, table, self.notes)

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row, as a "pandas", "polars" or "pyarrow" frame."""
        fields = ("kind", "statistic", "df", "pvalue", "reference")
        return make_frame({name: [getattr(self, name)] for name in fields}, backend)

    def __repr__(self) -> str:
        return str(self.summary())


def specification_test(
    fit: Fit,
    kind: str = "information",
    *,
    reference: str = "auto",
    n_resamples: int | None = None,
    groups: int | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool = True,
) -> SpecificationTest:
    """Test whether the fitted model could have produced the data.

    Parameters
    ----------
    fit : Fit
    kind : {"information", "link", "quadratic", "hosmer_lemeshow"}
        "information" asks whether the scores' variance K equals the information J (Hjort 1990), as the
        model-based standard errors assume. "link" is the score test for the square and the cube of the
        linear predictor, and "quadratic" for the predictors' squares and products. "hosmer_lemeshow"
        compares observed with expected events in groups of similar risk.
    reference : {"auto", "bootstrap", "chi2"}
        "auto" takes a parametric bootstrap wherever chi-squared is unreliable, unless that would run for
        more than a few seconds. It then uses a chi-squared scaled to the statistic's variance, and says so.
    n_resamples : int, optional
        Asks for a bootstrap of this size. By default it has from 199 to 999 resamples.
    groups : int, optional
        For "hosmer_lemeshow"; 10 by default. Ties are never split, so there may be fewer.
    seed : int or Generator, optional
        For the bootstrap. Pass one to make the result repeat.
    threads : int, optional
        As in `fit`.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    SpecificationTest

    Raises
    ------
    InputError
        The model is saturated, or the fit has clusters or sampling weights.
    SeparationError
        The data are completely separated.

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.fit([0, 1, 2, 3, 4], [2, 19, 21, 20, 38], trials=40)
    >>> test = ml.specification_test(result, "link")
    >>> test.df, test.pvalue < 0.01
    (2, True)
    """
    kind = check_choice("kind", kind, TITLES)
    reference = check_choice("reference", reference, ("auto", "bootstrap", "chi2"))
    if n_resamples is not None:
        if reference == "chi2":
            raise InputError('n_resamples does not apply to reference="chi2".')
        reference, n_resamples = "bootstrap", check_count("n_resamples", n_resamples, 19, MAX_RESAMPLES)
    if groups is not None and kind != "hosmer_lemeshow":
        raise InputError('groups applies only to kind="hosmer_lemeshow".')
    groups = 10 if groups is None else check_count("groups", groups, 3, MAX_GROUPS)
    # An unseeded generator takes as long to make as a small test, so that waits until one is needed.
    rng = None if seed is None else make_generator(seed)
    label = "specification test" if check_flag("progress", progress) else None
    with blas_limit(len(solution_of(fit).estimate.theta)):
        subject = subject_of(fit, count_threads(threads))
        test = grouped_test(subject, groups) if kind == "hosmer_lemeshow" else score_test(subject, kind)
    if reference == "chi2" or (reference == "auto" and test.trusts_chi2):
        return test.result
    with serial_blas:
        if reference == "bootstrap":
            return test.bootstrapped(n_resamples or RESAMPLES[0], make_generator(rng), label)
        return test.refined(RESAMPLES, BOOTSTRAP_CYCLES, make_generator(rng), label)


@dataclass(slots=True)
class Test:
    """A result against plain chi-squared, and the means to refer its statistic to something better."""

    subject: Subject
    result: SpecificationTest
    statistics: Statistics
    cycles: float  # for one statistic
    kernel: AddedColumns | None = None

    @property
    def trusts_chi2(self) -> bool:
        if self.subject.separated or self.subject.crowded:
            return False
        return self.result.kind == "link" if self.kernel else self._group_variances().min() >= 0.5

    def bootstrapped(self, count: int, rng: "np.random.Generator", label: str | None) -> SpecificationTest:
        values = simulate(self.subject, self.statistics, count, rng, label)
        # Discrete data repeat the observed value, up to rounding.
        larger = int((values >= self.result.statistic * (1 - 1e-6) - 1e-12).sum())
        pvalue = (1 + larger) / (1 + len(values))
        return replace(self.result, pvalue=pvalue, reference="bootstrap", n_resamples=len(values))

    def refined(
        self, sizes: tuple[int, ...], most_cycles: float, rng: "np.random.Generator", label: str | None
    ) -> SpecificationTest:
        """The first bootstrap of these sizes that fits in the budget, or else a scaled chi-squared."""
        result, can_draw = self.result, has_whole_counts(self.subject.model.problem)
        for size in sizes:
            if can_draw and size * (self.cycles + self.subject.refit_cycles) <= most_cycles:
                return self.bootstrapped(size, rng, label)
        reason = '(reference="bootstrap") would take long' if can_draw else "needs whole numbers of people"
        note = (
            f"A bootstrap {reason}, so the reference is asymptotic: chi-squared, scaled to the statistic's "
        )
        # A law with a very long tail has low quantiles at usual levels, so scaling may only raise p.
        pvalue, moments = max(result.pvalue, self._pvalue_by_variance()), "variance."
        if can_draw and self.subject.crowded:
            values = simulate(self.subject, self.statistics, FEW_RESAMPLES, rng, label)
            by_mean = scipy.special.fdtrc(
                result.df, len(values) * result.df, result.statistic / values.mean()
            )
            pvalue, moments = (
                max(pvalue, float(by_mean)),
                f"variance, or its mean in {len(values)} resamples.",
            )
        return replace(result, pvalue=pvalue, reference="scaled chi2", notes=(*result.notes, note + moments))

    def _pvalue_by_variance(self) -> float:
        """Rare events and long-tailed predictors give the statistic more variance than chi-squared has."""
        result = self.result
        if self.kernel:
            excess = self.kernel.excess_variance(self.subject.estimate.theta)
        else:
            excess = float((1 / self._group_variances() - 6 / result.groups["size"]).sum())
        scale = max(1, 1 + excess / (2 * result.df))
        return float(scipy.special.chdtrc(result.df / scale, result.statistic / scale))

    def _group_variances(self) -> Floats:
        return binomial_variance(self.result.groups["size"], self.result.groups["expected"])


def _against_chi2(
    subject: Subject, kind: str, statistic: float, df: int, note: str | None, groups: Mapping[str, Floats]
) -> SpecificationTest:
    notes = [note] if note else []
    if subject.separated:
        notes.append("The data are separated, so the test is made at Firth's estimate.")
    pvalue = float(scipy.special.chdtrc(df, statistic))
    return SpecificationTest(kind, statistic, df, pvalue, "chi2", 0, pvalue, tuple(notes), groups)


def score_test(subject: Subject, kind: str, most_cycles: float = MAX_CYCLES) -> Test:
    model = subject.model
    if kind == "link":
        directions = link_directions(subject)
    else:
        directions = product_directions(subject, kind == "information", most_cycles)
    if not len(directions.pairs):
        raise InputError(SATURATED)
    kernel = directions.kernel(model)
    statistic = float(kernel.statistics(subject.estimate.theta[None], model.problem.y[None])[0])
    if np.isnan(statistic):
        raise ConvergenceError("The information matrix is singular. Look for extreme values or offsets.")
    if not kernel.rank:
        raise InputError(
            f"The columns that the {kind} test would add are all in the model already, so there is nothing "
            "to test. This is so for a saturated model, which has a free probability for each distinct row."
        )
    result = _against_chi2(subject, kind, statistic, kernel.rank, directions.note, {})
    return Test(subject, result, partial(directions.statistics, model), directions.cycles(model), kernel)


def grouped_test(subject: Subject, count: int) -> Test:
    model = subject.model
    require_room(model.design.n, model.design.k, 10, 0, "A test by groups")
    groups = make_groups(model, subject.estimate.theta, model.problem.y, count)
    df, found = group_df(subject, groups), len(groups.size)
    if groups.distinct <= model.design.k and (df < 1 or groups.statistic < 1e-10):
        raise InputError(SATURATED)
    if df < 1:
        raise InputError(f"Ties leave {found} groups, which the model fits exactly. Ask for more groups.")
    note = f"Tied probabilities share a group, which leaves {found} of {count}." if found < count else None
    table = {name: read_only(getattr(groups, name)) for name in ("size", "observed", "expected")}
    result = _against_chi2(subject, "hosmer_lemeshow", groups.statistic, df, note, table)
    return Test(subject, result, partial(group_statistics, model, count), 2e5 + 200 * model.design.n)
