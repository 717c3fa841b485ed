import numpy as np
from numpy.typing import NDArray

from mislogit._core.likelihood import Likelihood
from mislogit._core.objective import Objective
from mislogit._types import Floats

FINITE: int
SEPARATED: int
UNDECIDED: int
FAILED: int

class Refitter:
    unsearched: Floats
    def __init__(
        self,
        likelihood: Likelihood,
        tol: float,
        start: Floats | None = None,
        factor: Floats | None = None,
        firth: bool = False,
    ) -> None: ...
    def run(
        self, responses: Floats | None = None, weights: Floats | None = None
    ) -> tuple[Floats, NDArray[np.int8]]: ...

def values_at(objective: Objective, points: Floats) -> Floats: ...
