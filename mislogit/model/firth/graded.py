"""Firth's objective where the rows' information differs by more than a Gram matrix can hold.

With large weights and a coefficient held, the maximum can leave one row 1e30 times the information of the
next. Householder's QR, with sorted rows and pivoted columns, keeps each row's own digits (Cox and Higham
1998). It is far slower than the kernel, so it serves only the profiles that the kernel cannot finish.
"""

from functools import partial

import numpy as np
import scipy

from mislogit._core.delegated import Delegated
from mislogit._core.objective import Objective
from mislogit._types import Floats
from mislogit.data.numbers import as_dense
from mislogit.model.model import Model

MAX_CELLS = 2**22


def graded_objective(model: Model) -> Objective | None:
    """None if the rows are not at hand, or are too many to copy."""
    design = model.design
    if not model.firth or not 0 < design.n * design.k <= MAX_CELLS:
        return None
    Z = design.rows(0, design.n)
    compute = partial(_evaluate, model, as_dense(Z))
    return Delegated(compute, np.zeros(design.k), 1.0, design.pivot_floor, False, True)


def _evaluate(model: Model, Z: Floats, theta: Floats, want: str) -> tuple[float, Floats, Floats, Floats]:
    terms = model.row_terms(theta)
    order = np.argsort(-terms.expected)
    weighted = np.sqrt(terms.expected[order, None]) * Z[order]
    Q, R, _ = scipy.linalg.qr(weighted, mode="economic", pivoting=True, check_finite=False)
    leverage = np.empty(len(Z))
    leverage[order] = np.vecdot(Q, Q)
    with np.errstate(divide="ignore"):
        value = terms.loglik.sum() + np.log(np.abs(R.diagonal())).sum()
    gradient = Z.T @ (terms.score + 0.5 * leverage * terms.skew)
    return value, gradient, weighted.T @ weighted, np.abs(Z).max(axis=0)
