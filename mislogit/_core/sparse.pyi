from mislogit._core.design import Design
from mislogit._core.scaling import Scaling
from mislogit._types import Indices, Matrix

def sparse_design(
    X: Matrix, intercept: bool = True, columns: Indices | None = None, scaling: Scaling | None = None
) -> Design: ...
