"""What a likelihood-ratio statistic is divided by, to be chi-squared when there are many predictors."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from mislogit._core import products
from mislogit._types import Floats
from mislogit.errors import InputError
from mislogit.model.inflation import design_root, has_many_predictors
from mislogit.model.model import blas_limit, chunks
from mislogit.model.solution import Solution
from mislogit.model.wide import require_rescaling, require_theory, rescaling_of
from mislogit.theory.constants import HighDimConstants, true_root

FEW_CONSTRAINTS = 5


def lr_constants(solution: Solution, correction: str) -> HighDimConstants | None:
    """The constants for "auto" or "highdim", or None if "auto" leaves the statistic alone."""
    if correction == "highdim":
        require_theory(solution, 'correction="highdim"')
    elif solution.method != "mdypl":
        wanted = solution.method == "mle" and (solution.rescaled or has_many_predictors(solution.estimate))
        rescaling = rescaling_of(solution) if wanted else None
        return None if rescaling is None else rescaling.constants
    return require_rescaling(solution).constants


def highdim_scale(constants: HighDimConstants, share: float, count: int) -> float:
    """For a test of `count` slopes, which are `share` of the rows.

    The statistic is a sum over slopes added one at a time, so many take the mean scale on the way.
    """
    if count <= FEW_CONSTRAINTS:
        return constants.lrt_scale
    scales, share = [], min(share, constants.kappa)
    for node in (0.5 - sqrt(1 / 12), 0.5 + sqrt(1 / 12)):
        kappa = constants.kappa - node * share
        root = true_root(constants.link, kappa, constants.gamma, constants.intercept, constants.shrinkage)
        scales.append(constants.lrt_scale if root is None else kappa * root[1] ** 2 / root[2])
    return sum(scales) / 2


def bartlett_scales(solution: Solution, held: Sequence[int], joint: bool) -> Floats:
    """Bartlett's divisor at zero coefficients (Moulton, Weissfeld and St Laurent 1993).

    With D the leverages of X, it is 1 + (sum of D^2, less the same without the tested columns) / (2 df).
    """
    require_theory(solution, 'correction="bartlett"')
    if solution.link != "logit" or solution.method != "mle":
        raise InputError(
            'correction="bartlett" is for maximum likelihood with the logit link. Use "highdim".'
        )
    model = solution.data()
    with blas_limit(model.design.k):
        root = design_root(model)
        leverage = products.quadratic(model.sweep(), root)
    normals = model.scaling.to_user(root)[list(held)].T
    normals /= np.abs(normals).max(axis=0)
    # Z @ residuals is what is left of the tested columns after the others, at unit length.
    residuals = root @ (np.linalg.qr(normals)[0] if joint else normals / np.linalg.norm(normals, axis=0))
    lost = np.zeros(1 if joint else len(held))
    for rows, Z in chunks(model.design, len(held)):
        parts = np.square(Z @ residuals)
        parts = parts.sum(axis=1, keepdims=True) if joint else parts
        lost += 2 * leverage[rows] @ parts - np.einsum("nq,nq->q", parts, parts)
    return 1 + lost / (2 * (len(held) if joint else 1))
