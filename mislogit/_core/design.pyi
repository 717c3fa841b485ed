from mislogit._core.scaling import Scaling
from mislogit._types import Matrix

class Design:
    scaling: Scaling
    X: Matrix
    n: int
    k: int
    is_sparse: bool
    pass_cost: float
    gram_cost: float
    pivot_floor: float
    def rows(self, start: int, stop: int) -> Matrix: ...
