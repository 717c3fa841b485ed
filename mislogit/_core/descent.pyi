from collections.abc import Callable

from mislogit._types import Floats

def descend(
    columns: Floats,
    noise: Floats,
    costs: Floats,
    start: Floats,
    directions: Floats,
    moving: bool,
    report: Callable[[float], object],
) -> tuple[Floats, Floats]: ...
