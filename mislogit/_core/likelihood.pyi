from mislogit._core.design import Design
from mislogit._core.objective import Objective
from mislogit._core.sweep import Sweep
from mislogit._types import Floats

class Likelihood(Objective):
    design: Design
    sweep: Sweep
    total: float
    events: float
    def __init__(
        self,
        design: Design,
        y: Floats,
        weight: Floats | None = None,
        offset: Floats | None = None,
        link: str = "logit",
        threads: int = 1,
    ) -> None: ...
    def last_evaluation(self) -> tuple[Floats, float, Floats]: ...
