"""Walking down a path: screen the columns, fit a run of lambdas, then check every column at all of them.

The check of a whole run is one pass over X, where a pass for each lambda would be most of the work.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mislogit._core.lasso import Solver
from mislogit._types import Floats, Mask

LONGEST_RUN = 8  # the kernel's PANEL
RUN_SPAN = 0.65  # a run's last lambda is at least this share of its first
MARGIN = 0.8  # a column is screened in if its gradient is forecast to reach this share of its threshold
NEARLY_ALL = 0.7  # with this share of the columns screened in, taking the rest is cheaper than checking them
FEW = 32  # so few columns are fitted without screening


class Run(NamedTuple):
    """Fits at successive lambdas, which meet the KKT conditions of every column."""

    columns: NDArray[np.int32]
    coefs: Floats  # lambdas x columns
    intercepts: Floats
    losses: Floats


def walk(
    solver: Solver,
    lambdas: Floats,
    allowances: Floats,
    l1: Floats,
    usable: Mask,
    gradient: Floats,
    least_loss: float,
    most_active: int,
) -> Iterator[Run]:
    """Yield the fits at the falling `lambdas`. The solver starts at a fit with this `gradient`.

    The walk ends early only at a fit that does not converge. The caller stops asking once a fit passes
    `least_loss` or `most_active`; knowing them saves fitting the rest of that run.
    """
    candidates = np.flatnonzero(usable).astype(np.int32)
    threshold, gradient = MARGIN * l1[candidates], gradient[candidates]
    slope, measured_at = np.zeros(len(candidates)), lambdas[0]
    gaps = np.log(lambdas[:-1]) - np.log(lambdas[1:])
    momenta = np.concatenate([[0, 0], np.minimum(gaps[1:] / np.maximum(gaps[:-1], 1e-9), 1.5)])
    chosen, screened, everything = np.zeros(len(candidates), bool), candidates, len(candidates) <= FEW
    position = 0
    while position < len(lambdas):
        run = slice(position, position + LONGEST_RUN * (4 if len(candidates) <= FEW else 1))
        if not everything:
            run = slice(
                position, position + int(np.count_nonzero(lambdas[run] >= RUN_SPAN * lambdas[position]))
            )
            last = lambdas[run][-1]
            chosen |= np.abs(gradient + slope * (last - measured_at)) >= threshold * last
            chosen |= np.abs(gradient) >= threshold * measured_at
            chosen |= solver.coef[candidates] != 0
            everything = int(np.count_nonzero(chosen)) >= NEARLY_ALL * len(chosen)
            screened = candidates if everything else candidates[chosen]
        start = solver.coef[screened]
        coefs, intercepts, losses = solver.run(
            screened, lambdas[run], allowances[run], momenta[run], least_loss, most_active
        )
        fitted = passed = len(coefs)
        if not fitted:
            return
        if not everything:
            done = lambdas[run][:fitted]
            gradients, violated_at = solver.check(candidates, done, allowances[run])
            violated_at[chosen] = LONGEST_RUN
            passed = min(fitted, int(violated_at.min()))
            earlier = max(fitted - 4, 0)
            gradient, measured_at = gradients[:, fitted - 1].copy(), done[-1]
            slope = (gradient - gradients[:, earlier]) / min(measured_at - done[earlier], -1e-9 * measured_at)
            del gradients
            # After a violation the set only grows, so the walk cannot circle.
            chosen = (chosen & (passed < fitted)) | (violated_at < LONGEST_RUN)
        if passed:
            yield Run(screened, coefs[:passed], intercepts[:passed], losses[:passed])
        if passed < fitted:
            solver.coef[screened], solver.intercept = coefs[passed], intercepts[passed]
            solver.previous[screened] = coefs[passed - 1] if passed else start
            momenta[position + passed] = 0
        position += passed
