"""One Lasso problem: from a validated `Problem` to fits on the scale of the user's columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from mislogit._core.interrupt import poll
from mislogit._core.lasso import Solver
from mislogit._core.links import probability
from mislogit._types import Floats, Indices, Mask
from mislogit.data import Problem
from mislogit.errors import ConvergenceError, InputError, SeparationError
from mislogit.report.summary import format_list
from mislogit.runtime.memory import require_memory
from mislogit.runtime.progress import progress_bar
from mislogit.selection.columns import WorkingCopy, densified, measure, normalised_weight
from mislogit.selection.jobs import Job
from mislogit.selection.linear import Steps
from mislogit.selection.penalty import Grid, Penalty
from mislogit.selection.refit import fit_columns, row_losses
from mislogit.selection.walk import walk

ROUNDING_RESERVE = 0.1  # the share of `tol` that the solver leaves unused
LONGEST_STRIDE = 0.7  # lambdas further apart than this ratio get unreported fits between them
LEAST_GRADIENT = 1e-13  # of a standardised column: less is rounding error


class Lasso:
    """The columns' moments and penalties, and the fit that a path starts from.

    That is the fit of the unpenalised columns alone. With `rough` it is only a guess at it, which saves a
    pass and lets those columns separate the data, but leaves `lambda_max` and `null_loss` approximate.
    """

    def __init__(self, problem: Problem, penalty: Penalty, job: Job, rough: bool = False) -> None:
        if not problem.X.shape[1]:
            raise InputError("There are no predictors to choose from. Pass at least one column.")
        n, p = problem.X.shape
        require_memory(20 * n + 25 * p, "A Lasso of {} rows and {} columns", "Use fewer of either", n, p)
        if (X := densified(problem.X)) is not problem.X:
            problem = replace(problem, X=X)
        self.problem, self.penalty, self.job = problem, penalty, job
        self.weight = normalised_weight(problem)
        self.coef, self.intercept = np.zeros(problem.X.shape[1]), 0.0
        eta = np.zeros(len(problem.y)) if problem.offset is None else problem.offset
        if problem.intercept:
            events, others = (self.weight * problem.y).sum(), (self.weight * (1 - problem.y)).sum()
            self.intercept = np.log(events / others) - (self.weight * eta).sum()
        self._start_at(eta + self.intercept)

        spread = self.moments.spread
        self.usable = np.isfinite(penalty.factors) & (
            (spread > 0) | ((self.moments.mean != 0) & (not problem.intercept))
        )
        self.unit = spread if penalty.standardize else np.ones(len(spread))  # what the penalty scales b by
        self.free = self.usable & ((penalty.factors == 0) | (self.unit == 0))
        self.basis = np.empty(0, np.intp)  # the free columns, less any that the others explain
        self.null_loss = self.start_loss
        if not rough and problem.intercept and problem.offset is not None:
            self._fit(self.basis)
            self.null_loss = self.start_loss
        if not rough and self.free.any():
            self._fit(np.flatnonzero(self.free))

    def leave_out(self, columns: Indices) -> None:
        self.usable[columns] = False

    def _fit(self, columns: Indices) -> None:
        fit = fit_columns(self.problem, columns, self.job.threads)
        if len(fit.diverging):
            names = self.problem.encoding.names
            raise SeparationError(
                f"The unpenalised columns separate the data: {format_list(names[j] for j in fit.diverging)} "
                "would have no finite coefficient. Penalise them like the rest, or merge rare levels."
            )
        self.intercept, self.coef[columns], self.basis = fit.intercept, fit.slopes, fit.independent
        self._start_at(fit.eta)

    def _start_at(self, eta: Floats) -> None:
        y = self.problem.y
        self.start_loss = float((self.weight * row_losses(y, eta)).sum())
        residual = self.weight * (y - probability("logit", eta))
        self.moments = measure(self.problem, self.weight, residual, self.job.threads)

    @property
    def lambda_max(self) -> float:
        """The least lambda at which every penalised coefficient is 0."""
        gradient = np.abs(self.moments.gradient)
        related = self.usable & ~self.free & (gradient > LEAST_GRADIENT * self.moments.spread)
        thresholds = self.unit[related] * self.penalty.factors[related] * self.penalty.sharpness
        return float((gradient[related] / thresholds).max(initial=0))

    def lambdas(self, grid: Grid) -> Floats:
        if grid.given is not None:
            return grid.given
        if not (largest := self.lambda_max):  # every lambda gives the same fit
            return np.ones(1)
        ratio = grid.min_ratio or (0.01 if np.count_nonzero(self.weight) < len(self.coef) else 1e-4)
        return largest * ratio ** np.linspace(0, 1, grid.count)

    def _slack(self, scale: Floats) -> Floats:
        """The allowed KKT violation of each column over its `scale`, as a multiple of tol * lambda."""
        penalised = self.usable & ~self.free
        slack = self.penalty.sharpness * self.unit / scale * np.clip(self.penalty.factors, 1e-3, 1)
        return np.where(penalised, slack, slack[penalised].min() if penalised.any() else 1e-6)

    def _rounding(self) -> float:
        """Roughly what rounding standardised columns to float32 does to a gradient."""
        return max(3e-9, 5e-7 * float(np.sqrt((self.weight**2).sum())))

    def make_copy(self, lambdas: Floats, double: bool = False) -> WorkingCopy:
        """In float32 where the tolerance hides its rounding, since passes over it take most of the time."""
        size = np.hypot(self.moments.spread, self.moments.mean * (not self.problem.intercept))
        allowed = self.penalty.tol * lambdas.min() * self._slack(np.where(size > 0, size, 1)).min()
        single = not double and self._rounding() <= ROUNDING_RESERVE * allowed
        return WorkingCopy(self.problem, self.weight, self.moments, single, self.job.threads)

    def fit(
        self,
        lambdas: Floats,
        copy: WorkingCopy | None = None,
        *,
        least_loss: float = 0.0,
        most_active: int | None = None,
    ) -> Steps:
        """The fit at each of the strictly falling `lambdas`.

        They end at the first fit whose loss is below `least_loss`, or before the first with more than
        `most_active` penalised columns in it. `copy` may come from other weights on the same rows.
        """
        options = least_loss, len(self.coef) if most_active is None else most_active
        if copy is None or not copy.suits(self.moments, self.usable):
            copy = self.make_copy(lambdas)
        steps = self._walk(lambdas, copy, *options)
        if steps is None:
            steps = self._walk(lambdas, self.make_copy(lambdas, double=True), *options)
        assert steps is not None
        return steps

    def _walk(self, wanted: Floats, copy: WorkingCopy, least_loss: float, most_active: int) -> Steps | None:
        """None if a float32 copy proves too coarse."""
        problem, penalty = self.problem, self.penalty
        lambdas, reported = _with_stepping_stones(wanted, self.lambda_max)
        allowances = (
            (1 - ROUNDING_RESERVE) * lambdas * np.where(reported, penalty.tol, max(penalty.tol, 0.03))
        )
        unit, slack = self.unit / copy.scale, self._slack(copy.scale)
        factors = np.where(self.usable, penalty.factors, 0)
        l1, l2 = penalty.l1_ratio * factors * unit, (1 - penalty.l1_ratio) * factors * unit * unit
        solver = Solver(
            copy.columns, problem.y, self.weight, problem.offset, l1, l2, slack,
            problem.intercept, self.job.threads, poll,
        )  # fmt: skip
        solver.coef[:] = self.coef * copy.scale
        solver.intercept = self.intercept + (self.coef * copy.centre).sum()
        # Rounding grows with the coefficients. Up to these squared lengths, it stays within the reserve.
        limits = (50 * ROUNDING_RESERVE * slack.min() / self._rounding() * allowances) ** 2
        gradient = self.moments.gradient / copy.scale
        entries: list[tuple[Any, ...]] = []
        most_nonzero, done, stopped = most_active + int(self.free.sum()), 0, False
        with progress_bar(len(lambdas), self.job.label) as advance:
            for run in walk(solver, lambdas, allowances, l1, self.usable, gradient, least_loss, most_nonzero):
                count = len(run.coefs)
                if (
                    copy.columns.single
                    and (np.vecdot(run.coefs, run.coefs) > limits[done : done + count]).any()
                ):
                    return None
                fits, at = (nonzero := run.coefs != 0).nonzero()
                entries.append((done + fits, run.columns[at], run.coefs[nonzero], run.intercepts, run.losses))
                done += count
                advance(count)
                saturated = reported[done - 1] and run.losses[-1] < least_loss
                if stopped := bool(saturated or np.count_nonzero(nonzero[-1]) > most_nonzero):
                    break
        if stopped or done == len(lambdas):
            return self._on_users_scale(
                copy, reported[:done], most_active, *map(np.concatenate, zip(*entries, strict=True))
            )
        if copy.columns.single:
            return None
        raise ConvergenceError(
            f"The Lasso did not reach tol={penalty.tol:g} at lambda = {wanted[reported[:done].sum()]:.4g}. "
            "Raise tol, or stop the path at a larger lambda."
        )

    def _on_users_scale(
        self, copy: WorkingCopy, reported: Mask, most_active: int, fits: Indices, columns: Indices,
        coef: Floats, intercepts: Floats, losses: Floats,
    ) -> Steps:  # fmt: skip
        """The reported fits before the first that is too large. `fits` says whose each entry is."""
        count, coef = len(losses), coef / copy.scale[columns]
        intercepts = intercepts - np.bincount(fits, coef * copy.centre[columns], count)
        steps = Steps(fits.searchsorted(np.arange(count + 1)), columns, coef, intercepts, losses)
        if most_active < len(self.coef):
            too_large = np.bincount(fits, ~self.free[columns], count) > most_active
            reported = reported & ~np.logical_or.accumulate(too_large)
        return steps.take(reported.nonzero()[0])


def _with_stepping_stones(wanted: Floats, lambda_max: float) -> tuple[Floats, Mask]:
    """The lambdas to fit, and which of them are wanted. Far from its warm start a fit is slow."""
    above = np.minimum(np.concatenate([[lambda_max], wanted[:-1]]), lambda_max)
    if (wanted >= LONGEST_STRIDE * above).all():
        return wanted, np.ones(len(wanted), bool)
    gaps = np.log(np.maximum(above, wanted)) - np.log(wanted)
    strides = np.ceil(gaps / -np.log(LONGEST_STRIDE)).clip(1, 60).astype(int)
    to_go = strides.cumsum().repeat(strides) - np.arange(1, strides.sum() + 1)
    return wanted.repeat(strides) * np.exp(to_go * (gaps / strides).repeat(strides)), to_go == 0
