"""Tests of named terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from mislogit.errors import InputError
from mislogit.model.profile import lr_statistics
from mislogit.model.solution import PENALISED, Solution
from mislogit.model.table import format_df
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_list, format_number, format_pvalue
from mislogit.runtime.options import check_choice

CORRECTIONS = ("auto", "none")


class _Table:
    """How a test prints."""

    _fields: ClassVar[tuple[str, ...]]
    names: tuple[str, ...]
    title: str

    def _columns(self) -> dict[str, Any]:
        return {"term": list(self.names)} | {
            name: np.atleast_1d(getattr(self, name)) for name in self._fields
        }

    def summary(self) -> Summary:
        """One row for each test."""
        formats: dict[str, Any] = {
            "term": str,
            "df": str,
            "df_denominator": format_df,
            "pvalue": format_pvalue,
        }
        table = {
            name: [formats.get(name, format_number)(v) for v in values]
            for name, values in self._columns().items()
        }
        return Summary(self.title, table=table)

    def to_frame(self, backend: str = "pandas") -> Any:
        """One row for each test, as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame(self._columns(), backend)

    def __repr__(self) -> str:
        return str(self.summary())


@dataclass(frozen=True, repr=False, eq=False)
class LRTest(_Table):
    """A likelihood-ratio test, or one for each slope.

    Attributes
    ----------
    statistic, df, scale, pvalue : number or ndarray
        `statistic / scale` is referred to chi-squared on `df` degrees of freedom.
    names : tuple of str
        What each test holds at zero.
    """

    _fields = ("statistic", "df", "scale", "pvalue")

    statistic: Any
    df: Any
    scale: Any
    pvalue: Any
    names: tuple[str, ...]
    title: str


@dataclass(frozen=True, repr=False, eq=False)
class WaldTest(_Table):
    """A test of linear constraints on the coefficients.

    Attributes
    ----------
    statistic : float
        On the chi-squared scale.
    df : int
        The number of independent constraints.
    scale, df_denominator : float
        `statistic / (df * scale)` is referred to F(`df`, `df_denominator`). With 1 and infinity, that
        is chi-squared.
    pvalue : float
    title : str
        Which test it is.
    """

    _fields = ("statistic", "df", "scale", "df_denominator", "pvalue")

    statistic: float
    df: int
    scale: float
    df_denominator: float
    pvalue: float
    names: tuple[str, ...]
    title: str


def find_terms(solution: Solution, terms: Any) -> tuple[list[int], str]:
    """The positions of the coefficients that one name or several stand for, and a label for them."""
    asked = [terms] if isinstance(terms, str) else terms.tolist() if hasattr(terms, "tolist") else terms
    if not isinstance(asked, (Sequence, set)) or not asked or not all(isinstance(t, str) for t in asked):
        raise InputError(
            f"terms must be the name of a term or a coefficient, or a list of them; got {terms!r}."
        )
    known = {name: (j,) for j, name in enumerate(solution.names)} | solution.terms
    for term in asked:
        if term not in known:
            raise InputError(
                f"The model has no term {term!r}. It has {format_list(map(repr, solution.terms), 20)}."
            )
    return sorted({j for term in asked for j in known[term]}), format_list(asked)


def lr_test(solution: Solution, terms: Any, correction: str = "auto") -> LRTest:
    check_choice("correction", correction, CORRECTIONS)
    solution.require_likelihood("A likelihood-ratio test")
    title = "Penalised likelihood-ratio test" if solution.method in PENALISED else "Likelihood-ratio test"
    if terms is not None:
        held, label = find_terms(solution, terms)
        statistic = float(lr_statistics(*solution.maximum(), [held])[0])
        return LRTest(
            statistic, len(held), 1.0, float(scipy.special.chdtrc(len(held), statistic)), (label,), title
        )
    first, names = int(solution.estimate.scaling.intercept), solution.names
    statistics = lr_statistics(*solution.maximum(), [[j] for j in range(first, len(names))])
    ones = np.ones(len(statistics), dtype=int)
    return LRTest(statistics, ones, 1.0 * ones, scipy.special.chdtrc(1, statistics), names[first:], title)
