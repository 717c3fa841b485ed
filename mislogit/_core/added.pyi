import numpy as np
from numpy.typing import NDArray

from mislogit._core.likelihood import Likelihood
from mislogit._types import Floats

class AddedColumns:
    rank: int
    def __init__(
        self, likelihood: Likelihood, basis: Floats, pairs: NDArray[np.intc], centre: float, tilted: bool
    ) -> None: ...
    def statistics(self, estimates: Floats, responses: Floats) -> Floats: ...
    def single_statistics(self) -> Floats: ...
    def excess_variance(self, theta: Floats) -> float: ...
