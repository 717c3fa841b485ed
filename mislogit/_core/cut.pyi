from collections.abc import Callable, Sequence
from typing import Any

from mislogit._types import Floats, Mask

class CutSearch:
    def __init__(
        self,
        columns: Floats,
        noise: Floats,
        affine: bool,
        free_on_cut: bool,
        report: Callable[[float], object],
    ) -> None: ...
    def search(
        self, costs: Floats, limit: Floats, keep: str, first: int, stride: int
    ) -> tuple[float, list[tuple[int, ...]]]: ...
    def search_each(self, costs: Floats) -> Floats: ...
    def trace(self, costs: Floats, pivots: Sequence[int]) -> tuple[Any, Mask, Floats | None]: ...
