"""Logistic regression that stays right when the textbook assumptions fail."""

from mislogit.effects.influence import Influence, influence
from mislogit.effects.marginal import MarginalEffects, marginal_effects
from mislogit.errors import (
    CollinearityError,
    ConvergenceError,
    InputError,
    MislogitError,
    MislogitWarning,
    SeparationError,
    SeparationWarning,
)
from mislogit.model.fitting import fit
from mislogit.model.hypotheses import LRTest, WaldTest
from mislogit.model.result import Fit
from mislogit.model.separation import Separation, detect_separation

__version__ = "0.1.0"

__all__ = [
    "CollinearityError",
    "ConvergenceError",
    "Fit",
    "Influence",
    "InputError",
    "LRTest",
    "MarginalEffects",
    "MislogitError",
    "MislogitWarning",
    "Separation",
    "SeparationError",
    "SeparationWarning",
    "WaldTest",
    "detect_separation",
    "fit",
    "influence",
    "marginal_effects",
]
