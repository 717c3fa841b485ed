"""What the two deepest fits share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mislogit._types import Floats
from mislogit.data import Encoding
from mislogit.report.frame import make_frame
from mislogit.report.summary import format_columns


@dataclass(frozen=True, eq=False, repr=False)
class LinearFit:
    """Named coefficients that can be applied to new rows."""

    coef: Floats
    names: tuple[str, ...]
    n_obs: int
    exact: bool
    _encoding: Encoding = field(kw_only=True)

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each coefficient."""
        return make_frame({"term": list(self.names), "coef": self.coef}, backend)

    def _linear_predictor(self, X: Any) -> Floats:
        has_intercept = len(self.names) - len(self._encoding.names)
        return np.asarray(
            self._encoding.encode(X) @ self.coef[has_intercept:] + self.coef[:has_intercept].sum()
        )

    def _table(self) -> dict[str, list[str]]:
        return format_columns({"term": self.names, "coef": self.coef})

    def _listed(self) -> str:
        return np.array2string(self.coef, precision=4, threshold=12, separator=", ", max_line_width=10**4)
