from mislogit._types import Floats, Indices

def group_sums(
    eta: Floats, chance: Floats, y: Floats, weights: Floats, count: int
) -> tuple[Indices, int, Floats]: ...
