"""`fit` for Dask input."""

from typing import Any

from mislogit.errors import InputError
from mislogit.model.estimate import estimate_model
from mislogit.model.inflation import is_many
from mislogit.model.model import blas_limit
from mislogit.model.partitioned.coding import read_input
from mislogit.model.partitioned.covariance import remote_covariance
from mislogit.model.partitioned.remote import remote_model
from mislogit.model.partitioned.result import RemoteFit, RemoteSolution
from mislogit.model.partitioned.separation import examine
from mislogit.model.partitioned.solver import ON_WORKERS, read_estimate, remote
from mislogit.model.partitioned.survey import survey
from mislogit.model.sandwich.covariance import needs_sandwich, refuse_separated_sandwich
from mislogit.model.solver import Settings
from mislogit.runtime.options import check_choice, check_flag


def fit_partitioned(
    X: Any,
    y: Any,
    method: str,
    link: str,
    cov: str | None,
    settings: Settings,
    rescale: bool | None,
    *,
    intercept: bool,
    event: Any,
    missing: str,
    **per_row: Any,
) -> RemoteFit:
    if method not in ("auto", "mle", "firth"):
        raise InputError(f'method="{method}" is not available with Dask input. Use "auto", "mle" or "firth".')
    dropping = check_choice("missing", missing, ("raise", "drop")) == "drop"
    parts, reader = read_input(X, y, check_flag("intercept", intercept), event, dropping, **per_row)
    found = survey(parts, reader, link)
    by_default = (rescale, method, cov) == (None, "auto", "robust")
    if rescale or (by_default and is_many(found.scaling.slopes, found.total)):
        raise InputError(
            "The rescaling for many predictors is not available with Dask input. Pass rescale=False for "
            "plain maximum likelihood, or call .compute() on the data."
        )
    model = remote_model(parts, reader, found, link, method == "firth")
    sampled, covariance, n_clusters = per_row["sampling_weights"] is not None, None, None
    with blas_limit(model.design.k):
        run, separation = estimate_model(model, settings, searches=ON_WORKERS)
        model, estimate, pseudo = remote(run.model), read_estimate(run), sampled or found.clustered
        sandwich = needs_sandwich(cov, model.firth, pseudo)
        if sandwich and model.firth:
            separation = separation or examine(model, estimate.theta)
            refuse_separated_sandwich(separation, pseudo)
        if cov is not None:
            covariance, n_clusters = remote_covariance(model, estimate, cov if sandwich else "model")
        elif found.clustered:
            n_clusters = remote_covariance(model, estimate, "hc0")[1]
    solution = RemoteSolution(
        None,
        estimate,
        covariance,
        "firth" if model.firth else "mle",
        link,
        separation,
        reader.encoding,
        reader.event,
        sum(found.sizes) - len(found.dropped),
        found.dropped if len(found.dropped) else None,
        per_row["offset"] is not None,
        sampled,
        n_clusters,
        remote=model,
    )
    return RemoteFit(solution)
