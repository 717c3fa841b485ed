"""`bootstrap`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from mislogit._core.linalg import cholesky_factor
from mislogit._core.replicates import FAILED, FINITE, SEPARATED
from mislogit._types import Floats, Mask
from mislogit.errors import ConvergenceError, InputError, SeparationError
from mislogit.model.clustered import cluster_covariance
from mislogit.model.estimate import estimate_model
from mislogit.model.inflation import has_many_predictors, resized
from mislogit.model.model import Model, blas_limit
from mislogit.model.recalibration import recalibrate
from mislogit.model.result import Fit, solution_of
from mislogit.model.solution import Solution
from mislogit.model.solver import MAX_ITER, TOL
from mislogit.model.span import find_span, rank_tolerance, user_vectors
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy, read_only
from mislogit.report.summary import Summary, format_columns, format_list
from mislogit.resampling.draws import (
    MAX_RESAMPLES,
    Draw,
    draw_clusters,
    draw_pairs,
    draw_responses,
    make_refitter,
    map_batches,
)
from mislogit.runtime.options import (
    Seed,
    check_between,
    check_choice,
    check_count,
    check_flag,
    make_generator,
)
from mislogit.runtime.threads import count_threads

KINDS = ("pairs", "cluster", "parametric", None)
METHODS = ("mle", "firth", "flic", "flac")
MAX_STORED = 2 * 10**8  # resamples times coefficients


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """The estimates of many resamples.

    Attributes
    ----------
    kind : {"pairs", "cluster", "parametric", "resized"}
    names : tuple of str
        One for each coefficient, intercept first.
    coef : ndarray
        The original fit's. Only a "resized" bootstrap keeps a fit's rescaling, here and in the replicates.
    replicates : ndarray of shape (n_resamples, k)
        NaN where a resample could not estimate a coefficient. The other figures leave those entries out.
        A coefficient that rests on a single cluster is NaN throughout.
    separated : ndarray of bool
        Which resamples were separated. Firth's estimate stands in for their maximum likelihood estimate.
    n_collinear : int
        Resamples with collinear columns, as when a rare level was not drawn.
    n_failed : int
        Resamples whose fit did not converge.
    n_clusters : int or None
        None without clusters.
    """

    kind: str
    names: tuple[str, ...]
    coef: Floats
    replicates: Floats
    separated: Mask
    n_collinear: int
    n_failed: int
    n_clusters: int | None

    @property
    def n_resamples(self) -> int:
        """The number of resamples, failed ones included."""
        return len(self.replicates)

    @property
    def n_separated(self) -> int:
        """The number of separated resamples."""
        return int(self.separated.sum())

    @lazy
    def _estimated(self) -> list[Floats]:
        """Each coefficient's estimates, or NaN if they are too few to have a spread."""
        columns = [column[~np.isnan(column)] for column in self.replicates.T]
        return [column if len(column) > 1 else np.full(2, np.nan) for column in columns]

    @lazy
    def se(self) -> Floats:
        """The standard deviation of each coefficient's replicates."""
        return np.array([column.std(ddof=1) for column in self._estimated])

    @lazy
    def bias(self) -> Floats:
        """The mean of the replicates, less `coef`."""
        return np.array([column.mean() for column in self._estimated]) - self.coef

    @lazy
    def cov(self) -> Floats:
        """The covariance over the resamples that estimated every coefficient."""
        complete, k = self.replicates[~np.isnan(self.replicates).any(axis=1)], len(self.coef)
        return np.cov(complete.T).reshape(k, k) if len(complete) > 1 else np.full((k, k), np.nan)

    def conf_int(self, level: float = 0.95, method: str = "bc") -> Floats:
        """Confidence intervals. With clusters they are widened as a t reference would widen them.

        Parameters
        ----------
        level : float
            The confidence level.
        method : {"bc", "percentile", "basic", "normal"}
            "bc" is the bias-corrected percentile interval. The plain one doubles the estimate's bias.

        Returns
        -------
        ndarray of shape (k, 2)
        """
        tail = (1 - check_between("level", level, 0, 1)) / 2
        method = check_choice("method", method, ("bc", "percentile", "basic", "normal"))
        reach = scipy.special.ndtri(tail)
        if count := self.n_clusters:
            reach = scipy.special.stdtrit(count - 1, tail) * np.sqrt(count / (count - 1))
        ends = np.array([reach, -reach])
        if method == "normal":
            return self.coef[:, None] + self.se[:, None] * ends
        bounds = np.empty((len(self.coef), 2))
        for j, (column, estimate) in enumerate(zip(self._estimated, self.coef, strict=True)):
            shift = 0.0
            if method == "bc":
                # A count's replicates often equal its estimate, up to rounding.
                below = (column < estimate + np.array([[-1e-6], [1e-6]]) * self.se[j]).sum() / 2
                shift = 2 * scipy.special.ndtri((below + 0.5) / (len(column) + 1))
            bounds[j] = np.quantile(column, scipy.special.ndtr(ends + shift), method="weibull")
        return 2 * self.coef[:, None] - bounds[:, ::-1] if method == "basic" else bounds

    def _columns(self, level: float) -> dict[str, Any]:
        lower, upper = self.conf_int(level).T
        figures = {"coef": self.coef, "se": self.se, "bias": self.bias, "lower": lower, "upper": upper}
        return {"term": list(self.names)} | figures

    def summary(self, level: float = 0.95) -> Summary:
        """Standard errors, biases and intervals, with a count of the resamples that were not ordinary."""
        facts = {
            "Resamples": f"{self.n_resamples:,}",
            "Intervals": f"{100 * level:.6g}%, bias-corrected percentile",
        }
        if self.n_clusters:
            facts["Clusters"] = f"{self.n_clusters:,}"
        for label, count, remedy in (
            ("Separated", self.n_separated, "given their penalised estimate"),
            ("Collinear", self.n_collinear, "left out for the coefficients that they cannot estimate"),
            ("Not converged", self.n_failed, "left out"),
        ):
            if count:
                facts[label] = f"{count:,}, {remedy}"
        notes = []
        if unknown := [name for name, se in zip(self.names, self.se, strict=True) if np.isnan(se)]:
            notes.append(f"These rest on too few rows or clusters to be resampled: {format_list(unknown)}.")
        if (np.abs(self.bias) > self.se).any():
            notes.append(
                "A bias exceeds its standard error, as it does with many predictors, so the intervals are "
                "not reliable. Use those of the default fit."
            )
        if self.n_separated > 0.05 * self.n_resamples:
            notes.append(
                "With so many separated resamples, the intervals of the terms involved can be too short. "
                'Compare the profile intervals of fit(..., method="firth").'
            )
        table = format_columns(self._columns(level), level)
        return Summary(f"{self.kind.capitalize()} bootstrap", facts, table, notes)

    def to_frame(self, level: float = 0.95, backend: str = "pandas") -> Any:
        """The table of `summary` as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame(self._columns(level), backend)

    def __repr__(self) -> str:
        return str(self.summary())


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
    if solution.method not in METHODS:
        raise InputError(
            f'The bootstrap is not available for method="{solution.method}", which gave this fit. '
            "Use fit.conf_int()."
        )
    model, estimate = solution.data(), solution.estimate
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
            lambda rng, count: _run_batch(solution, model, draw, rng, count),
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


def _run_batch(
    solution: Solution, model: Model, draw: Draw, rng: "np.random.Generator", count: int
) -> tuple[Floats, np.ndarray]:
    responses, weights = draw(rng, count)
    thetas, outcomes = make_refitter(model, solution.sandwich_estimate).run(responses, weights)
    replicates = np.ascontiguousarray(model.scaling.to_user(np.ascontiguousarray(thetas.T)).T)
    settled = (outcomes == FINITE) | (outcomes == SEPARATED)
    for i in range(count) if solution.firth else np.flatnonzero(~settled):
        problem = replace(
            model.problem,
            y=model.problem.y if responses is None else responses[i],
            weight=model.problem.weight if weights is None else weights[i],
        )
        resample = replace(model, problem=problem, threads=1)
        try:
            if settled[i]:
                replicates[i] = _reported(solution, resample, thetas[i])
            else:
                replicates[i], outcomes[i] = _fit_with_care(solution, resample)
        except (ConvergenceError, InputError):
            replicates[i], outcomes[i] = np.nan, FAILED
    return replicates, outcomes


def _reported(solution: Solution, resample: Model, theta: Floats) -> Floats:
    """The user's coefficients at a resample's maximum, after FLIC's or FLAC's correction if there is one."""
    if solution.firth:
        likelihood = resample.likelihood()
        factor = cholesky_factor(likelihood.information(theta, expected=True))[0]
        if not 0 < likelihood.events < likelihood.total:
            raise ConvergenceError("With one class there is no finite intercept.")
        firth = replace(solution.firth, scaling=resample.scaling, theta=theta, factor=factor)
        theta = recalibrate(resample, firth, solution.method)[0].theta
    return resample.scaling.to_user(theta)


def _fit_with_care(solution: Solution, resample: Model) -> tuple[Floats, int]:
    """The estimate and the outcome of a resample that may be collinear or ill-conditioned."""
    coef, plain = np.full(resample.scaling.width, np.nan), resample.without_basis()
    span = find_span(plain, (plain.weights > 0).astype(float), rank_tolerance(plain))
    if not len(span.kept) or not plain.weights.any():
        return coef, FAILED
    sound = plain.rescaled(span.scaling(plain.scaling))
    run, separation = estimate_model(replace(sound, firth=False), True, False, TOL, MAX_ITER)
    if sound.firth and not run.model.firth:
        run, _ = estimate_model(sound, True, False, TOL, MAX_ITER)
    coef[span.kept] = _reported(solution, run.model, run.newton.theta)
    if span.null.size:
        coef[user_vectors(plain.scaling, span.null).any(axis=1)] = np.nan
    return coef, FINITE if separation is None or separation.kind == "none" else SEPARATED
