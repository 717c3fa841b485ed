"""`project`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from mislogit._types import Indices
from mislogit.errors import InputError
from mislogit.projection.answer import Answer
from mislogit.projection.atoms import project_discrete, project_sampled
from mislogit.projection.elliptical import project_elliptical
from mislogit.projection.laws import Discrete, Elliptical, GaussianMixture, Law
from mislogit.projection.mixture import project_mixture
from mislogit.projection.result import Projection
from mislogit.projection.truth import Truth, as_truth
from mislogit.report.summary import format_list
from mislogit.runtime.options import Seed
from mislogit.runtime.threads import count_threads


def project(
    response: Any,
    beta: Any,
    predictors: Any,
    keep: Any = None,
    breaks: Any = (),
    *,
    draws: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> Projection:
    """Find what a logistic fit converges to under a given truth: its Kullback-Leibler projection.

    Parameters
    ----------
    response : callable
        The true probability of an event as a vectorised function of the index ``beta[0] + x @ beta[1:]``,
        such as one from `mislogit.responses`. With ``beta=None``, a function of a matrix of whole rows.
    beta : array-like or None
        The true coefficients, intercept first. A Series that names the predictors is matched by name.
    predictors : Gaussian, StudentT, GaussianMixture, Discrete or Sampled
        Their law. A design matrix or a frame stands for `Discrete` on its rows.
    keep : list of int or str, optional
        The columns that are fitted, numbered from 0 or named. All by default.
    breaks : list of float, optional
        Indices at which the response has a kink or a jump. Others are found by refinement, more slowly.
    draws : int, optional
        The number of quasi-Monte Carlo points, where those are needed. 262,144 by default, or fewer past
        128 predictors.
    seed : int or Generator
        For those points. It is fixed by default, so that a call repeats.
    threads : int, optional
        As in `fit`.

    Returns
    -------
    Projection

    Raises
    ------
    InputError
        The response is not a probability, or there is no unique and finite projection.

    Examples
    --------
    >>> import numpy as np, mislogit as ml
    >>> result = ml.project(ml.responses.probit, [0, 0.5, 0.7, 0], ml.Gaussian(np.eye(3)))
    >>> round(result.eta, 4), result.active, result.error < 1e-10
    (1.6836, (0, 1), True)
    """
    law = as_law(predictors)
    truth = as_truth(response, beta, law.names, breaks)
    columns = None if keep is None else _as_columns(keep, law.names)
    answer = _integrate(truth, law, columns, draws, seed, threads)
    return Projection(answer, truth.response.name, truth.beta, law.names, columns)


def _integrate(
    truth: Truth, law: Law, keep: Indices | None, draws: int | None, seed: Seed, threads: int | None
) -> Answer:
    if truth.beta is not None and isinstance(law, Elliptical):
        return project_elliptical(truth, truth.beta, law, keep)
    columns = np.arange(len(law.names)) if keep is None else keep
    if truth.beta is not None and isinstance(law, GaussianMixture):
        return project_mixture(truth, truth.beta, law, columns)
    if isinstance(law, Discrete):
        return project_discrete(truth, law, columns, count_threads(threads))
    if len(law.names) == 1 and isinstance(law, (Elliptical, GaussianMixture)):
        # A row with one entry is its own index.
        single = replace(truth.response, function=lambda x: truth(x[:, None]))
        answer = _integrate(
            Truth(single, np.array([0.0, 1.0]), truth.breaks), law, keep, draws, seed, threads
        )
        return replace(answer, eta=np.nan, true_active=truth.columns_used(law.sample(2048, seed=0)))
    return project_sampled(truth, law, columns, draws, seed, count_threads(threads))


def as_law(predictors: Any) -> Law:
    if isinstance(predictors, Law):
        return predictors
    if (
        callable(predictors)
        or hasattr(predictors, "rvs")
        or isinstance(predictors, str)
        or predictors is None
    ):
        raise InputError(
            "predictors must be a design matrix or a law: Gaussian(cov), StudentT(scale, df), "
            f"GaussianMixture(means, covs), Discrete(points) or Sampled(transform); got {predictors!r}."
        )
    return Discrete(predictors)


def _as_columns(keep: Any, names: tuple[str, ...]) -> Indices:
    columns = []
    for item in keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]:
        is_number = isinstance(item, (int, np.integer)) and not isinstance(item, bool)
        if is_number and 0 <= item < len(names):
            columns.append(item)
        elif isinstance(item, str) and item in names:
            columns.append(names.index(item))
        else:
            raise InputError(
                f"keep must list columns by number, from 0 to {len(names) - 1:,}, or by name "
                f"({format_list(names, 5)}); got {item!r}."
            )
    if len(set(columns)) < len(columns):
        raise InputError("keep lists a column twice, which leaves no unique projection.")
    return np.array(columns, dtype=np.intp)
