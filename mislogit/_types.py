"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# A 2-D NumPy array or a SciPy sparse matrix. SciPy ships no types for the latter.
Matrix: TypeAlias = Any
