from mislogit._core.design import Design
from mislogit._types import Indices

class GatheredDesign(Design):
    def __init__(self, source: Design, rows: Indices) -> None: ...
