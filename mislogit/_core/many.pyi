from typing import Any

from numpy.typing import NDArray

from mislogit._core.dense import DenseDesign
from mislogit._core.settle import Settler
from mislogit._types import Floats

class Stack(DenseDesign):
    def __init__(self, X: NDArray[Any], intercept: bool) -> None: ...

def fit_each(
    settler: Settler, contrasts: Floats, responses: Floats, weights: Floats | None, first: int, firth: bool
) -> tuple[Floats, Floats, Floats]: ...
