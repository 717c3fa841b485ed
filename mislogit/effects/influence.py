"""How much each row matters to a fit (Pregibon 1981)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from mislogit._core import products
from mislogit._core.linalg import cholesky_factor, inverse_factor
from mislogit._types import Floats, Indices
from mislogit.model.mdypl import shrunken
from mislogit.model.model import Model, blas_limit, chunks, require_room
from mislogit.model.result import Fit, solution_of
from mislogit.model.sandwich.covariance import Covariance
from mislogit.model.solution import Solution
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_columns
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import check_count

LESS_DETAIL = "Use cooks_distance, which has one number a row"
FULL_LEVERAGE = 1 - 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class Influence:
    """One entry for each fitted row. Deleting a row is approximated by one step of Fisher scoring.

    Attributes
    ----------
    rows : ndarray
        The positions in the caller's data.
    leverage : ndarray
        The diagonal of the hat matrix. It sums to the number of coefficients.
    pearson, deviance : ndarray
        The two usual residuals.
    cooks_distance : ndarray
        NaN at leverage 1, where the model cannot be fitted without the row.
    """

    rows: Indices
    leverage: Floats
    pearson: Floats
    deviance: Floats
    cooks_distance: Floats
    _solution: Solution
    _root: Floats
    _pull: Floats  # the row's score over 1 - leverage

    @property
    def names(self) -> tuple[str, ...]:
        """One for each column of `dfbeta` and `dfbetas`."""
        return self._solution.names

    @lazy
    def standardized(self) -> Floats:
        """The Pearson residuals over sqrt(1 - leverage)."""
        return self.pearson / np.sqrt(_remaining(self.leverage))

    @lazy
    def dfbeta(self) -> Floats:
        """The estimates minus the estimates without the row: an n x k array, made on first use."""
        design = self._solution.data().design
        mixing = self._root @ design.scaling.to_user(self._root).T
        require_memory(design.n * design.k, "dfbeta for {} rows", LESS_DETAIL, design.n)
        changes = np.empty((design.n, mixing.shape[1]))
        for rows, Z in chunks(design, design.k):
            np.multiply(Z @ mixing, self._pull[rows, None], out=changes[rows])
        return changes

    @lazy
    def dfbetas(self) -> Floats:
        """`dfbeta` in units of the model-based standard errors."""
        count = len(self.rows) * len(self.names) * (1 if "dfbeta" in vars(self) else 2)
        require_memory(count, "dfbetas for {} rows", LESS_DETAIL, len(self.rows))
        return self.dfbeta / Covariance("model", self._solution.estimate.scaling, self._root).errors()

    def _columns(self) -> dict[str, Any]:
        fields = ("leverage", "pearson", "standardized", "deviance", "cooks_distance")
        return {"row": self.rows} | {name: getattr(self, name) for name in fields}

    def summary(self, top: int = 10) -> Summary:
        """The `top` rows by Cook's distance, after any of leverage 1.

        Parameters
        ----------
        top : int
            How many to show.
        """
        distance = np.nan_to_num(self.cooks_distance, nan=np.inf)
        shown = np.argsort(-distance, kind="stable")[: check_count("top", top)]
        table = format_columns({name: values[shown] for name, values in self._columns().items()})
        return Summary(f"The {len(shown):,} most influential of {len(self.rows):,} rows", table=table)

    def to_frame(self, backend: str = "pandas") -> Any:
        """Every row, as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame(self._columns(), backend)

    def __repr__(self) -> str:
        return str(self.summary(5))


def influence(fit: Fit) -> Influence:
    """Leverages, residuals, Cook's distances and the change in each coefficient without each row.

    A row with weights or trials is deleted whole. For a penalised fit, its share of the penalty goes too.

    Parameters
    ----------
    fit : Fit

    Returns
    -------
    Influence

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.influence(ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40))
    >>> round(float(result.leverage.sum()), 6), int(result.cooks_distance.argmax())
    (2.0, 3)
    """
    solution = solution_of(fit)
    return influence_in(solution, solution.data())


def influence_in(solution: Solution, model: Model) -> Influence:
    """`influence`, for a caller that has `solution.data()` already."""
    estimate = solution.estimate
    require_room(model.design.n, model.design.k, 13, 4, "Influence")
    with blas_limit(model.design.k):
        terms = model.row_terms(estimate.theta)
        root = inverse_factor(cholesky_factor(products.gram(model.sweep(), terms.expected))[0])
        leverage = np.minimum(terms.expected * products.quadratic(model.sweep(), root), 1)
    information = np.maximum(terms.expected, 1e-300)
    score = terms.score + 0.5 * leverage * terms.skew if model.firth else terms.score
    if solution.method == "mdypl":
        score = shrunken(model).row_terms(estimate.theta).score
    pull = score / _remaining(leverage)
    distance = pull * pull * (leverage / information) / model.design.k
    y, rows = model.problem.y, model.problem.kept_rows
    best = 0 if model.problem.trials is None else -model.weights * sum(map(scipy.special.entr, (y, 1 - y)))
    deviance = np.copysign(np.sqrt(2 * np.maximum(best - terms.loglik, 0)), terms.score)
    rows = np.arange(len(y)) if rows is None else rows.copy()
    for values in (columns := (rows, leverage, terms.score / np.sqrt(information), deviance, distance)):
        read_only(values)
    return Influence(*columns, solution, root, pull)


def _remaining(leverage: Floats) -> Floats:
    return np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
