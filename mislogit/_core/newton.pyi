from mislogit._core.objective import Objective
from mislogit._types import Floats

CONVERGED: int
DIVERGING: int
ILL_CONDITIONED: int
NOT_FINITE: int
UNFINISHED: int

class Newton:
    objective: Objective
    tol: float
    gain_tol: float
    target: float
    max_iter: int
    certify: bool
    watch: bool
    value: float
    n_iter: int
    certified: bool
    theta: Floats
    last_step: Floats
    def __init__(self, objective: Objective, tol: float = ..., max_iter: int = ...) -> None: ...
    def run(
        self, start: Floats | None = None, constraints: Floats | None = None, factor: Floats | None = None
    ) -> int: ...
    def factor(self) -> Floats: ...
