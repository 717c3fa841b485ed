from mislogit._core.design import Design
from mislogit._types import Floats, Indices

FULL_LEVERAGE: float

def measure_blocks(
    design: Design,
    order: Indices,
    starts: Indices,
    ids: Indices,
    information: Floats,
    scores: Floats,
    root: Floats,
    power: int,
    contrasts: Floats,
    joint: bool,
    threads: int,
) -> tuple[Floats, list[Floats], Floats, Floats, Floats | None]: ...
