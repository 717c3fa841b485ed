from mislogit._types import Floats

def left_out_moments(
    link: str,
    eta: Floats,
    variance: Floats,
    y: Floats,
    weights: Floats,
    total: float,
    shrinkage: float,
    centred: bool,
) -> tuple[float, float, float, float]: ...
