"""Logistic regression that stays right when the textbook assumptions fail."""

from mislogit.depth.deepest import DeepestRegression, deepest_regression
from mislogit.depth.fit_depth import RegressionDepth, regression_depth
from mislogit.depth.logistic import DeepestLogistic, deepest_logistic
from mislogit.depth.overlap import Overlap, count_overlap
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
from mislogit.highdim.correct import HighDimCorrection, highdim_correct
from mislogit.model.fitting import fit
from mislogit.model.hypotheses import LRTest, WaldTest
from mislogit.model.result import Fit
from mislogit.model.separation import Separation, detect_separation
from mislogit.resampling.bootstrap import Bootstrap, bootstrap
from mislogit.resampling.posterior import PosteriorMean, posterior_mean
from mislogit.selection.cv import LassoCV, lasso_cv
from mislogit.selection.gic import Selection, select
from mislogit.selection.path import LassoPath, lasso_path
from mislogit.selection.split import SplitPValues, split_pvalues
from mislogit.theory.constants import HighDimConstants, existence_boundary, highdim_constants

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "CollinearityError",
    "ConvergenceError",
    "DeepestLogistic",
    "DeepestRegression",
    "Diagnosis",
    "Finding",
    "Fit",
    "HighDimConstants",
    "HighDimCorrection",
    "Influence",
    "InputError",
    "LRTest",
    "LassoCV",
    "LassoPath",
    "MarginalEffects",
    "MislogitError",
    "MislogitWarning",
    "Overlap",
    "PosteriorMean",
    "RegressionDepth",
    "Selection",
    "Separation",
    "SeparationError",
    "SeparationWarning",
    "SpecificationTest",
    "SplitPValues",
    "WaldTest",
    "bootstrap",
    "count_overlap",
    "deepest_logistic",
    "deepest_regression",
    "detect_separation",
    "diagnose",
    "existence_boundary",
    "fit",
    "highdim_constants",
    "highdim_correct",
    "influence",
    "lasso_cv",
    "lasso_path",
    "marginal_effects",
    "posterior_mean",
    "regression_depth",
    "select",
    "specification_test",
    "split_pvalues",
]
