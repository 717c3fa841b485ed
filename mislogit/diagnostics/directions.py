"""The columns that each score test would add to the model."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from mislogit._core.added import AddedColumns
from mislogit._core.linalg import inverse_factor
from mislogit._types import Floats
from mislogit.diagnostics.subject import Subject
from mislogit.model.model import Model

MAX_FULL = 351  # all products of 25 predictors and the intercept
MAX_REDUCED = 103  # two for each of 50 predictors, and three more
ALWAYS_FULL = 28
MAX_CYCLES = 1e10


@dataclass(slots=True)
class Directions:
    """The arguments of `AddedColumns`."""

    basis: Floats
    pairs: np.ndarray
    centre: float
    tilted: bool
    note: str | None = None  # on what was left out

    def kernel(self, model: Model) -> AddedColumns:
        return AddedColumns(model.likelihood(), self.basis, self.pairs, self.centre, self.tilted)

    def statistics(self, model: Model, estimates: Floats, responses: Floats) -> Floats:
        return self.kernel(replace(model, threads=1)).statistics(estimates, responses)

    def cycles(self, model: Model) -> float:
        return _cycles(model, len(self.pairs), len(self.basis))


def _cycles(model: Model, added: int, features: int) -> float:
    design = model.design
    product = 0.3 * design.pass_cost if design.is_sparse else 0.3 * design.k
    row = design.pass_cost + design.gram_cost + added * (added / 14 + 3) + (added + features) * product
    return design.n * row + added * (added**2 + design.k * (added + design.k)) / 2


def _means(subject: Subject) -> Floats:
    """Of the design's columns, weighted by information. Zeros without an intercept, which absorbs shifts."""
    scaling, factor = subject.model.scaling, subject.estimate.factor
    if not scaling.intercept:
        return np.zeros(scaling.k)
    return factor[0] / factor[0, 0] * (1 if scaling.basis is None else scaling.basis[0, 0])


def _centre(subject: Subject) -> float:
    """Centring keeps powers of the linear predictor apart, and without an offset leaves their span alone."""
    return float(_means(subject) @ subject.estimate.theta) if subject.model.problem.offset is None else 0.0


def link_directions(subject: Subject) -> Directions:
    """The square and the cube of the linear predictor."""
    pairs = np.array([[1, 1], [1, 2]], dtype=np.intc)
    return Directions(np.zeros((0, subject.model.design.k)), pairs, _centre(subject), False)


def product_directions(subject: Subject, tilted: bool, most_cycles: float = MAX_CYCLES) -> Directions:
    """All products of two columns if the data and `most_cycles` allow, and otherwise fewer."""
    model, k = subject.model, subject.model.design.k
    first = int(model.scaling.intercept and not tilted)  # a product with the intercept is already a column
    count, room = (k - first) * (k - first + 1) // 2, int(max(ALWAYS_FULL, subject.estimate.total / 3))
    if count <= ALWAYS_FULL or (count <= min(room, MAX_FULL) and _cycles(model, count, k) <= most_cycles):
        # Orthonormal columns have the same products, and keep the rank plain to see.
        basis = np.ascontiguousarray(inverse_factor(subject.estimate.factor).T[first:])
        return Directions(basis, _all_pairs(len(basis)), 0.0, tilted)

    r = min(model.scaling.slopes, (min(room, MAX_REDUCED) - 3) // 2)
    while r > 25 and _cycles(model, 2 * r + 3, r) > most_cycles:
        r -= 1
    pairs = [(j, other) for j in range(r) for other in (j, r + 1)]
    pairs += [(r + 1, r + 1), (r, r + 1), (r, r)] if tilted else [(r + 1, r + 1)]
    which = "each predictor" if r == model.scaling.slopes else f"each of the {r} strongest predictors"
    note = (
        f"All {count:,} products of columns would be too many for these data, so the test uses {len(pairs)}: "
        f"the square of {which}, and its product with the linear predictor."
    )
    basis = _centred_columns(subject, _strongest(subject)[:r])
    return Directions(basis, np.array(pairs, dtype=np.intc), _centre(subject), tilted, note)


def _all_pairs(count: int) -> np.ndarray:
    return np.array(list(combinations_with_replacement(range(count), 2)), dtype=np.intc).reshape(-1, 2)


def _strongest(subject: Subject) -> np.ndarray:
    """The slopes' positions, by falling Wald statistic. That is independent of efficient scores."""
    scaling, estimate = subject.model.scaling, subject.estimate
    errors = np.linalg.norm(scaling.to_user(inverse_factor(estimate.factor)), axis=1)
    strength = np.abs(scaling.to_user(estimate.theta) / errors)[scaling.intercept :]
    return np.argsort(-strength, kind="stable") + scaling.intercept


def _centred_columns(subject: Subject, positions: np.ndarray) -> Floats:
    """For each of these coefficients, the combination of the solver's columns that is its own column."""
    scaling = subject.model.scaling
    columns: np.ndarray = np.zeros((scaling.width, len(positions)))
    columns[positions, np.arange(len(positions))] = 1
    if scaling.basis is not None:
        columns = np.linalg.solve(scaling.basis, columns)
    if scaling.intercept:
        columns[0] -= _means(subject) @ columns / _means(subject)[0]
    return np.ascontiguousarray(columns.T)


def strongest_product(subject: Subject) -> tuple[float, int, int]:
    """The largest score statistic for one product, and its coefficients, which may be the same."""
    model, positions = subject.model, _strongest(subject)[: (MAX_REDUCED - 3) // 2]
    r = len(positions)
    # Every square, and the products of as many strong predictors as a few fits' time allows.
    crossed = min(r, 25 if model.design.n <= 20_000 else 8)
    pairs = np.r_[_all_pairs(crossed), np.repeat(np.arange(crossed, r, dtype=np.intc), 2).reshape(-1, 2)]
    kernel = Directions(_centred_columns(subject, positions), pairs, 0.0, False).kernel(model)
    kernel.statistics(subject.estimate.theta[None], model.problem.y[None])
    singles = kernel.single_statistics()
    left, right = sorted(positions[pairs[singles.argmax()]])
    return float(singles.max()), int(left), int(right)
