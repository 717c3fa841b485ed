from mislogit._types import Indices

class Columns:
    n: int
    p: int
    sparse: bool
    single: bool
    def __init__(self, n: int, p: int, single: bool, counts: Indices | None = None) -> None: ...
