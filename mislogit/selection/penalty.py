"""The options that define a Lasso problem: its penalty and its lambdas."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.data.numbers import as_numbers
from mislogit.errors import InputError
from mislogit.report.summary import format_list
from mislogit.runtime.options import check_between, check_count, check_flag

DEFAULT_TOL = 0.01
MOST_LAMBDAS = 10_000


@dataclass(frozen=True)
class Penalty:
    """lambda * sum(factors * (l1_ratio |s b| + (1 - l1_ratio) (s b)^2 / 2)), and how closely to minimise."""

    factors: Floats  # infinite for a column that is left out
    l1_ratio: float = 1.0
    standardize: bool = True  # s is the column's standard deviation, or else 1
    tol: float = DEFAULT_TOL

    @classmethod
    def check(cls, problem: Problem, factors: Any, l1_ratio: Any, standardize: Any, tol: Any) -> "Penalty":
        if not isinstance(l1_ratio, Real) or not 0 <= float(l1_ratio) <= 1:
            raise InputError(f"l1_ratio must be a number from 0 (ridge) to 1 (the Lasso); got {l1_ratio!r}.")
        return cls(
            _check_factors(problem, factors),
            float(l1_ratio),
            check_flag("standardize", standardize),
            check_between("tol", tol, 0, 1),
        )

    @property
    def sharpness(self) -> float:
        """`l1_ratio`, kept off 0 as in glmnet so that a ridge path has a first lambda."""
        return max(self.l1_ratio, 1e-3)


@dataclass(frozen=True)
class Grid:
    """The user's lambdas, or how to make them."""

    given: Floats | None = None
    count: int = 100
    min_ratio: float | None = None

    @classmethod
    def check(cls, lambdas: Any, count: Any, min_ratio: Any) -> "Grid":
        count = check_count("n_lambdas", count, most=MOST_LAMBDAS)
        if lambdas is None:
            return cls(
                None, count, None if min_ratio is None else check_between("min_ratio", min_ratio, 0, 1)
            )
        if min_ratio is not None:
            raise InputError("Pass lambdas or min_ratio, not both.")
        given = _as_vector("lambdas", lambdas)
        if not 0 < len(given) <= MOST_LAMBDAS:
            raise InputError(f"lambdas must hold from 1 to {MOST_LAMBDAS:,} values; got {len(given):,}.")
        if (bad := ~(np.isfinite(given) & (given > 0))).any():
            raise InputError(
                f"lambdas must be positive and finite; got {given[bad][0]:g}. For no penalty, call fit()."
            )
        return cls(given)


def _as_vector(option: str, values: Any) -> Floats:
    return np.atleast_1d(as_numbers(option, values, 0, 1, finite=False))


def _check_factors(problem: Problem, given: Any) -> Floats:
    """Rescaled to average 1, with a column that is left out counting as 1, as in glmnet."""
    p = problem.X.shape[1]
    if given is None:
        return np.ones(p)
    labelled = hasattr(given, "iloc") and given.ndim == 1 and any(isinstance(key, str) for key in given.index)
    if labelled or isinstance(given, Mapping):
        factors = np.ones(p)
        values = _as_vector("penalty_factor", [value for _, value in given.items()])
        for columns, value in zip(find_columns(problem, "penalty_factor", given.keys()), values, strict=True):
            factors[columns] = value
    else:
        factors = _as_vector("penalty_factor", given)
    if len(factors) != p:
        raise InputError(
            f"penalty_factor has {len(factors):,} values but there are {p:,} columns "
            f"({format_list(problem.encoding.names, 5)}). Give one for each, or a dict by name."
        )
    if (bad := ~(factors >= 0)).any():
        name = problem.encoding.names[bad.argmax()]
        raise InputError(f"penalty_factor is {factors[bad][0]:g} for column {name!r}, but must be 0 or more.")
    if not factors.any():
        raise InputError("penalty_factor is 0 for every column. For no penalty, call fit().")
    counted = np.where(np.isinf(factors), 1, factors)
    return factors / counted.max() / (counted / counted.max()).mean()


def find_columns(problem: Problem, option: str, keys: Any) -> list[Indices]:
    """The columns that each key stands for: a position, a column's name or a term's name."""
    p, found = problem.X.shape[1], []
    by_name: dict[str, tuple[int, ...]] = {}
    for key in keys:
        if isinstance(key, str):
            if not by_name:
                by_name = {name: (j,) for j, name in enumerate(problem.encoding.names)}
                by_name.update(problem.encoding.terms)
            if key not in by_name:
                raise InputError(
                    f"{option} names {str(key)!r}, which is not a column or a term. "
                    f"The terms are {format_list(problem.encoding.terms)}."
                )
            found.append(np.array(by_name[key], np.intp))
        elif isinstance(key, (int, np.integer)) and not isinstance(key, bool) and 0 <= key < p:
            found.append(np.array([key], np.intp))
        elif not p:
            raise InputError(f"{option} refers to column {key}, but X has no columns.")
        else:
            raise InputError(f"{option} takes names, or column positions from 0 to {p - 1:,}; got {key!r}.")
    return found
