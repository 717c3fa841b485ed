"""Plots of what happens in the population."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mislogit.diagnostics.boundary import read_signal
from mislogit.model.result import Fit, solution_of
from mislogit.plot.style import BLUE, RED, add_histogram, add_legend, get_axes, name_axes, shorten
from mislogit.projection.comparison import compare_with_truth
from mislogit.runtime.options import check_choice
from mislogit.theory import constants
from mislogit.theory.signal import MAX_MDYPL_GAMMA


def existence_boundary(fit: Fit | None = None, *, ax: Axes | None = None) -> Axes:
    """Where the maximum likelihood estimate exists, for Gaussian predictors, and where a fit's data lie.

    Parameters
    ----------
    fit : Fit, optional
        The boundary is then the one for its link and estimated intercept. If no signal strength matches the
        fit, its p / n is drawn as a line.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.plot.existence_boundary().get_xlabel()
    'Slopes for each observation (p / n)'
    """
    link, kappa, signal = "logit", 0.0, None
    if fit is not None:
        solution = solution_of(fit)
        link = check_choice("The fit's link", solution.link, constants.THEORY_LINKS)
        kappa = solution.estimate.scaling.slopes / solution.estimate.total
        if (rescaling := read_signal(solution)) and rescaling.constants.gamma <= constants.MAX_GAMMA:
            signal = rescaling.constants
    gamma, intercept = (signal.gamma, signal.intercept) if signal else (0.0, 0.0)
    gammas = np.linspace(0, min(max(10, 1.3 * gamma), constants.MAX_GAMMA), 81)
    # At the most extreme intercept that a weak signal allows, the boundary is already all but 0.
    sizes = np.minimum(abs(intercept), np.maximum(constants.MAX_INTERCEPT[link], 5.9 * gammas))
    limits = [constants.existence_boundary(g, size, link) for g, size in zip(gammas, sizes, strict=True)]

    ax = get_axes(ax)
    ax.plot(limits, gammas, color=BLUE, label="Boundary" + f" at intercept {intercept:z.2f}" * bool(signal))
    ax.fill_betweenx(gammas, 0, limits, color=BLUE, alpha=0.15, linewidth=0, label="The MLE exists")
    if signal:
        label = f"These data: p / n = {kappa:.2g}, signal {gamma:.2g}"
        label += " or more" * (signal.shrinkage < 1 and gamma >= MAX_MDYPL_GAMMA)
        ax.plot([kappa], [gamma], "D", color=RED, mec="black", ms=8, clip_on=False, zorder=3, label=label)
    elif fit is not None:
        ax.axvline(kappa, color=RED, linestyle="--", label=f"These data: p / n = {kappa:.2g}, signal unknown")
    ax.set(xlim=(0, max(0.6, 1.1 * kappa)), ylim=(0, gammas[-1]))
    name_axes(ax, "Slopes for each observation (p / n)", "Signal (sd of the true linear predictor)")
    add_legend(ax, loc="best")
    return ax


def projection(
    response: Any, beta: Any, predictors: Any, keep: Any = None, breaks: Any = (), *, ax: Axes | None = None
) -> Axes:
    """A true probability beside the logistic curve that a fit converges to.

    With several predictors the horizontal axis is the projection's log odds. Where that does not determine
    the truth, as when a predictor is left out, the truth is a cloud of rows drawn from the law.

    Parameters
    ----------
    response, beta, predictors, keep, breaks
        As in `project`.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.plot.projection(ml.responses.probit, [0, 1], ml.Gaussian(1)).get_xlabel()
    'x0'
    """
    both = compare_with_truth(response, beta, predictors, keep, breaks)
    ax = get_axes(ax)
    if both.is_curve:
        ax.plot(both.positions, both.true, color=BLUE, label="Truth")
    else:
        ax.plot(both.positions, both.true, ".", color=BLUE, ms=3, alpha=0.3, mew=0, label="Truth, row by row")
    label = f"Projection (divergence {both.projection.divergence:.2g})"
    ax.plot(both.positions, both.projected, "--", color=RED, linewidth=2, label=label)
    add_histogram(ax, both.draws, "Where the predictors lie")
    across = "Log odds under the projection" if both.name is None else shorten(both.name)
    name_axes(ax, across, "Probability of the event")
    add_legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, markerscale=3)
    return ax
