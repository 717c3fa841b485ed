"""Plots of coefficients and their intervals."""

from collections.abc import Mapping
from math import ceil, isnan, log, log10
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mislogit._types import Floats
from mislogit.errors import InputError
from mislogit.highdim.correct import HighDimCorrection
from mislogit.model.inference.hypotheses import find_terms, plain_name, profile_curve
from mislogit.model.inference.wald import critical_value
from mislogit.model.model import INTERCEPT
from mislogit.model.result import Fit, solution_of
from mislogit.plot.style import (
    BLUE,
    GUIDE,
    PLAIN,
    RED,
    add_legend,
    get_axes,
    name_axes,
    percent,
    shorten,
    tick_log_axis,
)
from mislogit.report.summary import format_list
from mislogit.runtime.options import check_between

MOST_ROWS = 300
LONGEST_LABEL = 60
WIDEST_BOUND = log(1e3)  # the axis stretches this far for a bound, and twice as far for an estimate


def forest(
    fit: Fit | HighDimCorrection, terms: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Odds ratios with their intervals, on a log scale. An arrow marks what runs off the axis.

    Parameters
    ----------
    fit : Fit or HighDimCorrection
    terms : str or list of str, optional
        Terms or coefficients, in the order to draw them. By default, all but the intercept.
    level : float
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.plot.forest(ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)).get_xlabel()
    'Odds ratio, with 95% interval'
    """
    ratios = _odds_ratios(fit, level)
    rows = _rows(fit, terms)
    ratios, heights = ratios[rows], np.arange(len(rows))
    with np.errstate(divide="ignore"):
        low, high = np.exp(_view(np.log(ratios)))
    shown = ratios.clip(low, high)

    references = solution_of(fit).encoding.references if isinstance(fit, Fit) else {}
    names = [shorten(_label(fit.names[j], references), LONGEST_LABEL) for j in rows]
    ax = get_axes(ax, (7 + 0.08 * max(map(len, names)), 1.2 + 0.24 * len(rows)))
    ax.set_xscale("log")
    ax.axvline(1, **GUIDE)
    ax.hlines(heights, shown[:, 1], shown[:, 2], color=BLUE, linewidth=1.5)
    inside = shown[:, 0] == ratios[:, 0]
    ax.plot(ratios[inside, 0], heights[inside], "s", color=BLUE, markersize=5)
    for edge, beyond, arrow in ((low, ratios < low, "<"), (high, ratios > high, ">")):
        cut = heights[beyond.any(axis=1)]
        if len(cut):
            ax.plot(np.full(len(cut), edge), cut, arrow, color=BLUE, markersize=6, clip_on=False)
    ax.set(xlim=(low, high), ylim=(len(rows) - 0.4, -0.6))
    tick_log_axis(ax)
    ax.set_yticks(heights, names, **PLAIN)
    figures = ax.secondary_yaxis("right")
    figures.set_ticks(heights, [_describe(*row) for row in ratios.tolist()], **PLAIN)
    figures.tick_params(length=0, pad=8, labelsize="small")
    ax.set_xlabel(f"Odds ratio, with {percent(level)} interval", **PLAIN)
    return ax


def _odds_ratios(fit: Any, level: float) -> Floats:
    if isinstance(fit, HighDimCorrection):
        if fit.constants.link != "logit":
            raise InputError(f"The coefficients of a {fit.constants.link} model are not log odds ratios.")
        with np.errstate(over="ignore"):
            return np.exp(np.column_stack([fit.coef, fit.conf_int(level)]))
    solution_of(fit).require_covariance()
    return fit.odds_ratios(level)


def _rows(fit: Fit | HighDimCorrection, terms: Any) -> list[int]:
    rows = [j for j, name in enumerate(fit.names) if j or name != INTERCEPT]
    if terms is not None:
        rows = []
        for term in [terms] if np.ndim(terms) == 0 else terms:
            if isinstance(fit, Fit):
                rows += find_terms(solution_of(fit), term)[0]
            elif term in fit.names:
                rows.append(fit.names.index(term))
            else:
                raise InputError(f"There is no coefficient {term!r}. There are {format_list(fit.names)}.")
    if not 0 < len(rows) <= MOST_ROWS:
        raise InputError(
            f"A forest plot shows 1 to {MOST_ROWS} coefficients; got {len(rows):,}. Choose some with terms=."
        )
    return list(dict.fromkeys(rows))


def _label(name: str, references: Mapping[str, str]) -> str:
    """A dummy says what it is compared with, since a figure is read without the summary."""
    for factor, reference in references.items():
        if name.startswith(start := f"{factor}[T.") and "]:" not in name:
            return f"{plain_name(factor)}: {name[len(start) : -1]} vs {reference}"
    for factor in references:
        name = name.replace(f"{factor}[T.", f"{plain_name(factor)}[")
    return name


def _view(logs: Floats) -> Floats:
    """The axis's ends, as logarithms. One wild interval must not squeeze all the others into a dot."""
    reach = np.array([2, 1, 1]) * WIDEST_BOUND
    wanted = np.append(logs.clip(-reach, reach)[np.isfinite(logs)], 0)
    margin = 0.06 * (np.ptp(wanted) or 1)
    return np.array([wanted.min() - margin, wanted.max() + margin])


