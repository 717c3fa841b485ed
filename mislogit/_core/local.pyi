from collections.abc import Sequence

from mislogit._core.neighbours import Neighbours
from mislogit._types import Floats

FITTED: int
SEPARATED: int
FAR: int

class LocalFitter:
    def __init__(
        self, neighbours: Neighbours, shares: Floats, unit: Floats, factors: Sequence[tuple[int, int]]
    ) -> None: ...
    def fit(self, points: Floats, left_out: Floats | None = None) -> Floats: ...

def log_ratios(others: Neighbours, events: Neighbours, points: Floats) -> Floats: ...
