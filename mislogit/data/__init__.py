"""Anything that a user passes becomes one validated `Problem`."""

from mislogit.data.build import as_offset, as_predictors, as_problem, require_finite
from mislogit.data.problem import Encoding, Problem

__all__ = ["Encoding", "Problem", "as_offset", "as_predictors", "as_problem", "require_finite"]
