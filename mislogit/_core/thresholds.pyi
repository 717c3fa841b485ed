from typing import TypeAlias

from mislogit._types import Floats

_Threshold: TypeAlias = tuple[int, bool, float]

def cheapest_thresholds(first: Floats, second: Floats) -> tuple[_Threshold, _Threshold]: ...
