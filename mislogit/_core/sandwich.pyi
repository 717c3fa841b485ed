from mislogit._core.likelihood import Likelihood
from mislogit._types import Floats

def sandwich_meat(
    likelihood: Likelihood,
    theta: Floats,
    root: Floats,
    power: int,
    sampling: Floats | None = None,
    mixing: Floats | None = None,
    adjustment: Floats | None = None,
    apart: bool = False,
) -> tuple[Floats, Floats | None]: ...
