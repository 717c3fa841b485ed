import numpy as np
from numpy.typing import NDArray

from mislogit._core.line_sweep import LineSweep
from mislogit._types import Floats

class BoxSearch:
    covered: float
    def __init__(
        self, sweep: LineSweep, x: Floats, y: Floats, weight: NDArray[np.intc], blur: float
    ) -> None: ...
    def sweep_all(self) -> None: ...
    def search(self) -> None: ...
