"""A median for inner loops."""

from mislogit._types import Floats


def median_in_place(values: Floats) -> float:
    """Reorders `values`. One partition takes a fraction of the time of NumPy's median."""
    half = len(values) // 2
    values.partition(half)
    return float(values[half] if len(values) % 2 else (values[half] + values[:half].max()) / 2)
