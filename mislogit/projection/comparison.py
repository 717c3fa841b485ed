"""A truth beside its projection, at rows drawn from the predictors' law."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mislogit._types import Floats
from mislogit.projection.projecting import as_law, project
from mislogit.projection.result import Projection
from mislogit.projection.truth import as_truth, dense_rows

ROWS = 4000
TAIL = 0.001


class Comparison(NamedTuple):
    """A position is the predictor if there is only one, and otherwise the projection's log odds."""

    projection: Projection
    name: str | None  # of the only predictor
    draws: Floats  # positions under the law, without its far tails
    positions: Floats  # sorted
    true: Floats  # the probability of an event at each
    projected: Floats
    is_curve: bool  # whether the position determines the truth


def compare_with_truth(response: Any, beta: Any, predictors: Any, keep: Any, breaks: Any) -> Comparison:
    law = as_law(predictors)
    result, truth = project(response, beta, law, keep, breaks), as_truth(response, beta, law.names)
    single, slopes = len(law.names) == 1, np.zeros(len(law.names))
    slopes[list(result.keep)] = result.coef[1:]
    rows = dense_rows(law.sample(ROWS, seed=0))
    draws = rows[:, 0] if single else result.coef[0] + rows @ slopes
    order = np.argsort(draws)[int(TAIL * ROWS) : ROWS - int(TAIL * ROWS)]
    rows, draws = rows[order], draws[order]
    positions = draws
    # A truth of whole rows may be a table that knows only the law's own points.
    if single and truth.beta is not None:
        positions = np.linspace(draws[0], draws[-1], 1000)
        rows = positions[:, None]
    # The projection is a multiple of the truth's index, and leaves out none of its columns.
    proportional = abs(result.eta) > 0 and result.relation == "equal"
    projected = scipy.special.expit(result.coef[0] + rows @ slopes)
    name = law.names[0] if single else None
    return Comparison(result, name, draws, positions, truth.of_rows(rows), projected, single or proportional)
