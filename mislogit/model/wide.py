"""What a fit with many predictors gets, and what it is refused."""

from dataclasses import replace

import numpy as np

from mislogit.errors import ConvergenceError, InputError, MislogitError, SeparationError
from mislogit.model.inflation import Rescaling, find_rescaling, has_many_predictors, is_many, limit_covariance
from mislogit.model.mdypl import default_shrinkage, estimate_mdypl, why_not_mdypl
from mislogit.model.model import Model, blas_limit
from mislogit.model.sandwich.clusters import count_clusters
from mislogit.model.solution import PENALISED, Solution, make_solution
from mislogit.model.solver import Settings
from mislogit.theory.constants import THEORY_LINKS

MDYPL_SLOPES = 50
MDYPL_EVENTS = 20  # in the smaller class
PROFILE_COEFFICIENTS = 100
PROFILE_DIVERGING = 5


def check_rescale(method: str, link: str, cov: str | None) -> None:
    if method in PENALISED:
        raise InputError(f'rescale=True is for maximum likelihood and mDYPL; got method="{method}".')
    if link == "cauchit":
        raise InputError("rescale=True needs a concave likelihood, which the cauchit link does not give.")
    if method != "mdypl" and cov not in ("robust", None):
        raise InputError(f'rescale=True needs cov="robust": cov="{cov}" does not hold with many predictors.')


def mdypl_may_stand_in(model: Model, demanded: bool) -> bool:
    """For the MLE of completely separated data. Past the existence boundary Firth's slopes are too small."""
    slopes, weights = model.scaling.slopes, model.weights
    # A long dot product would wake NumPy's BLAS threads, which then spin beside the whole fit.
    total, events = float(weights.sum()), float(np.einsum("i,i", weights, model.problem.y))
    wide = slopes >= MDYPL_SLOPES and is_many(slopes, total) and min(events, total - events) >= MDYPL_EVENTS
    return (demanded or wide) and model.link != "cauchit" and why_not_mdypl(model, "robust") is None


def limit_profiles(solution: Solution) -> None:
    """Where Firth's estimate stands in for a wide MLE, profile only a few diverging coefficients."""
    if solution.uses_profile and solution.separation and len(solution.estimate.theta) > PROFILE_COEFFICIENTS:
        diverging = solution.separation.diverging
        solution.profiled = (
            [*map(solution.names.index, diverging)] if len(diverging) <= PROFILE_DIVERGING else []
        )


def solve_mdypl(model: Model, cov: str | None, settings: Settings, rescale: bool) -> Solution:
    if reason := why_not_mdypl(model, "robust" if rescale and cov is None else cov):
        raise InputError(reason)
    with blas_limit(model.design.k):
        model, estimate = estimate_mdypl(model, settings)
        solution = make_solution(model, estimate, None, "mdypl", None)
        solution.n_clusters = count_clusters(model) if "cluster" in model.problem.labels else None
        if cov is None and not rescale:
            return solution
        rescaling = require_rescaling(solution, model)
        covariance = None if cov is None else limit_covariance(model, estimate, rescaling)
    return replace(solution, covariance=covariance, rescaling=rescaling, rescaled=rescale)


def with_rescaling(solution: Solution, demanded: bool) -> Solution:
    """A fresh fit, rescaled if that is `demanded`, or else if it is needed and can be done."""
    assert solution.model is not None
    if solution.method == "mle" and (demanded or has_many_predictors(solution.estimate)):
        if rescaling := _rescaling_in(solution.model, solution, not demanded):
            return replace(solution, rescaling=rescaling, rescaled=True)
        if demanded:
            raise _no_root(solution)
    if demanded and solution.separation is not None:
        raise SeparationError(f'{solution.separation.describe()} Use method="mdypl", or leave out rescale.')
    return solution


def rescaling_of(solution: Solution) -> Rescaling | None:
    """For an MLE or mDYPL fit."""
    return solution.rescaling or _rescaling_in(solution.data(), solution)


def require_rescaling(solution: Solution, model: Model | None = None) -> Rescaling:
    """`model` is `solution.data()`, if the caller has that already."""
    if (rescaling := solution.rescaling or _rescaling_in(model or solution.data(), solution)) is None:
        raise _no_root(solution)
    return rescaling


def require_theory(solution: Solution, what: str) -> None:
    """Refuse a fit that the high-dimensional theory does not cover."""
    weight = None if solution.model is None else solution.model.problem.weight
    if solution.method not in ("mle", "mdypl"):
        separated = solution.separation is not None and solution.separation.kind != "none"
        cause = "The data are separated, so this is" if separated else "This is"
        raise InputError(
            f'{what} needs a maximum likelihood or mDYPL fit. {cause} a fit by method="{solution.method}". '
            'method="mdypl" exists for any data, and has a correction.'
        )
    for cause, present in (
        ("clusters", solution.n_clusters is not None),
        ("sampling weights", solution.sampled),
        ("frequency weights or trials", weight is not None and (weight != 1).any()),
        ("an offset", solution.has_offset),
        (f"the {solution.link} link", solution.link not in THEORY_LINKS),
    ):
        if present:
            raise InputError(
                f"{what} is not valid with {cause}. The theory is for independent rows of equal weight, "
                "with the logit or probit link and no offset."
            )
    if not solution.estimate.scaling.slopes:
        raise InputError(f"{what} needs at least one predictor.")


def _rescaling_in(model: Model, solution: Solution, cautious: bool = False) -> Rescaling | None:
    covariance, root = solution.covariance, None
    # Under other links, cov="model" has the root of the expected information.
    if covariance is not None and (model.link == "logit" or covariance.meat is not None):
        root = covariance.root
    shrinkage = default_shrinkage(model) if solution.method == "mdypl" else 1.0
    with blas_limit(model.design.k):
        return find_rescaling(model, solution.estimate, root, shrinkage, cautious)


def _no_root(solution: Solution) -> MislogitError:
    kappa, plain = solution.estimate.scaling.slopes / solution.estimate.total, solution.method == "mle"
    if not kappa:
        return InputError("There are no slopes to rescale.")
    if plain and kappa >= 0.5:
        return InputError(
            f"p / n = {kappa:.3g} is past the existence boundary, which is at most 0.5, so the theory of "
            'maximum likelihood does not apply. Use method="mdypl".'
        )
    advice = 'use method="mdypl"' if plain else "pass cov=None for coefficients only"
    return ConvergenceError(
        f"No signal strength makes the high-dimensional equations match this fit (p / n = {kappa:.3g}). "
        f"Look for extreme values in the predictors, or {advice}."
    )
