"""The plot of many p-values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from mislogit._types import Floats
from mislogit.batch.scanned import Scan
from mislogit.batch.tails import null_quantiles
from mislogit.errors import InputError
from mislogit.plot.style import COLOURS, GREY, GUIDE, add_legend, entry, get_axes, name_axes, percent
from mislogit.runtime.options import check_between, check_flag

MARKERS = "osDvPX"
LINEAR_UP_TO = 10
TALLEST_LINEAR = 40
UNDERFLOW = 324  # no positive float has a larger -log10


def qq(
    pvalues: Any,
    *,
    log10: bool = False,
    label: str | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Sorted p-values against those of true nulls, as -log10 p. Further calls on one Axes add series.

    The least thousand are all drawn, and a thousand ranks stand for the rest. The legend gives the genomic
    inflation factor, which is near 1 if most nulls are true and the test is valid.

    Parameters
    ----------
    pvalues : Scan or array-like
        NaN is left out. A scan's never underflow; a 0 in an array is drawn as an arrow at the top.
    log10 : bool
        Whether an array holds log10 p, as `Scan.log10p` does.
    label : str, optional
    level : float
        Of the pointwise band for independent tests.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import mislogit as ml
    >>> ml.plot.qq([0.2, 0.03, 0.7, 0.5]).get_xlabel()
    'Expected -log10 p'
    """
    level = check_between("level", level, 0, 1)
    points = null_quantiles(_read_log10(pvalues, check_flag("log10", log10)), level)
    finite = np.isfinite(points.observed)

    ax = get_axes(ax)
    earlier = sum(line.get_gid() == "qq" for line in ax.lines)
    if not earlier:
        band = f"{percent(level)} pointwise band of true nulls"
        ax.fill_between(points.expected, points.lower, points.upper, color=GREY, alpha=0.25, lw=0, label=band)
        ax.plot(points.expected, points.expected, **GUIDE)
    colour, marker = COLOURS[earlier % len(COLOURS)], MARKERS[earlier % len(MARKERS)]
    name = f"{points.n_tests:,} tests" if label is None else entry(label)
    name += f", inflation {points.inflation:.3f}"
    ax.plot(
        points.expected[finite], points.observed[finite], marker, color=colour, ms=3, label=name, gid="qq"
    )
    if not finite.all():
        zeros = points.expected[~finite]
        height = max(UNDERFLOW, points.observed[finite].max(initial=0))
        ax.plot(
            zeros, np.full(len(zeros), height), "^", color=colour, mfc="none", label="p = 0, off the scale"
        )
    name_axes(ax, "Expected -log10 p", "Observed -log10 p" + _scale_heights(ax))
    add_legend(ax, loc="best")
    return ax


def _scale_heights(ax: Axes) -> str:
    """A few huge values must not flatten the nulls. Returns what to add to the axis's name."""
    top = ax.dataLim.ymax
    if top <= TALLEST_LINEAR:
        return ""
    ax.set_yscale("symlog", linthresh=LINEAR_UP_TO, linscale=1.5)
    ax.set_yticks([*range(0, LINEAR_UP_TO, 2), *10.0 ** np.arange(1, np.log10(top) + 1)[:12]])
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.set_ylim(0, 2 * top)
    return f" (log scale above {LINEAR_UP_TO})"


def _read_log10(pvalues: Any, is_log: bool) -> Floats:
    if isinstance(pvalues, Scan):
        pvalues, is_log = pvalues.log10p, True
    try:
        values: Floats = np.ma.filled(np.ma.asarray(pvalues, float), np.nan).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"pvalues must be the result of mislogit.scan, or numbers: {error}.") from error
    values = values[~np.isnan(values)]
    if not len(values):
        raise InputError("There are no p-values to plot: all are missing.")
    if is_log and values.max() > 0:
        raise InputError(f"log10 p is never positive; got {values.max():g}. Negate values of -log10 p.")
    if not is_log and (outside := values[(values < 0) | (values > 1)]).size:
        raise InputError(f"P-values lie from 0 to 1; got {outside[0]:g}. For logarithms, pass log10=True.")
    with np.errstate(divide="ignore"):
        return values if is_log else np.log10(values)
