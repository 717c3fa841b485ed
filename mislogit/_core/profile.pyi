from mislogit._core.objective import Objective
from mislogit._types import Floats

class Profile:
    def __init__(
        self,
        objective: Objective,
        theta: Floats,
        top: float,
        factor: Floats,
        rivals: Floats | None = None,
        scout: Profile | None = None,
    ) -> None: ...
    def other_maxima(self) -> Floats: ...
    def statistic(self, contrasts: Floats) -> float: ...
    def distance(self, contrast: Floats, z: float) -> float: ...
