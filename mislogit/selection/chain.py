"""Maximum likelihood refits of the first few columns of an ordering, by the Newton driver."""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._core import newton, products
from mislogit._core.links import probability
from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.errors import CollinearityError, SeparationError
from mislogit.model.estimate import estimate_model
from mislogit.model.model import Model, make_design
from mislogit.model.solver import Settings
from mislogit.model.span import find_span, rank_tolerance
from mislogit.selection.columns import Moments, take_columns
from mislogit.selection.taming import Tamed

DEVIANCE_TOL = 1e-7
RIDGE = 1e-12  # on an information matrix's diagonal, as a share of it: more than its rounding
SPOILING_REACH = 30
LONG_STEP = 0.1  # Newton's last step stays near 1 on the way to infinity, and is tiny at a maximum


@dataclass(frozen=True)
class Refit:
    deviance: float  # without a maximum, next to its infimum
    diverging: int = 0  # columns, not counting forced ones, that have no finite coefficient
    separated: bool = False  # completely

    @property
    def floor(self) -> float:
        """No subset of these columns has a smaller deviance."""
        return max(self.deviance - 1, 0) if self.diverging else self.deviance


class Dependent(Exception):
    """Some of a chain's columns are combinations of earlier ones."""

    def __init__(self, columns: Indices) -> None:
        self.columns = columns


class Chain:
    """The models that hold the `forced` columns and the first few of `order`.

    Each refit starts from the last that converged, and the first from `coef` and `intercept`.
    """

    def __init__(
        self, problem: Problem, moments: Moments, forced: Indices, order: Indices, coef: Floats,
        intercept: float, threads: int, tamed: Tamed | None,
    ) -> None:  # fmt: skip
        """`coef` has an entry for every column of the problem."""
        self.problem, self.threads, self.n_forced = problem, threads, len(forced)
        self.columns = np.concatenate([forced, order])
        self.tamed = tamed
        self.X = take_columns(problem.X, self.columns)
        self.least_weight = 1 if problem.weight is None else problem.weight[problem.weight > 0].min()
        self.means, self.slopes = moments.mean[self.columns], coef[self.columns]
        self.level = intercept + (coef * moments.mean).sum()  # the linear predictor at the means

    def refit(self, size: int, for_floor: bool = False) -> Refit:
        """Raises `Dependent` if the columns lack full rank. A floor alone is not worth a careful refit."""
        problem, width = self.problem, self.n_forced + size
        design = make_design(self.X[:, :width], problem.intercept)
        self.model = Model(problem, design, threads=self.threads)
        self.solver = newton.Newton(self.model.likelihood(), max_iter=100)
        self.solver.gain_tol = DEVIANCE_TOL
        coef = self.slopes[:width]
        if problem.intercept:
            coef = np.concatenate([[self.level - coef @ self.means[:width]], coef])
        status = self.solver.run(design.scaling.to_solver(coef))
        if not self.solver.certified and self._may_be_misled(width, status):
            if for_floor:
                return Refit(0)
            if self._refit_as_fit_does():
                return Refit(-2 * self.solver.value)
        if status != newton.CONVERGED and len(dependent := self._dependent()):
            raise Dependent(self.columns[dependent])
        if status not in (newton.CONVERGED, newton.DIVERGING):
            self.solver.certify = False
            status = self.solver.run()
        deviance = max(-2 * self.solver.value, 0)
        # With less deviance than one misclassified row costs, every row is on its own side.
        if deviance < self.least_weight:
            return Refit(deviance, size, separated=True)
        step = self.solver.last_step
        moving = np.abs(step[problem.intercept + self.n_forced :]) > LONG_STEP
        if moving.any() and np.abs(products.multiply(self.model.sweep(), step)).max() > LONG_STEP:
            return Refit(deviance, int(moving.sum()))
        coef = design.scaling.to_user(self.solver.theta)
        self.slopes[:width], self.slopes[width:] = coef[problem.intercept :], 0
        self.level = coef[0] + self.slopes @ self.means
        return Refit(deviance)

    def _may_be_misled(self, width: int, status: int) -> bool:
        """On its way out a wild row looks like a separated one, and a wilder one spoils the curvature."""
        if self.tamed is None or not np.isin(self.columns[:width], self.tamed.columns).any():
            return False
        return status in (newton.CONVERGED, newton.DIVERGING) or self.tamed.reach > SPOILING_REACH

    def _refit_as_fit_does(self) -> bool:
        """False if there is no maximum."""
        if -2 * self.solver.value < self.least_weight:
            return False
        design = self.model.design
        part = replace(self.problem, X=design.X, encoding=ArrayEncoding(design.scaling.slopes))
        try:
            run, _ = estimate_model(replace(self.model, problem=part), Settings(fall_back=False))
        except (SeparationError, CollinearityError):
            return False
        self.model, self.solver = run.model, run.newton
        return True

    def _dependent(self) -> Indices:
        """Positions of the last refit's columns that earlier ones explain. The forced ones come first."""
        span = find_span(*self.model.rows_to_span(), rank_tolerance(self.model))
        positions = np.delete(np.arange(self.model.design.k), span.kept) - self.problem.intercept
        return positions[positions >= self.n_forced]

    def _informations(self) -> tuple[Floats, Floats]:
        """The last refit's two estimates of the information: from the curvature, and from the scores."""
        sweep, y = self.model.sweep(), self.problem.y
        mu = probability("logit", self.model.predictor(self.solver.theta))
        variances = mu * (1 - mu), (y - mu) ** 2 + y * (1 - y)
        curvature, scores = (products.gram(sweep, self.model.weights * variance) for variance in variances)
        ridge = np.diag(RIDGE * curvature.diagonal())
        return curvature + ridge, scores + ridge

    def wald_statistics(self) -> Floats:
        """Of the last refit's columns after the forced ones.

        Raises `Dependent` for a rounded copy of earlier columns, beside which they would seem useless.
        """
        information, first = self._informations()[0], self.problem.intercept + self.n_forced
        unexplained = np.linalg.cholesky(information).diagonal() ** 2 / information.diagonal()
        if (copies := unexplained[first:] < 100 * RIDGE).any():
            raise Dependent(self.columns[self.n_forced + np.flatnonzero(copies)])
        theta, covariance, basis = self.solver.theta, np.linalg.inv(information), self.model.scaling.basis
        if basis is not None:
            theta, covariance = basis @ theta, basis @ covariance @ basis.T
        return (theta**2 / covariance.diagonal())[first:]

    def misfit(self) -> float:
        """tr H - log det H - k for the last refit, where H compares its two informations: 0 if they agree."""
        contrast = np.linalg.solve(*self._informations())
        return max(float(contrast.trace() - np.linalg.slogdet(contrast)[1] - len(contrast)), 0)
