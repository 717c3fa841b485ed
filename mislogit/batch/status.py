"""What became of each fit among many."""

import numpy as np
from numpy.typing import NDArray

from mislogit.errors import CollinearityError, ConvergenceError, MislogitError, SeparationError

# In the order of the codes in src/settle.pxd
STATUSES = ("ok", "separated", "constant", "collinear", "one_class", "not_finite", "not_numeric", "failed")


def status_names(codes: NDArray[np.int8]) -> NDArray[np.str_]:
    return np.array(STATUSES)[codes]


def count_statuses(codes: NDArray[np.int8]) -> str:
    counts = np.bincount(codes, minlength=len(STATUSES)).tolist()
    return ", ".join(f"{count:,} {name}" for name, count in zip(STATUSES, counts, strict=True) if count)


def status_of(error: MislogitError) -> int:
    """The code that stands for what a single fit raised."""
    if isinstance(error, MemoryError):  # no fault of this fit's data
        raise error
    names = {SeparationError: "separated", CollinearityError: "collinear", ConvergenceError: "failed"}
    return STATUSES.index(names.get(type(error), "not_finite"))
