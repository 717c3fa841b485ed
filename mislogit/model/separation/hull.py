"""Gordan's alternative: some positive combination of the rows is zero, or some normal scores all above 0."""

import numpy as np
import scipy

from mislogit._types import Floats
from mislogit.errors import ConvergenceError


def shares_of(rows: Floats, target: Floats) -> tuple[Floats, float]:
    """The non-negative combination of the rows that is nearest to the target, and its distance."""
    try:
        # SciPy's default of three steps a row can run out on degenerate rows.
        return scipy.optimize.nnls(rows.T, target, maxiter=30 * max(rows.shape))
    except RuntimeError as error:
        raise ConvergenceError(
            "The search for separation did not end. Look for extreme values or redundant columns."
        ) from error


def nearest_in_hull(rows: Floats) -> tuple[Floats, float]:
    """Each row's share in the point of their convex hull nearest the origin, and about its distance.

    For unit rows, that is the widest margin of any normal. Orthogonal steps find it to about 1e-15, where a
    linear program's tolerances stop at 1e-7.
    """
    return shares_of(
        np.column_stack([rows, np.ones(len(rows))]), np.eye(1, rows.shape[1] + 1, rows.shape[1])[0]
    )


def widest_normal(support: Floats) -> Floats:
    """The unit normal that scores these rows alike. Summing their shares would cancel its digits."""
    normal = np.linalg.lstsq(support, np.ones(len(support)))[0]
    return normal / max(float(np.linalg.norm(normal)), 1e-300)
