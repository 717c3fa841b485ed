from mislogit._core.design import Design

class Sweep:
    design: Design
    threads: int
    def __init__(self, design: Design, threads: int = 1) -> None: ...
