"""`Projection`."""

from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.model.model import INTERCEPT
from mislogit.projection.answer import Answer
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy
from mislogit.report.summary import Summary, format_columns, format_list, format_number

RELATIONS = {
    "equal": "the same as the true ones",
    "subset": "some true ones are lost",
    "superset": "the true ones and others",
    "overlapping": "some true ones are lost, and others appear",
    "disjoint": "none of the true ones",
    None: "the true ones are not known",
}


@dataclass(frozen=True, repr=False, eq=False)
class Projection:
    """The logistic model nearest to a truth, as `project` returns it. Vectors have the intercept first.

    Examples
    --------
    >>> import mislogit as ml
    >>> law = ml.Gaussian([[1, 0.6], [0.6, 1]])
    >>> result = ml.project(ml.responses.logistic, [0, 1, 0], law, keep=[1])
    >>> result.true_active, result.active, result.relation
    ((0,), (1,), 'disjoint')
    """

    _answer: Answer
    _response: str
    _beta: Floats | None
    _columns: tuple[str, ...]
    _keep: Indices | None

    @lazy
    def coef(self) -> Floats:
        """What the maximum likelihood estimate converges to."""
        return self._answer.coef

    @lazy
    def keep(self) -> tuple[int, ...]:
        """The fitted columns, in the order of `coef`."""
        return tuple(range(len(self._columns)) if self._keep is None else self._keep.tolist())

    @lazy
    def names(self) -> tuple[str, ...]:
        """One for each coefficient."""
        return (INTERCEPT, *(self._columns[column] for column in self.keep))

    @property
    def eta(self) -> float:
        """Ruud's constant: the slopes over the true ones, or NaN if they are not proportional.

        With omitted predictors, the true slopes are those of the true index regressed on the kept ones.
        """
        return float(self._answer.eta)

    @lazy
    def coef_error(self) -> Floats:
        """An estimated bound on each coefficient's numerical error."""
        return self._answer.error

    @property
    def error(self) -> float:
        """The largest of `coef_error`."""
        return float(self.coef_error.max())

    @property
    def method(self) -> str:
        """How the expectations were taken."""
        return self._answer.method

    @property
    def exact(self) -> bool:
        """False under quasi-Monte Carlo, or if the response was too rough to integrate to six digits."""
        accurate = (self.coef_error <= 1e-6 * np.abs(self.coef).max(initial=1)).all()
        return bool(accurate) and self.method != "quasi-Monte Carlo"

    @lazy
    def active(self) -> tuple[int, ...]:
        """The columns whose coefficients exceed their numerical error."""
        return tuple(sorted(self.keep[j] for j in np.flatnonzero(self._nonzero[1:])))

    @lazy
    def true_active(self) -> tuple[int, ...] | None:
        """The columns that the truth depends on, or None if a whole-row truth could not be probed."""
        if self._beta is None:
            return self._answer.true_active
        return tuple(np.flatnonzero(self._beta[1:]).tolist())

    @property
    def relation(self) -> str | None:
        """What `active` is to `true_active`: equal, subset, superset, overlapping or disjoint."""
        if self.true_active is None:
            return None
        found, true = set(self.active), set(self.true_active)
        if found <= true:
            return "equal" if found == true else "subset"
        return "superset" if found > true else "overlapping" if found & true else "disjoint"

    @property
    def divergence(self) -> float:
        """The Kullback-Leibler divergence from the truth, averaged over all predictors, in nats."""
        return max(float(self._answer.divergence), 0.0)

    @lazy
    def cov(self) -> Floats:
        """The population sandwich. Estimates from n rows have about this covariance, over n."""
        cov = self._answer.cov
        return cov() if callable(cov) else cov

    @lazy
    def linear_coef(self) -> Floats:
        """What least squares on the 0/1 response converges to."""
        return self._answer.linear_coef

    @property
    def _nonzero(self) -> Any:
        return np.abs(self.coef) > self.coef_error

    def _table(self) -> dict[str, Floats]:
        table = {} if self._beta is None else {"true": self._beta[[0, *(column + 1 for column in self.keep)]]}
        deviations = np.sqrt(self.cov.diagonal())
        return table | {
            "coef": self.coef,
            "error": self.coef_error,
            "sd": deviations,
            "linear": self.linear_coef,
        }

    def to_frame(self, backend: str = "pandas") -> Any:
        """The table of `summary`, as a pandas, polars or Arrow frame."""
        return make_frame({"term": list(self.names), **self._table()}, backend)

    def summary(self) -> Summary:
        """The coefficients beside the true ones, and the active sets."""
        table = self._table() | {"coef": np.where(self._nonzero, self.coef, 0)}
        cells = format_columns(table)
        cells["error"] = [f"{value:.0e}" if value else "0" for value in self.coef_error]
        facts = {"Response": self._response, "Method": self.method}
        if self.true_active is not None:
            facts["Truly active"] = self._list(self.true_active)
        facts["Active"] = f"{self._list(self.active)} ({RELATIONS[self.relation]})"
        facts["Eta"] = "none: no common factor" if isnan(self.eta) else format_number(self.eta)
        facts["Divergence"] = format_number(self.divergence)
        note = (
            "A coefficient within its error is shown as 0. A fit to n rows has standard error sd / sqrt(n)."
        )
        return Summary(
            "Kullback-Leibler projection on the logistic model", facts, {"": self.names, **cells}, [note]
        )

    def _list(self, columns: tuple[int, ...]) -> str:
        return format_list(self._columns[column] for column in columns) or "none"

    def __repr__(self) -> str:
        coef = format_list(map(format_number, np.where(self._nonzero, self.coef, 0)))
        return f"<Projection of {self._response}: coef [{coef}], error {self.error:.0e}>"
