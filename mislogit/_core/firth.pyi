from mislogit._core.likelihood import Likelihood
from mislogit._core.objective import Objective
from mislogit._types import Floats

DOMINANT_LEVERAGE: float
HEAVY_LEVERAGE: float
MAX_SEARCHED_COLUMNS: int
BRANCHING_LEVERAGE: float

class Firth(Objective):
    likelihood: Likelihood
    def __init__(self, likelihood: Likelihood) -> None: ...
    def fisher_factor(self) -> Floats: ...
    def dominant_rows(self, least: float) -> list[int]: ...
