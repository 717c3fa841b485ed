"""`Bootstrap`: errors, biases and intervals from the spread of the replicates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from mislogit._types import Floats, Mask
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy
from mislogit.report.summary import Summary, format_columns, format_list
from mislogit.runtime.options import (
    check_between,
    check_choice,
)


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """The estimates of many resamples.

    Attributes
    ----------
    kind : {"pairs", "cluster", "parametric", "resized"}
    names : tuple of str
        One for each coefficient, intercept first.
    coef : ndarray
        The original fit's. Only a "resized" bootstrap keeps a fit's rescaling, here and in the replicates.
    replicates : ndarray of shape (n_resamples, k)
        NaN where a resample could not estimate a coefficient. The other figures leave those entries out.
        A coefficient that rests on a single cluster is NaN throughout.
    separated : ndarray of bool
        Which resamples were separated. Firth's estimate stands in for their maximum likelihood estimate.
    n_collinear : int
        Resamples with collinear columns, as when a rare level was not drawn.
    n_failed : int
        Resamples whose fit did not converge.
    n_clusters : int or None
        None without clusters.
    """

    kind: str
    names: tuple[str, ...]
    coef: Floats
    replicates: Floats
    separated: Mask
    n_collinear: int
    n_failed: int
    n_clusters: int | None

    @property
    def n_resamples(self) -> int:
        """The number of resamples, failed ones included."""
        return len(self.replicates)

    @property
    def n_separated(self) -> int:
        """The number of separated resamples."""
        return int(self.separated.sum())

    @lazy
    def _estimated(self) -> list[Floats]:
        """Each coefficient's estimates, or NaN if they are too few to have a spread."""
        columns = [column[~np.isnan(column)] for column in self.replicates.T]
        return [column if len(column) > 1 else np.full(2, np.nan) for column in columns]

    @lazy
    def se(self) -> Floats:
        """The standard deviation of each coefficient's replicates."""
        return np.array([column.std(ddof=1) for column in self._estimated])

    @lazy
    def bias(self) -> Floats:
        """The mean of the replicates, less `coef`."""
        return np.array([column.mean() for column in self._estimated]) - self.coef

    @lazy
    def cov(self) -> Floats:
        """The covariance over the resamples that estimated every coefficient."""
        complete, k = self.replicates[~np.isnan(self.replicates).any(axis=1)], len(self.coef)
        return np.cov(complete.T).reshape(k, k) if len(complete) > 1 else np.full((k, k), np.nan)

    def conf_int(self, level: float = 0.95, method: str = "bc") -> Floats:
        """Confidence intervals. With clusters they are widened as a t reference would widen them.

        Parameters
        ----------
        level : float
            The confidence level.
        method : {"bc", "percentile", "basic", "normal"}
            "bc" is the bias-corrected percentile interval. The plain one doubles the estimate's bias.

        Returns
        -------
        ndarray of shape (k, 2)
        """
        tail = (1 - check_between("level", level, 0, 1)) / 2
        method = check_choice("method", method, ("bc", "percentile", "basic", "normal"))
        reach = scipy.special.ndtri(tail)
        if count := self.n_clusters:
            reach = scipy.special.stdtrit(count - 1, tail) * np.sqrt(count / (count - 1))
        ends = np.array([reach, -reach])
        if method == "normal":
            return self.coef[:, None] + self.se[:, None] * ends
        bounds = np.empty((len(self.coef), 2))
        for j, (column, estimate) in enumerate(zip(self._estimated, self.coef, strict=True)):
            shift = 0.0
            if method == "bc":
                # A count's replicates often equal its estimate, up to rounding.
                below = (column < estimate + np.array([[-1e-6], [1e-6]]) * self.se[j]).sum() / 2
                shift = 2 * scipy.special.ndtri((below + 0.5) / (len(column) + 1))
            bounds[j] = np.quantile(column, scipy.special.ndtr(ends + shift), method="weibull")
        return 2 * self.coef[:, None] - bounds[:, ::-1] if method == "basic" else bounds

    def _columns(self, level: float) -> dict[str, Any]:
        lower, upper = self.conf_int(level).T
        figures = {"coef": self.coef, "se": self.se, "bias": self.bias, "lower": lower, "upper": upper}
        return {"term": list(self.names)} | figures

    def summary(self, level: float = 0.95) -> Summary:
        """Standard errors, biases and intervals, with a count of the resamples that were not ordinary."""
        facts = {
            "Resamples": f"{self.n_resamples:,}",
            "Intervals": f"{100 * level:.6g}%, bias-corrected percentile",
        }
        if self.n_clusters:
            facts["Clusters"] = f"{self.n_clusters:,}"
        for label, count, remedy in (
            ("Separated", self.n_separated, "given their penalised estimate"),
            ("Collinear", self.n_collinear, "left out for the coefficients that they cannot estimate"),
            ("Not converged", self.n_failed, "left out"),
        ):
            if count:
                facts[label] = f"{count:,}, {remedy}"
        notes = []
        if unknown := [name for name, se in zip(self.names, self.se, strict=True) if np.isnan(se)]:
            notes.append(f"These rest on too few rows or clusters to be resampled: {format_list(unknown)}.")
        if (np.abs(self.bias) > self.se).any():
            notes.append(
                "A bias exceeds its standard error, as it does with many predictors, so the intervals are "
                "not reliable. Use those of the default fit."
            )
        if self.n_separated > 0.05 * self.n_resamples:
            notes.append(
                "With so many separated resamples, the intervals of the terms involved can be too short. "
                'Compare the profile intervals of fit(..., method="firth").'
            )
        table = format_columns(self._columns(level), level)
        return Summary(f"{self.kind.capitalize()} bootstrap", facts, table, notes)

    def to_frame(self, level: float = 0.95, backend: str = "pandas") -> Any:
        """The table of `summary` as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame(self._columns(level), backend)

    def __repr__(self) -> str:
        return str(self.summary())
