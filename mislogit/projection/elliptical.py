"""Gaussian and Student t predictors, where the slopes are a multiple of one known direction (Ruud 1983)."""

from functools import partial
from math import nan

import numpy as np

from mislogit._core import ruud
from mislogit._types import Floats, Indices
from mislogit.errors import InputError
from mislogit.projection.answer import (
    Answer,
    not_converged,
    require_both_outcomes,
    require_overlap,
    ruud_direction,
)
from mislogit.projection.laws import Elliptical
from mislogit.projection.moments import Component, sandwich
from mislogit.projection.truth import Truth


def project_elliptical(truth: Truth, beta: Floats, law: Elliptical, keep: Indices | None) -> Answer:
    """Two equations in the intercept and the slope of Z, the standardised index of the kept predictors."""
    centre, total = ruud.locate(beta, law.mean, law.root)
    if not total + abs(centre) < 1e100:
        raise InputError("The index beta[0] + x @ beta[1:] is too large to integrate. Check beta's units.")
    slopes, mean, spread = beta[1:], law.mean, total
    direction, direction_error, unexplained = slopes, None, 0.0
    if keep is not None:
        direction, direction_error, unexplained = ruud_direction(law.scale, slopes, keep)
        mean = mean[keep]
        if unexplained:
            padded = np.zeros(len(beta))
            padded[keep + 1] = direction
            spread = min(ruud.locate(padded, law.mean, law.root)[1], total)
    rule = truth.rule(centre, total, law.df)
    require_both_outcomes(rule.events)
    if total and not unexplained:
        ends = rule.extents()
        require_overlap(ends[:2], ends[2:])

    found = ruud.solve(rule, direction, mean, spread, spread / total if spread else 0.0, 1 / (1 - 2 / law.df))
    if found is None:
        raise not_converged()
    intercept, slope, loglik, coef, error, linear = found
    eta = slope / spread if spread else nan
    if direction_error is not None and spread:
        error[1:] += abs(eta) * direction_error
    cov = partial(_covariance, law, slopes, keep, rule.arrays(), intercept, coef, error)
    return Answer("quadrature", coef, error, eta, -loglik - rule.entropy, linear, cov)


def _covariance(
    law: Elliptical,
    slopes: Floats,
    keep: Indices | None,
    rule: tuple[Floats, Floats, Floats],
    intercept: float,
    coef: Floats,
    error: Floats,
) -> Floats:
    # Far out in a heavy tail, a slope that is only rounding would still bend the curve.
    fitted = coef[1:] * (np.abs(coef[1:]) > error[1:]).any()
    axis = law.root @ slopes
    mean, root = (law.mean, law.root) if keep is None else (law.mean[keep], law.root[:, keep])
    basis, triangle = np.linalg.qr(root)
    to_user = np.eye(len(mean) + 1)
    to_user[1:, 1:] = np.linalg.inv(triangle)
    to_user[0, 1:] = -mean @ to_user[1:, 1:]
    centre, loadings = np.eye(1, len(mean) + 1)[0], np.r_[np.zeros((1, len(basis))), basis.T]
    part = Component(1.0, law.df, centre, loadings, axis / (np.linalg.norm(axis) or 1), rule)
    return sandwich([part], np.r_[intercept, triangle @ fitted], to_user)
