from mislogit._core.newton import Newton
from mislogit._core.objective import Objective
from mislogit._core.panels import Panels
from mislogit._types import Floats

def locate(beta: Floats, mean: Floats, root: Floats) -> tuple[float, float]: ...
def maximise(objective: Objective, start: Floats, events: float) -> Newton | None: ...
def solve(
    panels: Panels, direction: Floats, mean: Floats, spread: float, correlation: float, variance: float
) -> tuple[float, float, float, Floats, Floats, Floats] | None: ...
