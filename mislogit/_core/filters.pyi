from mislogit._core.dense import DenseDesign
from mislogit._types import Floats

def filter_complete(null: object, block: DenseDesign, code: float, linear: bool) -> Floats: ...
