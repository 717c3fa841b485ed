"""Separation as the user sees it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.data import as_problem
from mislogit.errors import InputError
from mislogit.model.model import Model, blas_limit
from mislogit.model.separation.cone import Cone
from mislogit.model.separation.rows import find_cone, plain_model
from mislogit.model.solver import Run, make_model, run_newton, with_sound_columns
from mislogit.model.span import user_vectors
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_list
from mislogit.runtime.options import check_choice
from mislogit.runtime.threads import count_threads

# The signs cost one small program for each coefficient, so a cone with more dimensions waits to be asked.
MAX_EAGER_DIMENSIONS = 64


@dataclass(frozen=True, repr=False, eq=False)
class Separation:
    """Whether the maximum likelihood estimate exists, and where it goes if not.

    Attributes
    ----------
    kind : {"none", "quasi", "complete"}
        Whether no row, some rows or all rows can be predicted perfectly.
    names : tuple of str
        The coefficients, intercept first.
    diverging : tuple of str
        Those with no finite estimate.
    rows : ndarray
        The positions, in the data as given, of the rows predicted perfectly.
    direction : ndarray
        For each coefficient: 0 if it is finite, +1 or -1 if it can diverge only that way, NaN if either.
    """

    kind: str
    names: tuple[str, ...]
    diverging: tuple[str, ...]
    rows: Indices
    _direction: Floats | Callable[[], Floats] | None

    @lazy
    def direction(self) -> Floats:
        if self._direction is None:
            raise InputError("This copy holds no data. Read `direction` before calling without_data().")
        return self._direction() if callable(self._direction) else self._direction

    def without_data(self) -> "Separation":
        """A copy that refers to no data."""
        kept = self._settled()
        return replace(kept, _direction=vars(self).get("direction")) if callable(kept._direction) else kept

    def _settled(self) -> "Separation":
        """With the signs found, unless they are slow to find."""
        late = self._direction
        quick = isinstance(late, _LateDirections) and len(late.inside) <= MAX_EAGER_DIMENSIONS
        return replace(self, _direction=self.direction) if quick else self

    def describe(self) -> str:
        """One sentence on what was found."""
        if self.kind == "none":
            return "The data are not separated, so the maximum likelihood estimate exists."
        count = f"{len(self.rows):,} row{'s are' if len(self.rows) > 1 else ' is'}"
        extent = f"completely separated (all {count}" if self.kind == "complete" else f"separated ({count}"
        return (
            f"The data are {extent} predicted perfectly), so there is no finite maximum likelihood estimate "
            f"of {format_list(self.diverging)}."
        )

    def summary(self) -> Summary:
        """The diverging coefficients and their directions."""
        words = {1: "+infinity", -1: "-infinity"}
        limits = [words.get(sign, "either way") for sign in self.direction if sign != 0]
        facts = {"Kind": self.kind} | ({"Rows": format_list(self.rows)} if len(self.rows) else {})
        table = {"term": self.diverging, "diverges to": limits} if limits else {}
        return Summary("Separation", facts, table, [self.describe()])

    def to_frame(self, backend: str = "pandas") -> Any:
        """`direction` for each coefficient, as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame({"term": list(self.names), "direction": self.direction}, backend)

    def __repr__(self) -> str:
        details = f", diverging=[{format_list(map(repr, self.diverging))}], {len(self.rows):,} rows"
        return f"Separation(kind={self.kind!r}{details if self.diverging else ''})"


@dataclass(slots=True)
class _LateDirections:
    cone: Cone
    inside: Floats
    margins: Floats

    def __call__(self) -> Floats:
        y = self.cone.model.problem.y[self.cone.rows]
        same = np.array_equal(2 * y - 1, self.cone.signs)
        if not (same and np.allclose(self.cone.margins(self.inside), self.margins, rtol=1e-8)):
            raise InputError("The data have changed since separation was found. Run the analysis again.")
        with blas_limit(len(self.inside)):
            return self.cone.directions(self.inside)


def no_separation(names: tuple[str, ...]) -> Separation:
    return Separation("none", names, (), read_only(np.zeros(0, dtype=np.intp)), np.zeros(len(names)))


def examine(run: Run) -> Separation:
    """The verdict on a likelihood's run on columns of full rank."""
    model, names = run.model, run.model.names
    found = None if run.newton.certified else find_cone(run)
    if found is None:
        return no_separation(names)
    cone, inside = found
    diverging = np.flatnonzero(user_vectors(cone.model.scaling, cone.null).any(axis=1))
    kept_rows = model.problem.kept_rows
    return Separation(
        "complete" if len(cone.rows) == np.count_nonzero(model.weights) else "quasi",
        names,
        tuple(names[j] for j in diverging),
        read_only(cone.rows if kept_rows is None else kept_rows[cone.rows]),
        _LateDirections(cone, inside, cone.margins(inside)) if len(inside) > 1 else cone.directions(inside),
    )


def separation_of(model: Model, drop: bool = False) -> Separation:
    """The verdict on a model that has had no run of its likelihood."""
    with blas_limit(model.design.k):
        run = run_newton(plain_model(model.without_basis(), model.weights > 0))
        return examine(run if run.newton.certified else with_sound_columns(run, drop))


def detect_separation(
    X: Any,
    y: Any,
    *,
    trials: Any = None,
    intercept: bool = True,
    freq_weights: Any = None,
    sampling_weights: Any = None,
    event: Any = None,
    missing: str = "raise",
    collinear: str = "raise",
    threads: int | None = None,
) -> Separation:
    """Find whether some combination of the predictors predicts any rows perfectly.

    If one does, the maximum likelihood estimate does not exist, for any link.

    Parameters
    ----------
    X, y : array-like, or a formula and a frame
        As for `fit`.
    trials, intercept, freq_weights, sampling_weights, event, missing, collinear, threads
        As for `fit`. Weights matter only where they are zero.

    Returns
    -------
    Separation
        The kind, the rows, and each coefficient's direction over all separating combinations.

    Examples
    --------
    >>> import mislogit as ml
    >>> found = ml.detect_separation([[1, 0], [2, 0], [3, 0], [4, 0], [2, 1]], [0, 1, 0, 1, 1])
    >>> found.kind, found.diverging, found.rows, found.direction
    ('quasi', ('x1',), array([4]), array([0., 0., 1.]))
    """
    drop = check_choice("collinear", collinear, ("raise", "drop")) == "drop"
    problem = as_problem(
        X,
        y,
        intercept=intercept,
        freq_weights=freq_weights,
        sampling_weights=sampling_weights,
        trials=trials,
        event=event,
        missing=missing,
        check_finite=False,
    )
    return separation_of(make_model(problem, threads=count_threads(threads)), drop)._settled()
