from collections.abc import Callable
from typing import Any

from mislogit._core.likelihood import Likelihood
from mislogit._core.objective import Objective
from mislogit._types import Floats

class Delegated(Objective):
    compute: Any
    def __init__(
        self,
        compute: Callable[[Floats, str], tuple[float, Floats, Floats, Floats]],
        start: Floats,
        unit: float,
        pivot_floor: float,
        exact: bool,
        concave: bool,
    ) -> None: ...

def evaluate(
    likelihood: Likelihood, theta: Floats, observed: bool
) -> tuple[float, Floats, Floats, Floats]: ...
