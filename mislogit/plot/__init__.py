"""Plots on matplotlib. Each draws on `ax`, or on a new figure without it, and returns the Axes."""

from mislogit.runtime.extras import require

require("matplotlib", "mislogit.plot")

from mislogit.plot.coefficients import forest, profile
from mislogit.plot.predictions import calibration, decision_boundaries
from mislogit.plot.scans import qq
from mislogit.plot.selection import gic, lasso_path
from mislogit.plot.theory import existence_boundary, projection

__all__ = [
    "calibration",
    "decision_boundaries",
    "existence_boundary",
    "forest",
    "gic",
    "lasso_path",
    "profile",
    "projection",
    "qq",
]
