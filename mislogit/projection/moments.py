"""The population sandwich of an elliptical law or a mixture, from integrals in at most two dimensions.

Our own reduction. In a component's spherical coordinates the truth varies along one axis and the fitted
curve along at most one more. All other directions enter only through their conditional variance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

import numpy as np
import scipy

from mislogit._core.adaptive_rule import RESPONSE_EDGES, density_edges, unit_rule
from mislogit._core.integrands import density
from mislogit._core.quadrature import normal_nodes
from mislogit._types import Floats

STEEP = 20  # past this slope, panels need fewer nodes than even steps
CHUNK = 2048


@dataclass(slots=True)
class Component:
    """The kept predictors, after a 1, are centre + loadings @ Z for a spherical Z."""

    prob: float
    df: float
    centre: Floats
    loadings: Floats
    axis: Floats  # the unit vector along which the truth varies, or zero
    rule: tuple[Floats, Floats, Floats]  # along that axis: nodes, weights and the truth


def logistic_rule(intercepts: Floats, slopes: Floats, df: float = inf) -> tuple[Floats, Floats]:
    """A row of nodes and weights for each E f(intercept + slope T), where f is as smooth as a logit."""
    if df == inf and np.abs(slopes).max() < STEEP:
        nodes, weights = normal_nodes(2 * np.abs(slopes).max())
        return nodes[None], weights[None]
    fixed, moving = (np.r_[0, edges, np.negative(edges)] for edges in (density_edges(df), RESPONSE_EDGES))
    slopes = np.where(np.abs(slopes) > 1e-100, slopes, 1e-100)
    moving = np.clip((moving - intercepts[:, None]) / slopes[:, None], fixed.min(), fixed.max())
    edges = np.sort(np.c_[np.broadcast_to(fixed, (len(moving), len(fixed))), moving])[..., None]
    (abscissas, shares), half = unit_rule(), np.diff(edges, axis=1) / 2
    nodes = (edges[:, :-1] + half * (1 + abscissas)).reshape(len(edges), -1)
    return nodes, (density(nodes.ravel(), df) * (half * shares).ravel()).reshape(nodes.shape)


def sandwich(components: list[Component], theta: Floats, to_user: Floats) -> Floats:
    """J^-1 K J^-1 (Hjort 1990), in the coordinates that `to_user` leads to."""
    bread, meat = sum(part.prob * _bread_and_meat(part, theta) for part in components)  # type: ignore[misc]
    effects = np.linalg.solve(bread, to_user.T)
    cov = effects.T @ meat @ effects
    return (cov + cov.T) / 2


def _bread_and_meat(part: Component, theta: Floats) -> Floats:
    slopes = theta @ part.loadings
    intercept, along = float(theta @ part.centre), float(slopes @ part.axis)
    rest = slopes - along * part.axis
    across = float(np.linalg.norm(rest))
    if across <= 1e-8 * max(abs(along), 1):
        across, rest = 0.0, 0 * rest
    plane = part.loadings @ np.c_[part.axis, rest / (across or 1)]
    frame, elsewhere = np.c_[part.centre, plane], part.loadings @ part.loadings.T - plane @ plane.T

    moments = np.zeros((2, 3, 3))
    for z, t, weights, q in _plane_rule(part, intercept, along, across):
        eta = intercept + along * z + across * t
        p, not_p = scipy.special.expit(eta), scipy.special.expit(-eta)
        for sums, values in zip(moments, (p * not_p, q * not_p**2 + (1 - q) * p**2), strict=True):
            # Sums over the inner nodes first, since z is constant along them.
            values *= weights
            flat, first = values.sum(axis=1), (values * t).sum(axis=1)
            outer = np.c_[np.ones(len(z)), z]
            sums[:2, :2] += (outer.T * flat) @ outer
            sums[2] += *(first @ outer), (values * t * t).sum()
    moments[:, :2, 2] = moments[:, 2, :2]
    variance = moments[:, 0, 0]
    if part.df < inf:
        variance = (part.df * variance + moments[:, 1, 1] + moments[:, 2, 2]) / (part.df - (not across))
    return frame @ moments @ frame.T + variance[:, None, None] * elsewhere


def _plane_rule(
    part: Component, intercept: float, along: float, across: float
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """Both coordinates, the weights and the truth, with a row for each node on the truth's axis."""
    df, (nodes, weights, truth) = part.df, part.rule
    if df < inf:
        # Near 2 degrees of freedom no rule reaches the end of the variance, so its last nodes take the rest.
        ends, weights = [nodes.argmin(), nodes.argmax()], weights.copy()
        weights[ends] += max(df / (df - 2) - float(weights @ nodes**2), 0) / (2 * nodes[ends] ** 2)
    for start in range(0, len(nodes), CHUNK):
        z, w, q = (values[start : start + CHUNK, None] for values in (nodes, weights, truth))
        if not across:
            yield z, np.zeros((1, 1)), w, q
            continue
        spread = np.ones((1, 1)) if df == inf else np.sqrt((df + z * z) / (df + 1))
        t, inner = logistic_rule((intercept + along * z)[:, 0], (across * spread)[:, 0], df + 1)
        yield z, spread * t, w * inner, q
