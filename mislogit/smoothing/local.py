"""Local likelihood (Hjort 1990, Remark M)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy

from mislogit._core.linalg import MAX_NARROW
from mislogit._core.neighbours import KERNELS
from mislogit._types import Floats
from mislogit.data import as_problem
from mislogit.errors import InputError
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.options import check_between, check_choice, check_count, check_flag
from mislogit.runtime.threads import count_threads
from mislogit.smoothing.bandwidth import local_bandwidth, make_fitter, term_units
from mislogit.smoothing.curve import Curve
from mislogit.smoothing.evaluation import Smoother
from mislogit.smoothing.sample import as_bandwidth, as_points, as_sample
from mislogit.smoothing.terms import polynomial_terms, term_names


@dataclass(frozen=True, repr=False, eq=False)
class LocalFit(Curve):
    """What `local_fit` returns. It holds its own copy of the data.

    Attributes
    ----------
    at : ndarray
        The points of `prob`, one a row.
    bandwidth : ndarray
        One for each predictor.
    kernel : str
    degree : int
        Of the local polynomial.
    """

    degree: int
    _seconds_a_pair = 1.5e-8

    @property
    def _terms(self) -> list[tuple[int, int]]:
        return polynomial_terms(len(self.bandwidth), self.degree)

    def _smoother(self) -> Smoother:
        return make_fitter(self._sample, self.kernel, self.bandwidth, self._terms).fit

    @property
    def names(self) -> tuple[str, ...]:
        """One for each column of `coef`."""
        return term_names(self._encoding.names, self._terms)

    @lazy
    def coef(self) -> Floats:
        """For each point, the log-odds as a polynomial in x - point. NaN for an undetermined term."""
        units = np.r_[term_units(self._sample, self.bandwidth), 1]
        return self._values[0][:, 1:-1] / [1, *(units[a] * units[b] for a, b in self._terms)]

    @lazy
    def se(self) -> Floats:
        """The sandwich standard error of each point's log-odds."""
        return self._values[0][:, -1].copy()

    def conf_int(self, level: float = 0.95) -> Floats:
        """A pointwise band for `prob`, with a row for each point. It does not allow for smoothing bias."""
        return _band(level, lambda: self._values[0])

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """The band of `conf_int` at new points."""
        return _band(level, partial(self._evaluate_new, X))

    def _estimates(self) -> dict[str, Floats]:
        lower, upper = self.conf_int().T
        return {"prob": self.prob, "lower": lower, "upper": upper}

    def summary(self) -> Summary:
        """The estimates and their 95% band, at up to 20 of the points."""
        facts = {"Degree": str(self.degree), "Bandwidth": format_list(map(format_number, self.bandwidth))}
        return self._summary("Local logistic likelihood", facts)


def _band(level: float, evaluate: Any) -> Floats:
    quantile = -scipy.special.ndtri((1 - check_between("level", level, 0, 1)) / 2)
    values = evaluate()
    return scipy.special.expit(values[:, 1:2] + values[:, -1:] * [-quantile, quantile])


def local_fit(
    X: Any,
    y: Any,
    at: Any = None,
    bandwidth: Any = None,
    kernel: str = "gaussian",
    degree: int = 1,
    *,
    freq_weights: Any = None,
    trials: Any = None,
    event: Any = None,
    missing: str = "raise",
    threads: int | None = None,
    progress: bool = True,
) -> LocalFit:
    """Estimate the probability of an event by a kernel-weighted logistic fit around each point.

    Parameters
    ----------
    X, y
        As in `fit`.
    at : array-like or frame, optional
        The points. By default the rows of `X`, which are fitted when a result is first read.
    bandwidth : float, array-like or dict, optional
        On each column's own scale: the Gaussian kernel's standard deviation, or the others' half-width.
        By default, the multiple of the columns' spreads with the best leave-one-out likelihood.
    kernel : {"gaussian", "tricube", "box"}
        A function of the Euclidean distance, in bandwidths.
    degree : {0, 1, 2}
        Of the polynomial for the log-odds.
    freq_weights, trials, event, missing, threads
        As in `fit`.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    LocalFit
        Where a neighbourhood is separated it has Firth's estimate. Far from all data it has NaN, and a
        `MislogitWarning` says so.

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.local_fit([0, 1, 2, 3, 4], [5, 20, 30, 20, 5], trials=40, at=[0.5, 2], bandwidth=0.8)
    >>> result.prob.round(2)
    array([0.28, 0.61])
    """
    kernel, degree = check_choice("kernel", kernel, KERNELS), check_count("degree", degree, 0, 2)
    workers, progress = count_threads(threads), check_flag("progress", progress)
    problem = as_problem(X, y, freq_weights=freq_weights, trials=trials, event=event, missing=missing)
    sample, rows = as_sample(problem)
    terms = polynomial_terms(rows.shape[1], degree)
    if len(terms) >= MAX_NARROW:
        raise InputError(
            f"A local fit may have {MAX_NARROW} coefficients, and degree 2 in {rows.shape[1]} predictors "
            f"has {len(terms) + 1:,}. Lower the degree."
        )
    points = read_only(rows if at is None else as_points(at, problem.encoding))
    if bandwidth is None:
        widths = local_bandwidth(sample, kernel, terms, workers, "bandwidth" if progress else None)
    else:
        widths = as_bandwidth(bandwidth, problem.encoding.names)
    result = LocalFit(
        points, read_only(widths), kernel, sample, problem.encoding, problem.event, threads, progress, degree
    )
    if at is not None:
        result._values  # noqa: B018  (so that a warning comes from this call)
    return result
