from collections.abc import Sequence

TRUTH: int
CENTRE: int
SPREAD: int
SHARE: int
COVARIANCE: int

class Equations:
    def __init__(
        self, link: str, kappa: float, has_intercept: bool, shrinkage: float = 1, coarse: bool = False
    ) -> None: ...
    def solve(
        self, known: int, strength: float, level: float, start: Sequence[float]
    ) -> tuple[float, float, float, float, float, float] | None: ...
    def prox(self, s: float, y: float, lam: float) -> float: ...

def boundary(link: str, gamma: float, intercept: float) -> float: ...
