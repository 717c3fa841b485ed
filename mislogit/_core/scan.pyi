from mislogit._core.dense import DenseDesign
from mislogit._types import Floats

METHODS: tuple[str, ...]

class Scanner:
    def __init__(self, null: object, method: str, robust: bool) -> None: ...
    def run(self, block: DenseDesign, code: float, tolerance: float, result: Floats) -> None: ...
