"""Logistic regression that stays right when the textbook assumptions fail."""

from mislogit import responses
from mislogit.batch.fits import Fits
from mislogit.batch.many import fit_many
from mislogit.batch.scanned import Scan
from mislogit.batch.scanning import scan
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
from mislogit.projection.laws import Discrete, Gaussian, GaussianMixture, Sampled, StudentT
from mislogit.projection.linear import LinearDirection, linear_direction
from mislogit.projection.projecting import project
from mislogit.projection.result import Projection
from mislogit.resampling.bootstrap import Bootstrap, bootstrap
from mislogit.resampling.posterior import PosteriorMean, posterior_mean
from mislogit.selection.cv import LassoCV, lasso_cv
from mislogit.selection.gic import Selection, select
from mislogit.selection.path import LassoPath, lasso_path
from mislogit.selection.split import SplitPValues, split_pvalues
from mislogit.smoothing.groupwise import GroupwiseFit, groupwise_fit
from mislogit.smoothing.local import LocalFit, local_fit
from mislogit.smoothing.ratio import DensityRatioFit, density_ratio_fit
from mislogit.theory.constants import HighDimConstants, existence_boundary, highdim_constants

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "CollinearityError",
    "ConvergenceError",
    "DeepestLogistic",
    "DeepestRegression",
    "DensityRatioFit",
    "Diagnosis",
    "Discrete",
    "Finding",
    "Fit",
    "Fits",
    "Gaussian",
    "GaussianMixture",
    "GroupwiseFit",
    "HighDimConstants",
    "HighDimCorrection",
    "Influence",
    "InputError",
    "LRTest",
    "LassoCV",
    "LassoPath",
    "LinearDirection",
    "LocalFit",
    "MarginalEffects",
    "MislogitError",
    "MislogitWarning",
    "Overlap",
    "PosteriorMean",
    "Projection",
    "RegressionDepth",
    "Sampled",
    "Scan",
    "Selection",
    "Separation",
    "SeparationError",
    "SeparationWarning",
    "SpecificationTest",
    "SplitPValues",
    "StudentT",
    "WaldTest",
    "bootstrap",
    "count_overlap",
    "deepest_logistic",
    "deepest_regression",
    "density_ratio_fit",
    "detect_separation",
    "diagnose",
    "existence_boundary",
    "fit",
    "fit_many",
    "groupwise_fit",
    "highdim_constants",
    "highdim_correct",
    "influence",
    "lasso_cv",
    "lasso_path",
    "linear_direction",
    "local_fit",
    "marginal_effects",
    "posterior_mean",
    "project",
    "regression_depth",
    "responses",
    "scan",
    "select",
    "specification_test",
    "split_pvalues",
]
