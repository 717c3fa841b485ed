from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mislogit._types import Floats

class PlaneSearch:
    def __init__(
        self,
        columns: Floats,
        noise: Floats,
        affine: bool,
        weight: NDArray[np.intc],
        best: Floats,
        judge: Callable[[bytes, list[int], int], NDArray[np.int8] | None],
        report: Callable[[float], object],
    ) -> None: ...
    def search(self, first: int, stride: int) -> None: ...
