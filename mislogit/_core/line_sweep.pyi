from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mislogit._types import Floats

class LineSweep:
    best: int
    def __init__(
        self,
        x_noise: Floats,
        y_noise: Floats,
        rows: int,
        allow_flat: bool,
        most_ties: int,
        report: Callable[[float], object],
    ) -> None: ...
    def deepest(self) -> NDArray[np.int64]: ...
    def sweep_two_values(self, x: Floats, is_high: NDArray[np.uint8], weight: NDArray[np.intc]) -> None: ...
