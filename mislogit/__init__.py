"""Logistic regression that stays right when the textbook assumptions fail."""

from mislogit.diagnostics.diagnose import Diagnosis, Finding, diagnose
from mislogit.diagnostics.specification import SpecificationTest, specification_test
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
from mislogit.resampling.bootstrap import Bootstrap, bootstrap
from mislogit.resampling.posterior import PosteriorMean, posterior_mean

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "CollinearityError",
    "ConvergenceError",
    "Diagnosis",
    "Finding",
    "Fit",
    "Influence",
    "InputError",
    "LRTest",
    "MarginalEffects",
    "MislogitError",
    "MislogitWarning",
    "PosteriorMean",
    "Separation",
    "SeparationError",
    "SeparationWarning",
    "SpecificationTest",
    "WaldTest",
    "bootstrap",
    "detect_separation",
    "diagnose",
    "fit",
    "influence",
    "marginal_effects",
    "posterior_mean",
    "specification_test",
]
