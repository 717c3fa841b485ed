"""Anything that a user passes becomes one validated `Problem`.

`build` is the path. A matrix goes through `matrix` and `sparse`. A frame goes through `frame` and `read` to
columns, through `formula`, `expression` and `variable` to coded values, and through `terms` to a matrix.
`rows` keeps all inputs aligned, and an `Encoding` (`arrays`, `encoding`) repeats the coding on new rows.
"""

from mislogit.data.build import as_offset, as_predictors, as_problem, require_finite
from mislogit.data.problem import Encoding, Problem

__all__ = ["Encoding", "Problem", "as_offset", "as_predictors", "as_problem", "require_finite"]
