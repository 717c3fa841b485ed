"""P-values after selection, by repeated sample splitting (Meinshausen, Meier and Bühlmann 2009)."""

from dataclasses import dataclass, replace
from math import ceil, log
from typing import Any

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.data import Problem, as_problem
from mislogit.errors import InputError
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_list, format_pvalue
from mislogit.runtime.options import Seed, check_count, make_generator
from mislogit.selection.candidates import check_keep, count_candidates, noise_lambda, screening_lasso
from mislogit.selection.columns import WorkingCopy
from mislogit.selection.folds import deal, smaller_class
from mislogit.selection.jobs import Job, run_jobs
from mislogit.selection.lasso import Lasso
from mislogit.selection.linear import Predictor
from mislogit.selection.refit import robust_pvalues
from mislogit.selection.rivals import guard_pvalues
from mislogit.selection.taming import tame

LEAST_QUANTILE = 0.05
EVENTS_A_COLUMN = 10  # of the smaller class, in the half that tests
LEAST_SCREEN = 3
UNSCREENED = 30  # so few columns are all tested, if the events allow
STRIDE = 0.95
MOST_SPLITS = 10_000
LEAST_EVENTS = 4
THREADED_CELLS = 100_000
SUMMARY_ROWS = 30


@dataclass(frozen=True, repr=False, eq=False)
class SplitPValues:
    """The result of `split_pvalues`.

    Attributes
    ----------
    pvalues : ndarray
        One for each column, with none for the intercept. They are already adjusted for the number of columns:
        rejecting those below 0.05 keeps the chance of any false rejection at 5%.
    frequency : ndarray
        The share of the splits in which each column passed the screen.
    names : tuple of str
        The columns.
    n_splits : int
    """

    pvalues: Floats
    frequency: Floats
    n_splits: int
    _predictor: Predictor

    @property
    def names(self) -> tuple[str, ...]:
        return self._predictor.encoding.names

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each column."""
        return make_frame(
            {"name": list(self.names), "pvalue": self.pvalues, "frequency": self.frequency}, backend
        )

    def _smallest(self, below: float) -> Indices:
        return np.argsort(self.pvalues, kind="stable")[: np.count_nonzero(self.pvalues < below)]

    def summary(self) -> Summary:
        """The columns with the least p-values."""
        rows, names = self._smallest(1)[:SUMMARY_ROWS], self.names
        table = {
            "column": [names[j] for j in rows],
            "adjusted p": [format_pvalue(value) for value in self.pvalues[rows]],
            "screened in": [f"{share:.0%}" for share in self.frequency[rows]],
        }
        others = np.delete(self.pvalues, rows)
        notes = [f"The least p-value of a column not shown is {others.min():.2g}."] if len(others) else []
        facts = {**self._predictor.facts(), "Splits": f"{self.n_splits:,}"}
        return Summary("Multi-split p-values", facts, table if len(rows) else {}, notes)

    def __repr__(self) -> str:
        names = self.names
        found = format_list(names[j] for j in self._smallest(0.05)) or "none"
        return f"<SplitPValues: {len(self.pvalues):,} columns, {self.n_splits:,} splits; below 0.05: {found}>"


def _screen(whole: Lasso, copy: WorkingCopy, half: Problem, most: int, job: Job) -> Indices:
    """The kept columns, and up to `most` that the Lasso picks on this half."""
    lasso = Lasso(replace(half, X=whole.problem.X), whole.penalty, job, rough=True)
    lasso.leave_out(np.flatnonzero(~whole.usable))
    if count_candidates(lasso) <= min(most, UNSCREENED):
        return np.flatnonzero(lasso.usable)
    last = noise_lambda(lasso)
    count = ceil(log(last / max(lasso.lambda_max, last)) / log(STRIDE))
    steps = lasso.fit(last / STRIDE ** np.arange(count, -1, -1), copy, most_active=most)
    return np.union1d(np.flatnonzero(lasso.free), steps[-1].columns if steps else []).astype(np.intp)


def combine(pvalues: Floats) -> Floats:
    """One p-value from each column of splits: the best of its quantiles over their levels, paid for."""
    splits = len(pvalues)
    if splits == 1:
        return np.minimum(pvalues[0], 1)
    levels = np.arange(1, splits + 1)[:, None] / splits
    scaled = (np.sort(pvalues, axis=0) / levels)[ceil(LEAST_QUANTILE * splits) - 1 :]
    return np.minimum((1 - log(LEAST_QUANTILE)) * scaled.min(axis=0), 1)


def split_pvalues(
    X: Any,
    y: Any,
    *,
    n_splits: int = 50,
    keep: Any = None,
    max_size: int | None = None,
    seed: Seed = None,
    intercept: bool = True,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> SplitPValues:
    """Test every column, however many there are, with control of the family-wise error.

    The Lasso screens the columns on a random half of the data, and `fit` tests those on the other half with
    its robust covariance. Many such splits are combined, and each finding must also hold up beside the
    columns that best predict it. The link may be wrong, but few columns may matter.

    Parameters
    ----------
    X, y
        Predictors and a response, or a formula and a frame.
    n_splits : int
        The number of random splits.
    keep : name, position, or a sequence or mask of them, optional
        Columns or terms that pass every screen.
    max_size : int, optional
        The most other columns that a screen may pass. By default one for every 20 of the smaller class.
    seed : int or Generator, optional
        For the splits. Pass one to make the result repeat.
    intercept, freq_weights, sampling_weights, trials, offset, event, missing, threads, progress
        As in `lasso_path`.

    Returns
    -------
    SplitPValues

    Examples
    --------
    >>> import numpy as np, mislogit as ml
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((300, 2000))
    >>> y = (X[:, 3] - X[:, 7]) ** 3 + rng.logistic(size=300) > 0
    >>> np.flatnonzero(ml.split_pvalues(X, y, seed=0).pvalues < 0.05).tolist()
    [3, 7]
    """
    job, rng = Job.check(threads, progress, "splits"), make_generator(seed)
    n_splits = check_count("n_splits", n_splits, most=MOST_SPLITS)
    problem = as_problem(
        X, y, intercept=intercept, freq_weights=freq_weights, sampling_weights=sampling_weights,
        trials=trials, offset=offset, event=event, missing=missing,
    )  # fmt: skip
    if (events := smaller_class(problem)) < LEAST_EVENTS:
        raise InputError(
            f"Splitting needs at least {LEAST_EVENTS} of each class, but one class has {events:g}."
        )
    most = max(ceil(events / 2 / EVENTS_A_COLUMN), LEAST_SCREEN)
    if max_size is not None:
        most = check_count("max_size", max_size)
    kept = check_keep(problem, keep)
    job = job.alone_if(problem.X.size < THREADED_CELLS)
    whole = screening_lasso(problem, kept, job, rough=True)
    problem = whole.problem
    if tamed := tame(whole):
        whole = screening_lasso(tamed.problem, kept, job, rough=True)
    copy = whole.make_copy(np.array([noise_lambda(whole)]))

    def split(own_seed: int, job: Job) -> tuple[Indices, Floats]:
        first, second = deal(problem, 2, None, make_generator(own_seed)).split(0)
        columns = _screen(whole, copy, first, most, job)
        return columns, len(columns) * robust_pvalues(second, columns, job.threads)

    results = run_jobs(split, rng.integers(2**63, size=n_splits).tolist(), job, "splits")
    counts = np.bincount(np.concatenate([columns for columns, _ in results]), minlength=problem.X.shape[1])
    seen = np.flatnonzero(counts)
    table, pvalues = np.ones((n_splits, len(seen))), np.ones(len(counts))
    for row, (columns, adjusted) in zip(table, results, strict=True):
        row[np.searchsorted(seen, columns)] = adjusted
    pvalues[seen] = combine(table)
    if len(findings := np.flatnonzero(pvalues < 1)):
        guarded = guard_pvalues(problem, whole, findings, np.flatnonzero(2 * counts > n_splits))
        pvalues[findings] = np.maximum(pvalues[findings], guarded)
    return SplitPValues(pvalues, counts / n_splits, n_splits, Predictor.of(problem))
