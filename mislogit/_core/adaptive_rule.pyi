from collections.abc import Callable, Sequence

from mislogit._types import Floats

RESPONSE_EDGES: tuple[float, ...]

def density_edges(df: float) -> list[float]: ...
def unit_rule() -> tuple[Floats, Floats]: ...

class AdaptiveRule:
    events: float
    moment: float
    entropy: float
    def __init__(
        self,
        response: Callable[[Floats], Floats],
        mean: float,
        scale: float,
        df: float,
        breaks: Sequence[float],
        analytic: bool,
    ) -> None: ...
    def arrays(self) -> tuple[Floats, Floats, Floats]: ...
    def resolve(self, intercept: float, slope: float) -> bool: ...
    def errors(self, levers: Floats) -> list[float]: ...
    def extents(self) -> tuple[float, float, float, float]: ...
