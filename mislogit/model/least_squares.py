"""Gram matrices for methods that need no iteration."""

from mislogit._core import products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.errors import InputError
from mislogit.model.model import Model
from mislogit.model.solver import make_model, run_newton, with_sound_columns

SOUND_PIVOT = 1e-5


def sound_model(problem: Problem, threads: int) -> tuple[Model, Floats]:
    """A model in well-conditioned coordinates, the first of them constant, and its weighted Gram matrix."""
    require_intercept_and_slopes(problem)
    model = make_model(problem, threads=threads)
    gram = products.gram(model.sweep(), model.weights)
    if not cholesky_factor(gram)[1] > SOUND_PIVOT:
        model = with_sound_columns(run_newton(model, max_iter=1), drop=False).model
        gram = products.gram(model.sweep(), model.weights)
    return model, gram


def require_intercept_and_slopes(problem: Problem) -> None:
    if not problem.intercept:
        raise InputError("This method always has an intercept. Remove the 0 or -1 from the formula.")
    if not problem.X.shape[1]:
        raise InputError("This method needs at least one predictor.")


def solve_gram(gram: Floats, right: Floats) -> Floats:
    root = inverse_factor(cholesky_factor(gram)[0])
    return root @ (root.T @ right)
