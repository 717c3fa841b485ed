from mislogit._core.adaptive_rule import AdaptiveRule
from mislogit._core.newton import Newton
from mislogit._core.objective import Objective
from mislogit._types import Floats

def locate(beta: Floats, mean: Floats, root: Floats) -> tuple[float, float]: ...
def make_driver(objective: Objective, events: float) -> Newton: ...
def solve(
    rule: AdaptiveRule, direction: Floats, mean: Floats, spread: float, correlation: float, variance: float
) -> tuple[float, float, float, Floats, Floats, Floats] | None: ...
