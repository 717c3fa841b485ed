from mislogit._core.likelihood import Likelihood
from mislogit._core.objective import Objective

class Augmented(Objective):
    def __init__(self, data: Likelihood, pseudo: Likelihood) -> None: ...
