from mislogit._types import Floats

class Objective:
    k: int
    value: float
    def at(self, theta: Floats) -> tuple[float, Floats]: ...
    def information(self, theta: Floats, expected: bool = False) -> Floats: ...
