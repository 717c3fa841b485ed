"""Maximum Diaconis-Ylvisaker prior penalised likelihood (Sterzinger and Kosmidis 2023).

It is the logistic fit to a response moved toward one half, and so exists for any columns of full rank.
"""

from dataclasses import replace

from mislogit.model.estimate import Estimate, read_estimate
from mislogit.model.model import Model
from mislogit.model.solver import Settings, converge, run_newton, with_sound_columns


def default_shrinkage(model: Model) -> float:
    """n / (n + p)"""
    total = float(model.weights.sum())
    return total / (total + max(model.scaling.slopes, 1))


def shrunken(model: Model) -> Model:
    """The model whose likelihood mDYPL maximises."""
    y = 0.5 + default_shrinkage(model) * (model.problem.y - 0.5)
    return replace(model, problem=replace(model.problem, y=y), firth=False)


def why_not_mdypl(model: Model, cov: str | None) -> str | None:
    problem = model.problem
    if cov is None:
        return None
    for cause, present in (
        ("clusters", "cluster" in problem.labels),
        ("sampling weights", problem.sampling is not None),
        ("an offset", problem.offset is not None),
        (f'cov="{cov}"', cov not in ("robust", "model")),
    ):
        if present:
            return (
                f"mDYPL's standard errors come from the high-dimensional theory, which does not allow for "
                f"{cause}. Leave that out, or pass cov=None for coefficients only."
            )
    if not model.scaling.slopes:
        return 'method="mdypl" needs at least one predictor.'
    return None


def estimate_mdypl(model: Model, settings: Settings) -> tuple[Model, Estimate]:
    """The model, in the columns that were fitted, and the estimate. Its `loglik` is the true response's."""
    run = run_newton(shrunken(model), settings.tol, settings.max_iter, watch=False)
    if not run.converged:
        run = with_sound_columns(run, settings.drop)
        if run.model.design.k < model.design.k:  # the shrinkage depends on how many columns are left
            run = run.again(shrunken(replace(model, design=run.model.design)), watch=False)
        run = converge(run)
    estimate, model = read_estimate(run), replace(model, design=run.model.design, firth=False)
    likelihood = model.likelihood()
    loglik, score = likelihood.at(estimate.theta)
    witness = estimate.theta, loglik, score
    return model, replace(estimate, loglik=loglik, events=likelihood.events, witness=witness)
