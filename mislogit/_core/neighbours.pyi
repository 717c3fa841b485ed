from mislogit._types import Floats

KERNELS: tuple[str, ...]

class Neighbours:
    n: int
    d: int
    def __init__(
        self, columns: Floats, counts: Floats, kernel: str, bandwidth: Floats, reach: Floats
    ) -> None: ...
    def sums(self, points: Floats) -> Floats: ...
