"""Logistic regression that stays right when the textbook assumptions fail."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mislogit.errors import (
    CollinearityError,
    ConvergenceError,
    InputError,
    MemoryLimitError,
    MislogitError,
    MislogitWarning,
    SeparationError,
    SeparationWarning,
)
from mislogit.model.fitting import fit
from mislogit.model.inference.hypotheses import LRTest, WaldTest
from mislogit.model.result import Fit
from mislogit.model.separation.verdict import Separation, detect_separation

if TYPE_CHECKING:
    from mislogit import plot as plot
    from mislogit import responses
    from mislogit import sklearn as sklearn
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
    from mislogit.highdim.correct import HighDimCorrection, highdim_correct
    from mislogit.projection.laws import Discrete, Gaussian, GaussianMixture, Sampled, StudentT
    from mislogit.projection.linear import LinearDirection, linear_direction
    from mislogit.projection.projecting import project
    from mislogit.projection.result import Projection
    from mislogit.resampling.bootstrap import bootstrap
    from mislogit.resampling.posterior import PosteriorMean, posterior_mean
    from mislogit.resampling.spread import Bootstrap
    from mislogit.selection.cv import LassoCV, lasso_cv
    from mislogit.selection.gic import Selection, select
    from mislogit.selection.path import LassoPath, lasso_path
    from mislogit.selection.split import SplitPValues, split_pvalues
    from mislogit.smoothing.groupwise import GroupwiseFit, groupwise_fit
    from mislogit.smoothing.local import LocalFit, local_fit
    from mislogit.smoothing.ratio import DensityRatioFit, density_ratio_fit
    from mislogit.theory.constants import HighDimConstants, existence_boundary, highdim_constants

__version__: str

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
    "MemoryLimitError",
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

# Importing these takes as long as NumPy and `fit` together, so each waits for its first use.
_LAZY = {
    "batch.fits": ("Fits",),
    "batch.many": ("fit_many",),
    "batch.scanned": ("Scan",),
    "batch.scanning": ("scan",),
    "depth.deepest": ("DeepestRegression", "deepest_regression"),
    "depth.fit_depth": ("RegressionDepth", "regression_depth"),
    "depth.logistic": ("DeepestLogistic", "deepest_logistic"),
    "depth.overlap": ("Overlap", "count_overlap"),
    "diagnostics.diagnose": ("Diagnosis", "Finding", "diagnose"),
    "diagnostics.specification": ("SpecificationTest", "specification_test"),
    "effects.influence": ("Influence", "influence"),
    "effects.marginal": ("MarginalEffects", "marginal_effects"),
    "highdim.correct": ("HighDimCorrection", "highdim_correct"),
    "projection.laws": ("Discrete", "Gaussian", "GaussianMixture", "Sampled", "StudentT"),
    "projection.linear": ("LinearDirection", "linear_direction"),
    "projection.projecting": ("project",),
    "projection.result": ("Projection",),
    "resampling.bootstrap": ("bootstrap",),
    "resampling.spread": ("Bootstrap",),
    "resampling.posterior": ("PosteriorMean", "posterior_mean"),
    "selection.cv": ("LassoCV", "lasso_cv"),
    "selection.gic": ("Selection", "select"),
    "selection.path": ("LassoPath", "lasso_path"),
    "selection.split": ("SplitPValues", "split_pvalues"),
    "smoothing.groupwise": ("GroupwiseFit", "groupwise_fit"),
    "smoothing.local": ("LocalFit", "local_fit"),
    "smoothing.ratio": ("DensityRatioFit", "density_ratio_fit"),
    "theory.constants": ("HighDimConstants", "existence_boundary", "highdim_constants"),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib import metadata

        return next((found.version for found in metadata.distributions(name="mislogit")), "0+uninstalled")
    # The last two stay out of __all__ and dir(), so that listing the package needs no optional one.
    if name in ("responses", "plot", "sklearn"):
        return import_module(f"mislogit.{name}")
    for module, names in _LAZY.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"mislogit.{module}"), name)
            return value
    raise AttributeError(f"module 'mislogit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
