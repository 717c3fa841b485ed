"""Plots of a model's predictions against the data."""

import warnings
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mislogit._core.links import probability
from mislogit._types import Floats
from mislogit.data import Problem, as_problem
from mislogit.data.arrays import ArrayEncoding
from mislogit.errors import InputError, MislogitWarning
from mislogit.model.result import Fit, solution_of
from mislogit.plot.style import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    GUIDE,
    add_histogram,
    add_legend,
    entry,
    get_axes,
    name_axes,
    percent,
    shorten,
)
from mislogit.projection.truth import as_numbers, dense_rows
from mislogit.report.frame import make_frame
from mislogit.runtime.options import check_between
from mislogit.smoothing.calibration import calibration_curve

GRID = 101
MOST_POINTS = 5000  # of each class


def calibration(
    predicted: Any, y: Any = None, *, event: Any = None, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The observed rate of events, by `local_fit`, against the predicted probability.

    The curve stops short of the most extreme predictions: 0.5% of them at each end, or about ten.

    Parameters
    ----------
    predicted : Fit or array-like
        A fit, which is checked on its own data; or any model's probabilities, such as those of new rows.
    y : array-like, optional
        The outcomes that go with the probabilities.
    event : optional
        As in `fit`.
    level : float
        Of the pointwise band. A fit with clusters or sampling weights gets none.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.plot.calibration(ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)).get_ylabel()
    'Observed rate of events'
    """
    level = check_between("level", level, 0, 1)
    problem, probabilities = _predictions(predicted, y, event)
    curve = calibration_curve(problem, probabilities, level)

    ax = get_axes(ax)
    # With rare events, everything would lie in one corner of the unit square.
    highest = curve.observed if curve.band is None else curve.band[:, 1]
    top = min(1, 1.1 * np.nanmax([curve.predicted, highest]))
    ax.plot([0, 1], [0, 1], label="Perfect calibration", **GUIDE)
    marker = "o" if len(curve.predicted) <= 12 else ""
    label = "Local fit" + ", on the fitted rows" * isinstance(predicted, Fit)
    ax.plot(curve.predicted, curve.observed, color=BLUE, marker=marker, label=label)
    if curve.band is not None:
        label = f"{percent(level)} pointwise band"
        ax.fill_between(curve.predicted, *curve.band.T, color=BLUE, alpha=0.2, linewidth=0, label=label)
    add_histogram(ax, probabilities.clip(max=top), "Where the predictions lie", problem.weight, top)
    ax.set_xlim(0, top)
    name_axes(ax, f"Predicted probability of {shorten(problem.event)}", "Observed rate of events")
    add_legend(ax, loc="upper left")
    return ax


def _predictions(predicted: Any, y: Any, event: Any) -> tuple[Problem, Floats]:
    if isinstance(predicted, Fit):
        if y is not None or event is not None:
            raise InputError("A fit has its own response. For new rows, pass fit.predict(X) and their y.")
        solution = solution_of(predicted)
        model = solution.data()
        return model.problem, probability(model.link, model.predictor(solution.shown().estimate.theta))
    if y is None:
        raise InputError("Pass the result of mislogit.fit, or predicted probabilities and their outcomes y.")
    values = as_numbers("The predicted probabilities", predicted, 1)
    if (outside := values[(values < 0) | (values > 1)]).size:
        raise InputError(f"Predicted probabilities lie from 0 to 1; got {outside[0]:g}.")
    return as_problem(values, y, event=event), values


def decision_boundaries(
    X: Any, y: Any, fits: Any, *, threshold: float = 0.5, event: Any = None, ax: Axes | None = None
) -> Axes:
    """Two predictors' points by class, and where each model's probability crosses `threshold`.

    Parameters
    ----------
    X, y, event
        As in `fit`, with two numeric predictors. Of a class with over 5,000 rows, that many are drawn.
    fits : model or dict
        One model, or several by their names in the legend. A model is a result of this package with
        `predict`, a scikit-learn classifier, or three logistic coefficients with the intercept first.
    threshold : float
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> X, y = ml.Gaussian(np.eye(2)).simulate(ml.responses.logistic, [0, 2, 1], 100, seed=0)
    >>> ml.plot.decision_boundaries(X, y, {"MLE": ml.fit(X, y), "truth": [0, 2, 1]}).get_ylabel()
    'x1'
    """
    threshold = check_between("threshold", threshold, 0, 1)
    problem = as_problem(X, y, event=event)
    names = problem.encoding.names
    if len(names) != 2 or problem.inputs is not None:
        got = shorten(", ".join(names), 80) or "no columns"
        raise InputError(f"X must be two numeric columns as they are; got {got}.")
    points = dense_rows(problem.X)
    margins = 0.06 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    across, up = np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, GRID).T
    grid = np.column_stack([values.ravel() for values in np.meshgrid(across, up)])
    columns = None if isinstance(problem.encoding, ArrayEncoding) else dict(zip(names, grid.T, strict=True))
    models = fits if isinstance(fits, Mapping) else {f"Probability {threshold:g}": fits}
    surfaces = {name: _surface(model, grid, columns).reshape(GRID, GRID) for name, model in models.items()}

    ax = get_axes(ax)
    size = float(np.clip(90 / len(points) ** 0.5, 2, 6))
    for outcome, label, marker, face in ((0, "Other rows", "o", "none"), (1, problem.event, "^", "black")):
        rows = points[problem.y == outcome]
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_POINTS)).astype(np.intp)]
        edge = "black" if outcome else GREY
        ax.plot(
            *rows.T, marker, ms=size, mfc=face, mec=edge, mew=0.7, alpha=0.7, zorder=1, label=entry(label)
        )
    for (name, surface), colour, dashes in zip(surfaces.items(), cycle(COLOURS), cycle(DASHES)):
        crosses = (surface < threshold).any() and (surface > threshold).any()
        if crosses:
            ax.contour(across, up, surface, [threshold], colors=colour, linestyles=dashes, linewidths=2)
        label = entry(name) + " (not in view)" * (not crosses)
        ax.plot([], [], color=colour, linestyle=dashes, linewidth=2, label=label)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    name_axes(ax, *map(shorten, names))
    add_legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    return ax


def _surface(model: Any, grid: Floats, columns: dict[str, Floats] | None) -> Floats:
    """The model's probability at each point of the grid."""
    if hasattr(model, "predict_proba"):
        if hasattr(model, "feature_names_in_"):
            columns = columns or dict(zip(model.feature_names_in_, grid.T, strict=False))
            return model.predict_proba(make_frame({"": np.arange(len(grid)), **columns}))[:, 1]
        return model.predict_proba(grid)[:, 1]
    if hasattr(model, "predict"):
        with warnings.catch_warnings():
            # The corners may be far from all data, where a local fit gives NaN and the line ends.
            warnings.simplefilter("ignore", MislogitWarning)
            return _one_a_row(model.predict(columns or grid))
    coef = as_numbers("A model without predict", model, 1)
    if len(coef) != 3:
        raise InputError(f"Coefficients must be an intercept and two slopes; got {len(coef):,} numbers.")
    return probability("logit", coef[0] + grid @ coef[1:])


def _one_a_row(predicted: Any) -> Floats:
    if np.ndim(predicted) != 1:
        raise InputError("Each model must predict one probability a row. For a path, pass coef_at(lambda).")
    return np.asarray(predicted, float)
