"""FLIC and FLAC (Puhr et al. 2017): Firth's slopes, with predictions that add up to the events."""

from dataclasses import dataclass, field, replace

import numpy as np

from mislogit._core import products
from mislogit._core.augmented import Augmented
from mislogit._core.likelihood import Likelihood
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.objective import Objective
from mislogit._core.scaling import Scaling
from mislogit._types import Floats
from mislogit.errors import ConvergenceError, InputError
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model, make_design, require_room
from mislogit.model.solver import DEFAULTS, Settings, converge, run_newton


@dataclass(slots=True)
class AugmentedModel(Model):
    """Beside each row, half an event and half a non-event that weigh as much as its leverage."""

    leverage: Floats = field(kw_only=True)

    def objective(self) -> Objective:
        halves = np.full(self.design.n, 0.5)
        pseudo = Likelihood(self.design, halves, self.leverage, self.problem.offset, self.link, self.threads)
        return Augmented(self.likelihood(), pseudo)


@dataclass(slots=True)
class Recalibration:
    """An objective that the corrected estimate maximises, so that it can be profiled.

    FLIC's is Firth's, moved along the intercept. FLAC's has one more coefficient, at the end.
    """

    maximum: Estimate
    shift: float = 0.0
    leverage: Floats | None = None

    def model(self, model: Model) -> Model:
        if self.leverage is None:
            return with_offset(model, np.full(model.design.n, -self.shift))
        return AugmentedModel(model.problem, model.design, model.link, model.threads, leverage=self.leverage)


def require_recalibration(model: Model, method: str) -> None:
    if not model.problem.intercept:
        raise InputError(f'method="{method}" corrects the intercept, so the model must have one.')
    if method == "flac" and model.link != "logit":
        raise InputError('method="flac" needs the logit link, where Firth\'s penalty is data. Use "flic".')


def recalibrate(
    model: Model, firth: Estimate, method: str, settings: Settings = DEFAULTS
) -> tuple[Estimate, Recalibration]:
    """From Firth's estimate to FLIC's or FLAC's."""
    require_room(model.design.n, model.design.k, 10 if method == "flac" else 2, 4, method.upper())
    return (_flic if method == "flic" else _flac)(model, firth, settings)


def with_offset(model: Model, more: Floats) -> Model:
    offset = model.problem.offset
    return replace(model, problem=replace(model.problem, offset=more if offset is None else offset + more))


def _flic(model: Model, firth: Estimate, settings: Settings) -> tuple[Estimate, Recalibration]:
    problem = replace(model.problem, X=np.zeros((model.design.n, 0)), offset=model.predictor(firth.theta))
    level = Model(problem, make_design(problem.X), model.link, model.threads)
    newton = converge(run_newton(level, settings.tol, settings.max_iter, np.zeros(1), watch=False)).newton
    shift, theta, basis = float(newton.theta[0]), firth.theta.copy(), firth.scaling.basis
    theta[0] += shift if basis is None else shift / basis[0, 0]
    estimate = replace(firth, theta=theta, loglik=newton.value)
    return estimate, Recalibration(estimate, shift)


def _flac(model: Model, firth: Estimate, settings: Settings) -> tuple[Estimate, Recalibration]:
    variance = products.quadratic(model.sweep(), inverse_factor(firth.factor))
    leverage = model.row_terms(firth.theta).expected * variance
    augmented = Recalibration(firth, leverage=leverage).model(model)
    run = run_newton(augmented, settings.tol, settings.max_iter, np.append(firth.theta, 0), watch=False)
    if not run.converged:
        raise ConvergenceError(
            f"FLAC's second fit did not converge in {run.newton.n_iter} iterations. Raise max_iter or tol."
        )
    newton, likelihood = run.newton, model.likelihood()
    scaling, theta = _widened(firth.scaling), newton.theta[:-1].copy()
    maximum = replace(firth, scaling=scaling, theta=newton.theta, value=newton.value, factor=newton.factor())
    factor = cholesky_factor(likelihood.information(theta))[0]
    steps = firth.n_iter + newton.n_iter
    estimate = replace(firth, theta=theta, loglik=likelihood.value, factor=factor, n_iter=steps)
    return estimate, Recalibration(maximum, leverage=leverage)


def _widened(scaling: Scaling) -> Scaling:
    basis = scaling.basis
    if basis is not None:
        basis = np.pad(basis, (0, 1))
        basis[-1, -1] = 1
    return Scaling(True, None, np.append(scaling.centre, 0), np.append(scaling.scale, 1), basis)
