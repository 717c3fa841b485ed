"""Which rows are separated.

Our own method. A diverging Newton run shows which rows are escaping. If a run without them converges, the
rest overlap, and every direction of divergence lies in their null space. If the run's own direction,
confined to that space, separates all the escaping rows, the answer is proved. If it does not, the run goes
on within that space, and what is still open is settled by the point of those rows' hull nearest the origin.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from mislogit._core import products
from mislogit._core.newton import ILL_CONDITIONED, Newton
from mislogit._types import Floats, Indices, Mask
from mislogit.model.model import Model, require_room
from mislogit.model.separation.cone import Cone
from mislogit.model.solver import TOL, Run, in_better_basis, run_newton
from mislogit.model.span import Span, find_span, rank_tolerance

MAX_PEELS = 8
MAX_CLIMBS = 8
CLIMB_STEPS = 6


def plain_model(model: Model, rows: Mask) -> Model:
    """The logit on these rows. Weights, offsets and links have no bearing on separation, and can hide it."""
    problem = replace(model.problem, weight=None if rows.all() else rows.astype(float), offset=None)
    return Model(problem, model.design, threads=model.threads)


def find_cone(run: Run) -> tuple[Cone, Floats] | None:
    """The cone of the separated rows with a point inside it, or None if the MLE exists.

    `run` is an uncertified run on columns of full rank.
    """
    require_room(run.model.design.n, run.model.design.k, 8, 8, "The search for separation")
    model = run.model.without_basis()
    used = model.weights > 0
    overlapping, span = _peel(model, run, used)
    basis = run.model.scaling.basis
    while span.null.size:
        rows = np.flatnonzero(used & ~overlapping & outside_span(model, span))
        if not len(rows):
            break
        cone = Cone(model, span.null, rows)
        for guess in chain([run.newton.theta, run.newton.last_step], _climb(run.model, used, rows)):
            point = np.delete(np.nan_to_num(guess if basis is None else basis @ guess), span.kept)
            if cone.contains_strictly(point):
                return cone, point
        point, inseparable = cone.search(point)
        if not len(inseparable):
            return cone, point
        overlapping[inseparable] = True
        span = _span_of(model, overlapping)
    return None


def _climb(model: Model, used: Mask, rows: Indices) -> Iterator[Floats]:
    """Points of a run that drives `rows` to certainty, and holds the others at even odds."""
    y = np.full(len(used), 0.5)
    y[rows] = model.problem.y[rows]
    model = plain_model(replace(model, problem=replace(model.problem, y=y)), used)
    newton = Newton(model.objective(), TOL, CLIMB_STEPS)
    newton.certify = newton.watch = False
    point, loglik = np.zeros(model.design.k), -np.inf
    for _ in range(MAX_CLIMBS):
        newton.run(point)
        yield (point := newton.theta)
        if not newton.value > loglik + 0.01:
            return
        loglik = newton.value


def _peel(model: Model, run: Run, used: Mask) -> tuple[Mask, Span]:
    """Rows that are proved to overlap, and their span."""
    y = model.problem.y
    signs = (y == 1).astype(float) - (y == 0)  # a row with both outcomes overlaps itself
    remaining = used.copy()
    for peel in range(MAX_PEELS):
        sweep = run.model.sweep()
        moves = signs * products.multiply(sweep, run.newton.last_step)
        escaping = remaining & ((moves > 0.01) | (signs * products.multiply(sweep, run.newton.theta) > 20))
        if peel and not escaping.any():
            break
        remaining &= ~escaping
        span = _span_of(model, remaining)
        if not len(span.kept):
            return remaining, span
        run = run_newton(plain_model(model.rescaled(span.scaling(model.scaling)), remaining))
        if run.status == ILL_CONDITIONED:
            run = in_better_basis(run, watch=True)
        if run.newton.certified or (run.converged and _moves_little(run, remaining)):
            return remaining, span
    remaining = used & (signs == 0)
    return remaining, _span_of(model, remaining)


def _moves_little(run: Run, rows: Mask) -> bool:
    """The driver's certificate, row by row: its own bound is loose when a column has wild values."""
    return bool(np.abs(products.multiply(run.model.sweep(), run.newton.last_step)[rows]).max() < 1e-3)


def _span_of(model: Model, rows: Mask) -> Span:
    return find_span(model, rows.astype(float), rank_tolerance(model))


def outside_span(model: Model, span: Span) -> Mask:
    """The rows that are not in the span. Two arbitrary null vectors stand for all of them."""
    outside = np.zeros(model.design.n, dtype=bool)
    null = span.null / np.abs(span.null).sum(axis=0)
    for shares in np.random.default_rng(0).uniform(1, 2, (2, null.shape[1])):
        outside |= np.abs(products.multiply(model.sweep(), null @ shares)) > rank_tolerance(model)
    return outside
