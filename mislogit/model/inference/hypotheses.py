"""Tests of named terms."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from mislogit._types import Floats
from mislogit.errors import InputError
from mislogit.model.inference.all_lr_tests import single_statistics
from mislogit.model.inference.lr_scale import bartlett_scales, highdim_scale, lr_constants
from mislogit.model.inference.profile import lr_statistics, profile_intervals, profile_points
from mislogit.model.inference.wald import critical_value
from mislogit.model.solution import Solution
from mislogit.report.frame import make_frame
from mislogit.report.summary import Summary, format_df, format_list, format_number, format_pvalue
from mislogit.runtime.options import check_choice

FACTOR_CALL = re.compile(r"\bC\((?:`([^`]+)`|([\w.]+))(?:,(?:[^()]|\([^()]*\))*)?\)")
CORRECTIONS = ("auto", "none", "bartlett", "highdim")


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
    title : str
        Which test it is.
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
    names : tuple of str
        What was tested.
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


def plain_name(name: str) -> str:
    """A name with each C(column, ...) reduced to its column."""
    return FACTOR_CALL.sub(lambda call: call[1] or call[2], name)


def find_terms(solution: Solution, terms: Any) -> tuple[list[int], str]:
    """The positions of the coefficients that one name or several stand for, and a label for them."""
    asked = [terms] if isinstance(terms, str) else terms.tolist() if hasattr(terms, "tolist") else terms
    if not isinstance(asked, (Sequence, set)) or not asked or not all(isinstance(t, str) for t in asked):
        raise InputError(
            f"terms must be the name of a term or a coefficient, or a list of them; got {terms!r}."
        )
    known = {name: (j,) for j, name in enumerate(solution.names)} | solution.terms
    if not known.keys() >= set(asked):
        plain = Counter(map(plain_name, known))
        known = {
            plain_name(name): rows for name, rows in known.items() if plain[plain_name(name)] == 1
        } | known
    for term in asked:
        if term not in known:
            raise InputError(
                f"The model has no term {term!r}. "
                f"It has {format_list(map(repr, solution.terms), 20) or 'no predictors'}."
            )
    return sorted({j for term in asked for j in known[term]}), format_list(asked)


def lr_test(solution: Solution, terms: Any, correction: str = "auto") -> LRTest:
    correction = check_choice("correction", correction, CORRECTIONS)
    solution.require_likelihood("A likelihood-ratio test")
    title = "Likelihood-ratio test" if solution.method == "mle" else "Penalised likelihood-ratio test"
    first, names, joint = int(solution.estimate.scaling.intercept), solution.names, terms is not None
    held, label = find_terms(solution, terms) if joint else (list(range(first, len(names))), "")
    count, scale = len(held) if joint else 1, np.ones(1 if joint else len(held))
    if correction == "bartlett":
        title, scale = f"{title}, with Bartlett's correction", bartlett_scales(solution, held, joint)
    elif correction != "none" and (constants := lr_constants(solution, correction)):
        title = f"{title}, scaled for p / n = {constants.kappa:.3g}"
        scale *= highdim_scale(constants, count / solution.estimate.total, count)
    if joint:
        statistic, divisor = float(lr_statistics(*solution.maximum(), [held])[0]), float(scale[0])
        pvalue = float(scipy.special.chdtrc(count, statistic / divisor))
        return LRTest(statistic, count, divisor, pvalue, (label,), title)
    statistics = single_statistics(*solution.maximum(), held)
    pvalues = scipy.special.chdtrc(1, statistics / scale)
    return LRTest(statistics, np.ones(len(held), dtype=int), scale, pvalues, names[first:], title)


def profile_bounds(solution: Solution, level: float) -> Floats:
    """Profile intervals. A rescaled fit's invert the scaled test, and are rescaled like its estimates."""
    if (rescaling := solution.rescaling) is None:
        return profile_intervals(*solution.maximum(), level)[: len(solution.names)]
    reach = critical_value(level) * rescaling.constants.lrt_scale**0.5
    bounds = profile_intervals(*solution.maximum(), min(1 - 2 * scipy.special.ndtr(-reach), 1 - 1e-15))
    return bounds / rescaling.constants.alpha + solution.estimate.scaling.to_user(rescaling.shift)[:, None]


def profile_curve(solution: Solution, row: int, roots: Floats) -> Floats:
    """A coefficient's values at these signed roots of the statistic that `profile_bounds` inverts."""
    solution.require_likelihood("A profile likelihood")
    model, estimate = solution.maximum()
    rescaling, away = solution.rescaling, roots != 0
    reach = roots[away] * (rescaling.constants.lrt_scale**0.5 if rescaling else 1)
    values = np.full(len(roots), estimate.scaling.to_user(estimate.theta)[row])
    values[away] = profile_points(model, estimate, reach.tolist(), [row])[0]
    if rescaling is None:
        return values
    return values / rescaling.constants.alpha + solution.estimate.scaling.to_user(rescaling.shift)[row]
