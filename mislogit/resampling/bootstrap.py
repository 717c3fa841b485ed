"""`bootstrap`."""

import numpy as np

from mislogit._core.replicates import FAILED, SEPARATED
from mislogit.errors import ConvergenceError, InputError, SeparationError
from mislogit.model.inflation import has_many_predictors, resized
from mislogit.model.model import Model, blas_limit
from mislogit.model.result import Fit, solution_of
from mislogit.model.sandwich.clustered import cluster_covariance
from mislogit.model.solution import Solution
from mislogit.report.lazy import read_only
from mislogit.resampling.draws import (
    MAX_RESAMPLES,
    draw_clusters,
    draw_pairs,
    draw_responses,
    map_batches,
)
from mislogit.resampling.refits import refit_batch
from mislogit.resampling.spread import Bootstrap
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import (
    Seed,
    check_choice,
    check_count,
    check_flag,
    make_generator,
)
from mislogit.runtime.threads import count_threads

KINDS = ("pairs", "cluster", "parametric", None)
MAX_STORED = 2 * 10**8  # resamples times coefficients


def bootstrap(
    fit: Fit,
    n_resamples: int = 1000,
    *,
    kind: str | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool = True,
) -> Bootstrap:
    """Refit a model, by its own method, on resamples of its data.

    Parameters
    ----------
    fit : Fit
    n_resamples : int
    kind : {"pairs", "cluster", "parametric"}, optional
        Draw people or whole clusters with replacement, or draw new responses from the fit, which assumes
        the model. The default is "cluster" if the fit has clusters, "parametric" if its data are
        separated, and "pairs" otherwise. A rescaled fit with many predictors allows only "parametric",
        which is then the resized bootstrap (Zhao and Candès 2022).
    seed : int or Generator, optional
        With a seed, the result is the same for any number of threads.
    threads : int, optional
        As in `fit`.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    Bootstrap

    Raises
    ------
    InputError
        The kind would ignore the fit's clusters or sampling weights, or fails with so many predictors.
    SeparationError
        The data are separated, and the kind only redraws their rows.

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.bootstrap(ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40), seed=0)
    >>> result.kind, result.replicates.shape, result.se[1].round(1).item()
    ('pairs', (1000, 2), 0.2)
    """
    solution = solution_of(fit)
    most = min(MAX_RESAMPLES, MAX_STORED // len(fit.coef))
    n_resamples = check_count("n_resamples", n_resamples, 2, most)
    kind, rng, threads = check_choice("kind", kind, KINDS), make_generator(seed), count_threads(threads)
    label = "bootstrap" if check_flag("progress", progress) else None
    if solution.method == "mdypl":
        raise InputError(
            "Resamples of an mDYPL fit would leave out the error in its rescaling, and so vary too little. "
            "Use fit.conf_int() and fit.cov, which allow for it."
        )
    model, estimate = solution.data(), solution.estimate
    n, k = model.design.n, model.design.k
    doubles = 3 * n_resamples * k + min(threads, n_resamples) * (5 * n + 8 * k * k)
    require_memory(doubles, "{} resamples of {} rows", "Use fewer resamples or threads", n_resamples, n)
    rescaling = solution.rescaling if has_many_predictors(estimate) else None
    kind = _resized_kind(solution, kind) if rescaling else _valid_kind(fit, model, kind)
    if kind in ("parametric", "resized"):
        with blas_limit(model.design.k):
            truth = resized(model, estimate, rescaling) if rescaling else estimate.theta
        draw = draw_responses(model, truth)
    else:
        draw = (draw_pairs if kind == "pairs" else draw_clusters)(model.problem)
    with blas_limit(model.design.k):
        batches = map_batches(
            lambda rng, count: refit_batch(solution, model, draw, rng, count),
            n_resamples,
            model.design.n,
            rng,
            threads,
            label,
        )
    replicates, outcomes = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    failed = outcomes == FAILED
    if failed.mean() > 0.5:
        raise ConvergenceError(
            f"{failed.sum():,} of {n_resamples:,} resamples could not be fitted. "
            "Look for extreme values, offsets or weights."
        )
    n_collinear = int((np.isnan(replicates).any(axis=1) & ~failed).sum())
    if kind == "cluster" and n_collinear:
        # Drawing a cluster twice shows nothing of how a coefficient that rests on it alone would vary.
        with blas_limit(model.design.k):
            errors = cluster_covariance(model, solution.sandwich_estimate, "robust").errors()
        replicates[:, np.isnan(errors)] = np.nan
    coef = estimate.scaling.to_user(estimate.theta)
    if rescaling:  # each rescaled replicate's error, laid around the fit's estimate
        coef = fit.coef.copy()
        replicates /= rescaling.constants.alpha
        replicates += coef + estimate.scaling.to_user(rescaling.shift - truth)
    return Bootstrap(
        kind,
        fit.names,
        read_only(coef),
        read_only(replicates),
        read_only(outcomes == SEPARATED),
        n_collinear,
        int(failed.sum()),
        solution.n_clusters if kind == "cluster" else None,
    )


def _resized_kind(solution: Solution, kind: str | None) -> str:
    can_simulate = solution.n_clusters is None and not solution.sampled
    if can_simulate and kind in (None, "parametric"):
        return "resized"
    raise InputError(
        "With this many predictors, redrawing rows or clusters overstates both the bias and the spread. "
        f"Use fit.conf_int(){', or leave out kind' * can_simulate}."
    )


def _valid_kind(fit: Fit, model: Model, kind: str | None) -> str:
    clustered, separation = "cluster" in model.problem.labels, fit.separation
    if kind is None:
        can_simulate = separation.kind != "none" and model.problem.sampling is None
        kind = "cluster" if clustered else "parametric" if can_simulate else "pairs"
    if clustered and kind != "cluster":
        raise InputError(f'A {kind} bootstrap would ignore this fit\'s clusters. Use kind="cluster".')
    if kind == "cluster" and not clustered:
        raise InputError('kind="cluster" needs a fit that was made with cluster=.')
    if kind == "parametric" and model.problem.sampling is not None:
        raise InputError(
            "A parametric bootstrap is not valid with sampling weights, since the model describes the "
            'population and not the sample. Use kind="pairs".'
        )
    if kind != "parametric" and separation.kind != "none":
        other = "" if clustered or model.problem.sampling is not None else ', or use kind="parametric"'
        raise SeparationError(
            f"{separation.describe()} Every resample of these rows is separated too, so the spread would be "
            f"far too small. Merge or remove those terms{other}."
        )
    return kind
