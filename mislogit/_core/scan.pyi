from mislogit._core.dense import DenseDesign
from mislogit._types import Floats

METHODS: tuple[str, ...]
COEF: int
SE: int
STATISTIC: int
DF: int
N_OBS: int
STATUS: int
FIELDS: int

class Scanner:
    def __init__(self, null: object, method: str, robust: bool) -> None: ...
    def run(self, block: DenseDesign, code: float, tolerance: float) -> Floats: ...