def _describe(ratio: float, lower: float, upper: float) -> str:
    # A slope for each small unit must not read as 1.00 (1.00 to 1.00).
    digits = 3 if not upper < 1.03 * lower else 2 + ceil(-log10(max(upper / lower - 1, 1e-6)))
    estimate, low, high = (_format_ratio(value, digits) for value in (ratio, lower, upper))
    return f"{estimate} (no interval)" if isnan(lower) else f"{estimate} ({low} to {high})"


def _format_ratio(value: float, digits: int) -> str:
    if 100 <= value < 1e5 or value == 0:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".replace("inf", "∞")


def profile(fit: Fit, term: str, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """One coefficient's profile likelihood, beside the parabola of its standard error.

    A Firth fit's profile is penalised. A rescaled fit's is scaled as in `Fit.lr_test`.

    Parameters
    ----------
    fit : Fit
    term : str
        The coefficient's name.
    level : float
        Of the interval that is marked.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.plot.profile(ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40), "x0").get_xlabel()
    'Coefficient of x0'
    """
    solution, z = solution_of(fit), float(critical_value(check_between("level", level, 0, 1)))
    rows = find_terms(solution, term)[0]
    if len(rows) > 1:
        raise InputError(
            f"A profile is of one coefficient: choose {format_list(fit.names[j] for j in rows)}."
        )
    row, steps = rows[0], np.arange(-21, 22)
    roots, ends = z * steps / 15, abs(steps) == 15
    values = profile_curve(solution, row, roots)
    lower, upper = values[ends]

    ax = get_axes(ax)
    kind = "Profile" if fit.method == "mle" else "Penalised profile"
    ax.plot(values, roots**2, color=BLUE, label=kind)
    if solution.covariance is not None and np.isfinite(se := fit._unbiased().se[row]):
        source = "robust" if solution.covariance.meat is not None else "model"
        wald = values[steps == 0] + se * roots
        ax.plot(wald, roots**2, "--", color=RED, label=f"Wald, from the {source} standard error")
    ax.axhline(z**2, **GUIDE)
    interval = f"{percent(level)} profile interval: {lower:.3g} to {upper:.3g}"
    ax.plot(values[ends], roots[ends] ** 2, "o", color=BLUE, label=interval)
    ax.set_ylim(0, 1.3 * roots[0] ** 2)
    name_axes(ax, f"Coefficient of {shorten(fit.names[row])}", "Likelihood-ratio statistic")
    add_legend(ax, loc="upper center")
    return ax
