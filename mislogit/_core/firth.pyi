from mislogit._core.likelihood import Likelihood
from mislogit._core.objective import Objective
from mislogit._types import Floats

class Firth(Objective):
    likelihood: Likelihood
    def __init__(self, likelihood: Likelihood) -> None: ...
    def fisher_factor(self) -> Floats: ...
