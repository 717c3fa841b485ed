from numpy.typing import ArrayLike

from mislogit._types import Floats, Indices

class Scaling:
    intercept: bool
    columns: Indices | None
    centre: Floats
    scale: Floats
    basis: Floats | None
    slopes: int
    width: int
    k: int
    def __init__(
        self,
        intercept: bool,
        columns: Indices | None,
        centre: Floats,
        scale: Floats,
        basis: Floats | None = None,
    ) -> None: ...
    def with_basis(self, basis: Floats | None) -> Scaling: ...
    def subset(self, kept: ArrayLike, basis: Floats | None = None) -> Scaling: ...
    def to_user(self, theta: Floats) -> Floats: ...
    def to_solver(self, coef: Floats) -> Floats: ...
    def log_determinant(self) -> float: ...
