"""The model of the covariates alone, laid out for the scan's kernel."""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._core import links, products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._core.scan_design import TILE_PITCH, TILE_ROWS
from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.data.numbers import as_dense
from mislogit.errors import SeparationError
from mislogit.model.estimate import estimate_model, read_estimate
from mislogit.model.inflation import find_rescaling, has_many_predictors
from mislogit.model.model import Model, blas_limit, require_room
from mislogit.model.separation.verdict import Separation
from mislogit.model.solver import (
    Settings,
    make_model,
    run_newton,
    with_sound_columns,
)

ROW_PADDING = 16
TILES_AT_ONCE = 16


@dataclass(slots=True)
class Null:
    """Arrays with a value a row are padded with zeros. For the linear filter, the fit is by least squares."""

    model: Model
    separation: Separation | None  # if the covariates alone separate the classes
    tiles: Floats
    peaks: Floats  # each covariate's largest size
    y: Floats
    weight: Floats
    predictor: Floats
    score: Floats
    information: Floats
    skew: Floats  # the derivative of `information`; for least squares, the squared error
    value: float  # the log-likelihood; for least squares, the sum of squared errors
    gram: Floats
    factor: Floats
    firth_shift: Floats  # from these coefficients to Firth's
    lrt_scale: float = 1.0  # by which many covariates inflate a likelihood-ratio statistic

    @property
    def n(self) -> int:
        return self.model.design.n

    @property
    def intercept(self) -> bool:
        return self.model.problem.intercept

    @property
    def separated(self) -> bool:
        return self.separation is not None


def fit_null(problem: Problem, method: str, drop: bool, threads: int = 1) -> Null:
    model = make_model(problem, threads=threads, firth=method == "firth")
    require_room(model.design.n, model.design.k, model.design.k + 16, 12, "A scan's model")
    with blas_limit(model.design.k):
        if method == "linear":
            return _least_squares(with_sound_columns(run_newton(model, max_iter=1), drop).model)
        run, separation = estimate_model(model, Settings(drop=drop))
        if separation is not None and separation.kind == "none":
            separation = None
        if separation is not None and method != "auto":
            raise SeparationError(
                f'Before any candidate is added: {separation.describe()} Use method="firth".'
            )
        model, theta = run.model, run.newton.theta
        shift = np.zeros(len(theta))
        if method == "auto" and not model.firth:
            firth = run_newton(replace(model, firth=True), 1e-4, start=theta)
            shift = firth.newton.theta - theta if firth.converged else shift
        eta = model.predictor(theta)
        loglik, score, information, _, skew = links.terms("logit", eta, problem.y, model.weights)
        null = _lay_out(model, separation, [eta, score, information, information * skew], loglik.sum(), shift)
        estimate = read_estimate(run)
        if method != "score" and not model.firth and has_many_predictors(estimate):
            rescaling = find_rescaling(model, estimate)
            null.lrt_scale = 1.0 if rescaling is None else rescaling.constants.lrt_scale
        return null


def _least_squares(model: Model) -> Null:
    y, weight, sweep = model.problem.y, model.weights, model.sweep()
    root, fitted = inverse_factor(cholesky_factor(products.gram(sweep, weight))[0]), np.zeros(len(y))
    for _ in range(2):  # the second round wins back what the Gram matrix lost
        fitted += products.multiply(sweep, root @ (products.correlate(sweep, weight * (y - fitted)) @ root))
    errors = weight * ((y - fitted) ** 2 + y * (1 - y))  # a row with trials has both outcomes
    return _lay_out(model, None, [fitted, weight * (y - fitted), weight, errors], errors.sum(), 0 * root[0])


def _lay_out(
    model: Model, separation: Separation | None, rows: list[Floats], value: float, shift: Floats
) -> Null:
    design = model.design
    tiles = np.zeros((-(-design.n // TILE_ROWS), design.k, TILE_PITCH))
    for first in range(0, len(tiles), TILES_AT_ONCE):
        Z = design.rows(first * TILE_ROWS, (first + TILES_AT_ONCE) * TILE_ROWS)
        columns = as_dense(Z).T
        whole, rest = divmod(columns.shape[1], TILE_ROWS)
        cut = columns[:, : whole * TILE_ROWS].reshape(design.k, whole, TILE_ROWS)
        tiles[first : first + whole, :, :TILE_ROWS] = cut.swapaxes(0, 1)
        if rest:
            tiles[-1, :, :rest] = columns[:, -rest:]
    peaks = np.maximum(tiles.max(axis=(0, 2)), -tiles.min(axis=(0, 2)))
    gram = products.gram(model.sweep(), rows[2])
    padded = np.zeros((6, design.n + -design.n % ROW_PADDING))
    for target, values in zip(padded, [model.problem.y, model.weights, *rows], strict=True):
        target[: design.n] = values
    y, weight, predictor, score, information, skew = padded
    factor = cholesky_factor(gram)[0]
    return Null(
        model,
        separation,
        tiles,
        peaks,
        y,
        weight,
        predictor,
        score,
        information,
        skew,
        value,
        gram,
        factor,
        shift,
    )
