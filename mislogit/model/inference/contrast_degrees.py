"""What a fit's covariance says of linear combinations of its coefficients, in the solver's coordinates."""

import numpy as np

from mislogit._types import Floats
from mislogit.model.model import blas_limit
from mislogit.model.sandwich import degrees
from mislogit.model.sandwich.clustered import ClusterScores
from mislogit.model.solution import Solution

# From here on, t's 97.5% point is within 0.06% of the normal's.
AMPLE_DF = 2000


class Degrees:
    """The degrees of freedom of contrasts, given one a row. Only for a covariance that has them."""

    def __init__(self, solution: Solution) -> None:
        covariance, model = solution.require_covariance(), solution.data()
        assert covariance.meat is not None
        self._root, self._meat = covariance.root, covariance.meat
        self._fewest = _fewest_degrees(solution)
        estimate = solution.sandwich_estimate
        with blas_limit(model.design.k):
            if solution.n_clusters is None:
                self._variability = degrees.row_variability(model, estimate.theta)
            else:
                self._variability = ClusterScores(model, estimate).variability()

    def _effects(self, contrasts: Floats) -> Floats:
        # Fourth powers of raw units could overflow.
        contrasts = contrasts / np.maximum(np.abs(contrasts).max(axis=1, keepdims=True), 1e-300)
        return self._root @ (contrasts @ self._root).T

    def each(self, contrasts: Floats) -> Floats:
        with blas_limit(len(self._root)):
            return degrees.each_degrees(self._variability, self._effects(contrasts), self._meat, self._fewest)

    def joint(self, contrasts: Floats) -> float:
        with blas_limit(len(self._root)):
            return degrees.joint_degrees(self._variability, self._effects(contrasts), self._meat)


def shared_degrees(solution: Solution) -> float | None:
    """The fewest of any coefficient, where that will serve for any prediction, or is all there is."""
    fewest = _fewest_degrees(solution)
    return fewest if fewest >= AMPLE_DF or solution.model is None else None


def _fewest_degrees(solution: Solution) -> float:
    df = solution.require_covariance().df
    assert df is not None
    return float(np.fmin.reduce(df))
