import numpy as np
from numpy.typing import NDArray

from mislogit._types import Floats

def drops(
    link: str,
    eta: Floats,
    y: Floats,
    weight: Floats,
    loglik: Floats,
    score: Floats,
    moves: NDArray[np.float32],
) -> Floats: ...
