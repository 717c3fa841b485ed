"""What all plots share: the Axes, the colours, and text that is shown as it was written."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from mislogit._types import Floats
from mislogit.errors import InputError

# From Okabe and Ito's palette for colour-blind readers. Series also differ in their dashes or markers.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
DASHES = ("-", "--", "-.", ":")
GREY = "#777777"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": ":", "zorder": 1}
PLAIN: dict[str, Any] = {"usetex": False, "parse_math": False}
LONGEST_NAME = 44

_SHIELD = "\N{ZERO WIDTH SPACE}"


def get_axes(ax: Any, size: tuple[float, float] | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)


def shorten(name: Any, most: int = LONGEST_NAME) -> str:
    """One line. The middle goes, since a dummy's level comes last."""
    text = " ".join(str(name).splitlines())
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def entry(name: Any) -> str:
    """A label for `add_legend`. matplotlib would leave out one that starts with an underscore."""
    text = shorten(name, 2 * LONGEST_NAME)
    return _SHIELD + text if text.startswith("_") else text


def add_legend(ax: Axes, *others: Axes, **options: Any) -> None:
    handles, labels = [], []
    for axes in (ax, *others):
        found, names = axes.get_legend_handles_labels()
        handles += found
        labels += names
    legend = ax.legend(handles, labels, **{"fontsize": "small", "framealpha": 0.9, **options})
    for text in legend.get_texts():
        text.set(text=text.get_text().removeprefix(_SHIELD), **PLAIN)


def add_histogram(
    ax: Axes, values: Floats, label: str, weights: Floats | None = None, top: float = 1
) -> None:
    """Low bars along the foot of a probability axis, to show where the data lie."""
    heights, edges = np.histogram(values, 50, weights=weights)
    floor, tint = -0.12 * top, to_rgba(GREY, 0.5)
    ax.stairs(
        floor * (1 - 0.8 * heights / heights.max()), edges, baseline=floor, fill=True, fc=tint, label=label
    )
    ax.set_yticks(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, top))
    ax.set_ylim(floor, 1.03 * top)


def tick_log_axis(ax: Axes) -> None:
    """Plain numbers on the horizontal axis, few enough that they do not collide."""
    span = max(ax.get_xlim()) / min(ax.get_xlim())
    steps = (1, 2, 5) if span < 300 else (1,)
    ax.xaxis.set_major_locator(
        MaxNLocator(6, steps=[1, 2, 5, 10]) if span < 6 else LogLocator(subs=steps, numticks=7)
    )
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:.8g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"
