"""Tests of named terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from mislogit.errors import InputError
from mislogit.model.profile import lr_statistics
from mislogit.model.solution import Solution
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_list, format_number, format_pvalue


@dataclass(frozen=True, repr=False, eq=False)
class LRTest:
    """A likelihood-ratio test, or one for each slope.

    Attributes
    ----------
    statistic, df, scale, pvalue : number or ndarray
        `statistic / scale` is referred to chi-squared on `df` degrees of freedom.
    names : tuple of str
        What each test holds at zero.
    """

    statistic: Any
    df: Any
    scale: Any
    pvalue: Any
    names: tuple[str, ...]
    title: str

    def _columns(self) -> dict[str, Any]:
        fields = ("statistic", "df", "scale", "pvalue")
        return {"term": list(self.names)} | {name: np.atleast_1d(getattr(self, name)) for name in fields}

    def summary(self) -> Summary:
        """One row for each test."""
        formats: dict[str, Any] = {"term": str, "df": str, "pvalue": format_pvalue}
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


def find_terms(solution: Solution, terms: Any) -> tuple[list[int], str]:
    """The positions of the coefficients that one name or several stand for, and a label for them."""
    asked = [terms] if isinstance(terms, str) else terms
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


def lr_test(solution: Solution, terms: Any) -> LRTest:
    solution.require_likelihood("A likelihood-ratio test")
    title = "Penalised likelihood-ratio test" if solution.method == "firth" else "Likelihood-ratio test"
    if terms is not None:
        held, label = find_terms(solution, terms)
        statistic = float(lr_statistics(solution.data(), solution.estimate, [held])[0])
        return LRTest(
            statistic, len(held), 1.0, float(scipy.special.chdtrc(len(held), statistic)), (label,), title
        )
    first, names = int(solution.estimate.scaling.intercept), solution.names
    statistics = lr_statistics(solution.data(), solution.estimate, [[j] for j in range(first, len(names))])
    ones = np.ones(len(statistics), dtype=int)
    return LRTest(statistics, ones, 1.0 * ones, scipy.special.chdtrc(1, statistics), names[first:], title)
