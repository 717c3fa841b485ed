"""Small tables of whole numbers, full of ties, duplicates and collinear rows."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

QUICK = settings(max_examples=60, deadline=None, derandomize=True, database=None)

# Each keeps collinear rows collinear on paper, though not as doubles.
DISGUISES = {
    "whole": lambda X: X,
    "tenths": lambda X: np.round(X * 0.1 + 0.7, 1),
    "computed": lambda X: X * 0.1 + 0.7,
    "single": lambda X: np.round(X * 0.1 + 0.7, 1).astype(np.float32),
    "thirds": lambda X: (X + 1) / 3,
    "far": lambda X: np.round(X * 0.01 + 1.7e9, 2),
    "tiny": lambda X: X * np.pi * 1e-40,
}


@st.composite
def grids(draw, widths=(1, 2, 3), most_rows=9):
    """Predictors, and a generator for whatever goes with them."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    width, reach = draw(st.sampled_from(widths)), draw(st.sampled_from([1, 2, 5]))
    return rng.integers(-reach, reach + 1, (draw(st.integers(width + 1, most_rows)), width)), rng
