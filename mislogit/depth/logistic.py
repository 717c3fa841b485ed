"""A logistic fit built on the deepest boundary."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import scipy

from mislogit._types import Floats, Indices, Mask
from mislogit.data import as_problem
from mislogit.depth.boundary import Boundaries, Standardized, all_best_boundaries, searched_boundaries
from mislogit.depth.cuts import exact_steps
from mislogit.depth.effort import DEFAULT_BUDGET, Effort, check_effort
from mislogit.depth.linear_fit import LinearFit
from mislogit.depth.points import (
    Points,
    class_counts,
    coefficient_names,
    design_columns,
    make_points,
    require_full_rank,
    user_rows,
)
from mislogit.depth.steepness import ON_BOUNDARY, logit, steepness
from mislogit.errors import CollinearityError, ConvergenceError, InputError
from mislogit.model.fitting import fit
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.caller import warn
from mislogit.runtime.options import Seed, check_between, check_choice, check_flag

IMPLAUSIBLE = logit(0.01)
CERTAIN = 40.0  # log odds at which a probability rounds to 1


@dataclass(frozen=True, eq=False, repr=False)
class DeepestLogistic(LinearFit):
    """A logistic fit from the boundary that misclassifies least. It has no standard errors.

    Attributes
    ----------
    coef, names, n_obs
        As in `Fit`.
    exact : bool
        If False, the boundary comes from a local search, and a better one may exist.
    threshold : float
        The fitted probability on the boundary.
    misclassified : array of int
        The positions, from 0, of the rows on the wrong side of this fit's boundary.
    outliers : array of int
        The positions of the rows that the refit left out.
    loss : float
        The least cost of any boundary: 1 - threshold for each event below it, and threshold for each
        non-event above.
    tied_boundaries : array
        A row for each boundary with that loss, intercept first, of unit length.
    event : str
        What was modelled, such as "y = 1".
    ties, refit
        As asked for.
    """

    threshold: float
    misclassified: Indices
    outliers: Indices
    loss: float
    tied_boundaries: Floats
    event: str
    ties: str
    refit: bool

    def predict(self, X: Any) -> Floats:
        """The probability of the event in new rows. Columns are matched by name."""
        return scipy.special.expit(self._linear_predictor(X))

    def __repr__(self) -> str:
        return (
            f"DeepestLogistic(coef={self._listed()}, {len(self.misclassified):,} misclassified, "
            f"refit={self.refit}, exact={self.exact})"
        )

    def summary(self) -> Summary:
        """The coefficients, and the rows that are misclassified or left out."""

        def rows(positions: Indices) -> str:
            return f"{len(positions):,} (rows {format_list(positions)})" if len(positions) else "0"

        facts = {
            "Event": self.event,
            "Rows": f"{self.n_obs:,}",
            "Boundary": f"probability {format_number(self.threshold)}",
            "Tied boundaries": f"{len(self.tied_boundaries):,}, combined by their {self.ties}",
            "Misclassified": rows(self.misclassified),
        }
        notes = [] if self.exact else ["The boundary comes from a local search. A better one may exist."]
        if self.refit:
            facts["Left out of Firth's refit"] = rows(self.outliers)
        elif not self.coef[1:].any():
            notes.append("The slopes are 0 because no boundary does better than none.")
        else:
            notes.append("These coefficients are rough. Use refit=True where their size matters.")
        return Summary("Deepest logistic fit", facts, self._table(), notes)


def deepest_logistic(
    X: Any,
    y: Any,
    *,
    ties: str = "median",
    refit: bool = False,
    threshold: float | None = None,
    event: Any = None,
    missing: str = "raise",
    exact: bool | None = None,
    budget: float = DEFAULT_BUDGET,
    seed: Seed = 0,
    threads: int | None = None,
    progress: bool = True,
) -> DeepestLogistic:
    """A logistic fit that resists bad leverage points, and is finite under separation.

    It finds the boundaries that misclassify least, combines them, and sets the slope so that the model
    expects the errors that were seen. Taking the median of tied fits is Fujiki's idea; the rest is our
    construction. Labels flipped at random shrink its slope, as they shrink the MLE's.

    Parameters
    ----------
    X, y
        Predictors of full rank and a response of two classes, or a formula and a frame.
    ties : {"median", "mean"}
        How tied boundaries are combined. The mean stands in for a median that fails to separate separated
        data, or that runs through many rows.
    refit : bool
        Give Firth's estimate from the rows whose labels are plausible. This is far more precise.
    threshold : float, optional
        The probability on the boundary, to three decimals. By default, the share of events.
    event, missing, threads
        As in `fit`.
    exact, budget, seed, progress
        As in `regression_depth`.

    Returns
    -------
    DeepestLogistic

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 90], [0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 0]
    >>> result = deepest_logistic(x, y, refit=True)
    >>> result.coef.round(2), result.outliers
    (array([-3.12,  0.69]), array([10]))
    """
    ties, refit = check_choice("ties", ties, ("median", "mean")), check_flag("refit", refit)
    if threshold is not None:
        threshold = check_between("threshold", threshold, 0.0005, 0.9995)
    effort = check_effort(exact, budget, seed, threads, progress)
    problem = as_problem(X, y, event=event, missing=missing)
    names, y = coefficient_names(problem), problem.y
    if not problem.intercept or len(names) < 2:
        raise InputError(
            "deepest_logistic needs an intercept and at least one predictor to place a boundary."
        )
    columns = design_columns(problem)
    points = make_points(columns, True, names)
    require_full_rank(points, names, "deepest_logistic")
    share = Fraction(int(y.sum()), len(y)) if threshold is None else Fraction(round(1000 * threshold), 1000)
    threshold = float(share)
    costs = class_counts(points, y)
    costs[:, 0] *= share.numerator
    costs[:, 1] *= share.denominator - share.numerator

    standard = Standardized(columns[1:])
    tied = _boundaries(points, costs, standard, y, threshold, effort)
    constant = np.eye(len(names))[0]
    if len(tied.normals):
        boundary, ties = _combine(tied, standard, y, threshold, ties)
        slope = steepness(standard.scores(boundary), y, threshold, len(names) - 1, points.count)
        coef = slope * boundary + logit(threshold) * constant
    else:
        boundary = constant if costs[:, 0].sum() < costs[:, 1].sum() else -constant
        coef = logit((y.sum() + 0.5) / (len(y) + 1)) * constant
        if not refit:
            warn("No boundary classifies better than giving every row one class, so the slopes are 0.")
    kept = np.ones(len(y), bool)
    if refit:
        coef, kept = _refit(standard, y, coef, threshold, effort)
        boundary = coef - logit(threshold) * constant

    return DeepestLogistic(
        standard.in_user_units(coef),
        names,
        len(y),
        tied.exact,
        threshold=threshold,
        misclassified=user_rows(problem, _margins(standard, y, boundary) < -ON_BOUNDARY),
        outliers=user_rows(problem, ~kept),
        loss=tied.loss / share.denominator,
        tied_boundaries=tied.normals / np.linalg.norm(tied.normals, axis=1, keepdims=True),
        event=problem.event,
        ties=ties,
        refit=refit,
        _encoding=problem.encoding,
    )


def _margins(standard: Standardized, y: Floats, boundary: Floats) -> Floats:
    return (2 * y - 1) * standard.scores(boundary)


def _combine(
    tied: Boundaries, standard: Standardized, y: Floats, threshold: float, ties: str
) -> tuple[Floats, str]:
    """The mean stands in for a median that fails to separate separated data, or runs through many rows."""

    def worst_loss(boundary: Floats) -> float:
        unsure = _margins(standard, y, boundary) <= ON_BOUNDARY
        return np.where(y, 1 - threshold, threshold)[unsure].sum()

    boundary = standard.combine(tied.normals, ties)
    if tied.loss == 0 or (abs(standard.scores(boundary)) <= ON_BOUNDARY).sum() > len(standard.columns):
        mean = standard.unit_normals(tied.normals).mean(axis=0)
        if worst_loss(mean) < worst_loss(boundary) and abs(mean[1:]).max() > 1e-9:
            return mean, "mean"
    return boundary, ties


def _boundaries(
    points: Points, costs: Floats, standard: Standardized, y: Floats, threshold: float, effort: Effort
) -> Boundaries:
    if points.width == 2 or effort.goes_exact(exact_steps(points.count, points.width), "a local search"):
        return all_best_boundaries(points, costs, effort)
    starts = []
    for choices in ([], [standard.central_rows()]):
        start = standard.in_user_units(_firth(standard, y, choices, effort)[0])
        start[0] -= logit(threshold)
        starts.append(start)
    return searched_boundaries(points, costs, starts, effort)


def _refit(
    standard: Standardized, y: Floats, coef: Floats, threshold: float, effort: Effort
) -> tuple[Floats, Mask]:
    """A pilot fit, safe from both kinds of outlier, decides which labels are implausible."""

    def plausible(coef: Floats) -> Mask:
        # Every label of a rare class is improbable, so it must also be far less probable than its class.
        return _margins(standard, y, coef) >= IMPLAUSIBLE + np.minimum((2 * y - 1) * logit(threshold), 0)

    unsuspected = plausible(coef)
    pilot, _ = _firth(standard, y, [unsuspected & standard.ordinary_rows(), unsuspected], effort)
    wanted = plausible(pilot)
    # A remote row on its own side says nothing, but Firth's penalty would flatten the fit to give it weight.
    informative = _margins(standard, y, pilot) < CERTAIN
    coef, used = _firth(standard, y, [wanted & informative, wanted], effort)
    if (used & ~wanted).any():
        warn("The refit keeps every row: without the implausible ones, some coefficient cannot be estimated.")
    return coef, used | wanted


def _firth(standard: Standardized, y: Floats, choices: list[Mask], effort: Effort) -> tuple[Floats, Mask]:
    """Firth's estimate from the first choice of rows that gives one, and failing that from all rows."""

    def estimate(rows: Mask) -> tuple[Floats, Mask]:
        X = standard.columns.compress(rows, axis=1).T
        return fit(X, y[rows], method="firth", cov=None, threads=effort.threads).coef, rows

    for rows in choices:
        try:
            return estimate(rows)
        except (InputError, ConvergenceError):
            continue
    try:
        return estimate(np.ones(len(y), bool))
    except CollinearityError:
        raise CollinearityError(
            "The predictors are too nearly collinear for Firth's fit. `fit` names the columns to drop."
        ) from None
