"""`Fits`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mislogit._core import settle
from mislogit._types import Floats, Indices
from mislogit.batch.problems import Problems
from mislogit.batch.status import count_statuses, status_names
from mislogit.errors import InputError
from mislogit.model.inference.wald import wald_intervals, wald_pvalues
from mislogit.model.result import Fit
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_columns, format_list
from mislogit.runtime.options import check_between


@dataclass(frozen=True, repr=False, eq=False)
class Fits:
    """What `fit_many` returns. Matrices have a row for each fit, which is NaN if that fit has no estimate.

    Like a `Fit`, it refers to the caller's arrays, which the tests and intervals of Firth fits read again.

    Attributes
    ----------
    names : tuple of str
        The coefficients, intercept first.
    loglik : ndarray
        Each fit's log-likelihood.
    """

    names: tuple[str, ...]
    loglik: Floats
    _table: Floats
    _codes: NDArray[np.int8]
    _problems: Problems

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def method(self) -> str:
        """As asked for."""
        return self._problems.method

    @lazy
    def responses(self) -> tuple[Any, ...]:
        """The columns' names if the responses came as a frame, and otherwise their positions."""
        return self._problems.responses.names or tuple(range(len(self)))

    @property
    def dropped_columns(self) -> tuple[str, ...]:
        """The names of the columns that `collinear="drop"` left out of every fit."""
        return tuple(name for name in self._problems.shared.encoding.names if name not in self.names)

    @property
    def coef(self) -> Floats:
        """The estimates."""
        return read_only(self._table[0])

    @property
    def se(self) -> Floats:
        """The standard errors."""
        if self._problems.cov is None:
            raise InputError("These fits were made with cov=None, so they have coefficients only.")
        return read_only(self._table[1])

    @property
    def df(self) -> Floats:
        """The degrees of freedom of each coefficient's t reference; infinite where there is none."""
        return read_only(self._table[2])

    @lazy
    def status(self) -> NDArray[np.str_]:
        """Either "ok"; "separated", with Firth's figures under "auto"; or why there are no figures.

        The reasons are "collinear", "one_class", "not_finite" and "failed".
        """
        return status_names(self._codes)

    @lazy
    def pvalues(self) -> Floats:
        """Those of `fit`. A Firth fit's take one more fit for each coefficient."""
        pvalues = wald_pvalues(self.coef / self.se, self.df)
        for index in self._penalised():
            fit, places = self._refit(index)
            pvalues[index, places] = fit.pvalues
        return pvalues

    def conf_int(self, level: float = 0.95) -> Floats:
        """The intervals that agree with `pvalues`, of shape (fits, coefficients, 2)."""
        level = check_between("level", level, 0, 1)
        ends = wald_intervals(self.coef.ravel(), self.se.ravel(), self.df.ravel(), level)
        ends = ends.reshape(*self.coef.shape, 2)
        for index in self._penalised():
            fit, places = self._refit(index)
            ends[index, places] = fit.conf_int(level)
        return ends

    def _penalised(self) -> list[int]:
        code = settle.OK if self.method == "firth" else settle.SEPARATED
        return np.flatnonzero((self._codes == code) & ~np.isnan(self.loglik)).tolist()

    def _refit(self, index: int) -> tuple[Fit, Indices]:
        solution = self._problems.solve(index, firth=True)
        fit, places = Fit(solution), self._problems.places(solution)
        if not (np.abs(fit.coef - self.coef[index, places]) <= 1e-3 * self.se[index, places]).all():
            raise InputError("The data have changed since these models were fitted. Fit them again.")
        return fit, places

    def to_frame(self, backend: str = "pandas") -> Any:
        """A row for each fit and coefficient, as a "pandas", "polars" or "pyarrow" frame."""
        k = len(self.names)
        columns = {"response": np.repeat(self.responses, k), "term": np.tile(self.names, len(self))}
        columns["coef"] = self.coef.ravel()
        if self._problems.cov is not None:
            columns |= {"se": self.se.ravel(), "pvalue": self.pvalues.ravel()}
        return make_frame(columns | {"status": np.repeat(self.status, k)}, backend)

    def summary(self) -> Summary:
        """How each coefficient is spread over the fits that have one."""
        terms, table = np.flatnonzero(~np.isnan(self.coef).all(axis=0)), {}
        if len(terms):
            coef = self.coef[:, terms]
            figures = {"mean": np.nanmean(coef, 0), "median": np.nanmedian(coef, 0), "sd": np.nanstd(coef, 0)}
            if self._problems.cov is not None:
                figures["median std err"] = np.nanmedian(self.se[:, terms], axis=0)
            table = format_columns({"term": [self.names[j] for j in terms]} | figures)
        facts = {"Method": self.method, "Fits": count_statuses(self._codes)}
        if dropped := self.dropped_columns:
            facts["Dropped columns"] = f"{len(dropped):,} collinear: {format_list(dropped)}"
        return Summary("Many fits", facts, table)

    def __repr__(self) -> str:
        return f"Fits({self.method}, {len(self.names):,} coefficients; {count_statuses(self._codes)})"
