from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mislogit._core.columns import Columns
from mislogit._types import Floats

class Solver:
    coef: Floats
    previous: Floats
    intercept: float
    def __init__(
        self,
        X: Columns,
        y: Floats,
        weight: Floats,
        offset: Floats | None,
        l1: Floats,
        l2: Floats,
        slack: Floats,
        centred: bool,
        threads: int,
        poll: Callable[[], object],
    ) -> None: ...
    def run(
        self,
        screened: NDArray[np.int32],
        lambdas: Floats,
        allowances: Floats,
        momenta: Floats,
        least_loss: float,
        most_active: int,
    ) -> tuple[Floats, Floats, Floats]: ...
    def check(
        self, columns: NDArray[np.int32], lambdas: Floats, allowances: Floats
    ) -> tuple[Floats, NDArray[np.int8]]: ...
