from collections.abc import Callable

from mislogit._core.objective import Objective
from mislogit._types import Floats

class Callback(Objective):
    def __init__(self, function: Callable[[Floats], tuple[float, Floats, Floats]], k: int) -> None: ...
