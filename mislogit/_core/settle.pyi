from mislogit._core.likelihood import Likelihood

OK: int
SEPARATED: int
CONSTANT: int
COLLINEAR: int
ONE_CLASS: int
NOT_FINITE: int
NOT_NUMERIC: int
FAILED: int
UNSETTLED: int

class Settler:
    def __init__(self, likelihood: Likelihood, tol: float, power: int, degrees: bool) -> None: ...
