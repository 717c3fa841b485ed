"""Plots of the Lasso and of the criterion that follows it."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from mislogit._types import Floats
from mislogit.errors import InputError
from mislogit.plot.style import (
    BLUE,
    COLOURS,
    DASHES,
    GUIDE,
    PLAIN,
    RED,
    add_legend,
    entry,
    get_axes,
    name_axes,
    shorten,
    tick_log_axis,
)
from mislogit.selection.cv import LassoCV
from mislogit.selection.gic import Selection
from mislogit.selection.path import LassoPath

MOST_NAMED = 10


def lasso_path(
    path: LassoPath | LassoCV, selection: Selection | None = None, *, ax: Axes | None = None
) -> Axes:
    """The coefficients as lambda falls, with the GIC curve of a selection on a second axis.

    Parameters
    ----------
    path : LassoPath or LassoCV
        A cross-validation has its two lambdas marked.
    selection : Selection, optional
        From the same data. The criterion of each size stands at the first lambda with that many columns.
        The legend names ten selected columns; without a selection, the first ten to enter.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> X, y = ml.Gaussian(np.eye(20)).simulate(ml.responses.logistic, [0, 2] + [0] * 19, 100, seed=0)
    >>> ml.plot.lasso_path(ml.lasso_path(X, y), ml.select(X, y)).get_ylabel()
    'Coefficient'
    """
    cv, path = (path, path.path) if isinstance(path, LassoCV) else (None, path)
    _require(path, LassoPath, "lasso_path or lasso_cv")
    first, order = int(path._predictor.intercept), np.argsort(-path.lambdas)
    names, lambdas, slopes = path.names[first:], path.lambdas[order], path.sparse_coef[order][:, first:]
    used = np.unique(slopes.indices)
    curves = slopes[:, used].toarray().T
    named = np.argsort((curves != 0).argmax(axis=1), kind="stable")
    if selection is not None:
        _require(selection, Selection, "select")
        if selection._predictor.encoding.names != names:
            raise InputError("The path and the selection must come from the same columns.")
        named = named[np.isin(used[named], selection.support)]
    named = named[:MOST_NAMED]

    ax = get_axes(ax, (8, 4.8))
    ax.set_xscale("log")
    ax.axhline(0, **GUIDE)
    marker = "o" if len(lambdas) == 1 else ""
    for j, colour, dashes in zip(named, cycle(COLOURS), cycle(DASHES)):
        label = entry(shorten(names[used[j]], 24))
        ax.plot(lambdas, curves[j], color=colour, linestyle=dashes, marker=marker, label=label)
    if len(rest := np.delete(curves, named, axis=0)):
        lines, label = [np.column_stack([lambdas, curve]) for curve in rest], f"{len(rest):,} more"
        ax.add_collection(LineCollection(lines, colors="0.75", linewidths=0.7, zorder=1, label=label))
    if cv is not None:
        ax.axvline(cv.lambda_1se, color="black", linewidth=1, linestyle="--", label="lambda_1se")
        ax.axvline(cv.lambda_min, color="black", linewidth=1, linestyle=":", label="lambda_min")
    ax.autoscale_view()
    ax.xaxis.set_inverted(True)
    tick_log_axis(ax)
    name_axes(ax, "Lambda (the penalty falls to the right)", "Coefficient")
    twins = [] if selection is None else [_add_criterion(ax, selection, lambdas, path.n_nonzero[order])]
    if len(used) or twins:
        add_legend(ax, *twins, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)
    return ax


def _add_criterion(ax: Axes, selection: Selection, lambdas: Floats, counts: Any) -> Axes:
    sizes = np.array([len(model) for model in selection.models])
    places = np.searchsorted(np.maximum.accumulate(counts), sizes)
    reached = places < len(lambdas)
    twin: Any = ax.twinx()
    at, values = lambdas[places[reached]], selection.criterion[reached]
    twin.plot(at, values, ".-", color="black", linewidth=1, label="GIC (right axis)")
    _mark_choice(twin, selection, at, values, sizes[reached])
    twin.set_ylabel("GIC at the path's size", **PLAIN)
    return twin


def gic(selection: Selection, *, ax: Axes | None = None) -> Axes:
    """The least criterion that was met at each number of columns, kept ones included.

    Parameters
    ----------
    selection : Selection
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> X, y = ml.Gaussian(np.eye(20)).simulate(ml.responses.logistic, [0, 2] + [0] * 19, 100, seed=0)
    >>> ml.plot.gic(ml.select(X, y)).get_xlabel()
    'Columns in the model'
    """
    _require(selection, Selection, "select")
    sizes = np.array([len(model) for model in selection.models])
    ax = get_axes(ax)
    ax.plot(sizes, selection.criterion, ".-", color=BLUE)
    _mark_choice(ax, selection, sizes, selection.criterion, sizes)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    name_axes(ax, "Columns in the model", f"GIC: deviance + {selection.penalty:.3g} a column")
    add_legend(ax, loc="best")
    return ax


def _mark_choice(ax: Axes, selection: Selection, at: Any, values: Floats, sizes: Any) -> None:
    chosen, label = sizes == len(selection.support), f"Selected: {len(selection.support):,}"
    ax.plot(at[chosen], values[chosen], "*", color=RED, mec="black", markersize=14, label=label)


def _require(value: Any, kind: type, source: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"Expected the result of mislogit.{source}; got {type(value).__name__}.")
