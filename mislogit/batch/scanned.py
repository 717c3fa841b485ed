"""`Scan`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core import candidate as fields
from mislogit._types import Floats
from mislogit.batch.status import count_statuses, status_names
from mislogit.batch.tails import benjamini_hochberg, log10_pvalues
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_list, format_number, format_pvalue
from mislogit.runtime.options import check_count

TESTS = {
    "auto": "likelihood ratio; Firth's penalised one where separated",
    "mle": "likelihood ratio",
    "firth": "Firth's penalised likelihood ratio",
    "score": "score",
    "linear": "t test of least squares",
}
ROBUST_TEST = "Wald with the HC2 sandwich, against t; Firth's penalised likelihood ratio for a Firth fit"


@dataclass(frozen=True, repr=False, eq=False)
class Scan:
    """One test for each candidate, as `scan` returns it. A candidate that could not be tested has NaN.

    Attributes
    ----------
    method, cov : str
        As asked for.
    event : str
        What was modelled, such as "y = 1".
    covariates : tuple of str
        The coefficients that every model shares.
    """

    method: str
    cov: str
    event: str
    covariates: tuple[str, ...]
    _names: tuple[str, ...] | None
    _table: Floats

    def __len__(self) -> int:
        return self._table.shape[1]

    @lazy
    def names(self) -> tuple[str, ...]:
        """The candidates' own, or x0, x1 and so on."""
        return tuple(map(self._name, range(len(self))))

    def _name(self, j: int) -> str:
        return f"x{j}" if self._names is None else self._names[j]

    @property
    def coef(self) -> Floats:
        """Each candidate's coefficient. Under "score", the first Newton step from zero."""
        return read_only(self._table[fields.COEF])

    @property
    def se(self) -> Floats:
        """The standard errors."""
        return read_only(self._table[fields.SE])

    @lazy
    def statistic(self) -> Floats:
        """A chi-square with one degree of freedom, or where `df` is finite the square of a t."""
        return np.maximum(self._table[fields.STATISTIC], 0)

    @property
    def df(self) -> Floats:
        """The degrees of freedom of the t reference; infinite where there is none."""
        return read_only(self._table[fields.DF])

    @lazy
    def log10p(self) -> Floats:
        """log10 of `pvalue`, so never positive. It stays accurate where `pvalue` underflows to 0."""
        return log10_pvalues(self.statistic, self.df)

    @lazy
    def pvalue(self) -> Floats:
        """Two-sided, for the coefficient being zero."""
        with np.errstate(under="ignore"):
            return 10.0**self.log10p

    @lazy
    def qvalue(self) -> Floats:
        """Benjamini and Hochberg's (1995) adjusted p-values, over the candidates that were tested."""
        return benjamini_hochberg(self.pvalue)

    @lazy
    def n_obs(self) -> NDArray[Any]:
        """The people in each candidate's fit."""
        people = self._table[fields.N_OBS]
        return np.rint(people).astype(np.int64) if np.allclose(people, np.rint(people), 1e-12) else people

    @lazy
    def _codes(self) -> NDArray[np.int8]:
        return self._table[fields.STATUS].astype(np.int8)

    @lazy
    def status(self) -> NDArray[np.str_]:
        """Either "ok"; "separated", with Firth's figures under "auto"; or why there are no figures.

        The reasons are "constant", "collinear", "one_class", "not_finite", "not_numeric" and "failed".
        """
        return status_names(self._codes)

    def to_frame(self, backend: str = "pandas") -> Any:
        """A row for each candidate, as a "pandas", "polars" or "pyarrow" frame."""
        columns = ("coef", "se", "statistic", "pvalue", "log10p", "qvalue", "n_obs", "status")
        return make_frame(
            {"term": list(self.names)} | {name: getattr(self, name) for name in columns}, backend
        )

    def summary(self, top: int = 10) -> Summary:
        """The `top` candidates with the least p-values, under a statement of the test.

        Parameters
        ----------
        top : int
            How many to show.
        """
        best = np.argsort(self.log10p, kind="stable")[: check_count("top", top)]
        table = {
            "term": [*map(self._name, best)],
            "coef": [*map(format_number, self.coef[best])],
            "std err": [*map(format_number, self.se[best])],
            "p-value": [*map(format_pvalue, self.pvalue[best])],
            "log10 p": [f"{value:.2f}" for value in self.log10p[best]],
            "q-value": [*map(format_pvalue, self.qvalue[best])],
            "observations": [f"{value:,}" for value in self.n_obs[best]],
            "status": status_names(self._codes[best]).tolist(),
        }
        facts = {
            "Event": self.event,
            "Covariates": format_list(self.covariates),
            "Test": ROBUST_TEST if self.cov == "robust" and self.method != "firth" else TESTS[self.method],
            "Candidates": count_statuses(self._codes) or "none",
            "Discoveries": f"{np.count_nonzero(self.qvalue <= 0.05):,} at a false discovery rate of 5%",
        }
        return Summary("Scan", facts, table if len(best) else {})

    def __repr__(self) -> str:
        return f"Scan({self.method}, {len(self):,} candidates: {count_statuses(self._codes) or 'none'})"
