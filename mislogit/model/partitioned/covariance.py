"""Covariances from the workers' sums. For clusters, one shuffle first puts each cluster in one partition."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mislogit._core.linalg import cholesky_factor
from mislogit._types import Floats
from mislogit.data import Problem
from mislogit.data.matrix import read_matrix
from mislogit.data.numbers import as_dense
from mislogit.data.partitions import Partitions, partitions_of
from mislogit.errors import InputError
from mislogit.model.estimate import Estimate
from mislogit.model.model import Model, blas_limit, make_design
from mislogit.model.partitioned import tasks
from mislogit.model.partitioned.remote import RemoteModel
from mislogit.model.sandwich import clustered, degrees
from mislogit.model.sandwich.covariance import Covariance, assemble_sandwich, model_covariance

PER_ROW = ("y", "weight", "counts", "sampling", "offset")


def _fisher_factor(model: RemoteModel, theta: Floats) -> Floats:
    return cholesky_factor(model.sum(tasks.likelihood_sums, theta, False)[2])[0]


def remote_covariance(model: RemoteModel, estimate: Estimate, kind: str) -> tuple[Covariance, int | None]:
    """The covariance, and the number of clusters."""
    if model.survey.clustered:
        return _cluster_covariance(model, estimate, kind)
    if kind == "model":
        return model_covariance(model, model.objective(), estimate), None
    return assemble_sandwich(model, estimate, kind, partial(_sum_meat, model)), None


def _sum_meat(model: RemoteModel, theta: Floats, root: Floats, power: int, mixing: Floats | None) -> Any:
    meat, moments = model.sum(tasks.sandwich_sums, theta, root, power, mixing)
    if mixing is None:
        return meat, None
    second, fourth = moments
    return meat, 2 * second * np.divide(second, fourth, out=np.full(len(root), np.inf), where=fourth > 0)


def _as_table(model: Model) -> Any:
    import pandas

    problem = model.problem
    table = pandas.DataFrame(as_dense(problem.X), dtype=float)
    per_row = {name: values for name in PER_ROW if (values := getattr(problem, name)) is not None}
    return table.rename(columns=str).assign(**per_row, cluster=problem.labels["cluster"])


def _table_or_empty(job: tasks.Job, empty: Any, index: int, *blocks: Any) -> Any:
    table = job(index, *blocks)
    return empty if table is None else table


def _by_cluster(model: RemoteModel) -> Partitions:
    import dask.dataframe

    roles, nothing = {*model.reader.roles, *model.reader.named}, np.zeros(0)
    counted, sampled = bool(roles & {"freq_weights", "trials"}), "sampling_weights" in roles
    present = {
        "weight": counted or sampled,
        "counts": counted,
        "sampling": sampled,
        "offset": "offset" in roles,
    }
    problem = replace(model.problem, **{name: nothing for name, there in present.items() if there})  # type: ignore[arg-type]
    empty = _as_table(Model(problem, model.design))
    graph, keys = model.parts.tasks(partial(_table_or_empty, model.job(_as_table), empty), "table")
    table = dask.dataframe.from_graph(graph, empty, (None,) * (len(keys) + 1), keys, "table")
    return partitions_of([table.shuffle("cluster", ignore_index=True)])


def _cluster_sums(
    shell: Problem,
    link: str,
    firth: bool,
    estimate: Estimate,
    factor: Floats,
    kind: str,
    index: int,
    table: Any,
) -> Any:
    if not len(table):
        return None
    per_row: Any = {name: np.array(table[name]) for name in PER_ROW if name in table}
    codes = np.unique(table["cluster"], return_inverse=True)[1]
    X = read_matrix(table.iloc[:, : shell.X.shape[1]].to_numpy())
    problem = replace(shell, X=X, labels={"cluster": codes}, **per_row)
    model = Model(problem, make_design(X, scaling=estimate.scaling), link, firth=firth)
    with blas_limit(estimate.scaling.width):
        rows = clustered.ClusterScores(model, estimate, factor)
        variability = rows.variability(part=True) if kind == "robust" else None
        sums = clustered.cluster_sums(rows, estimate, kind, variability)
    count = np.count_nonzero(np.bincount(codes, model.weights))
    if variability is None or variability.heavy is None or sums.tally is None:
        return count, sums.meat, sums.alone
    return (
        count,
        sums.meat,
        sums.alone,
        sums.variance,
        sums.tally.sums,
        variability.spread,
        variability.heavy.sized_spread,
    )


def _cluster_covariance(model: RemoteModel, estimate: Estimate, kind: str) -> tuple[Covariance, int]:
    factor = _fisher_factor(model, estimate.theta)
    job = partial(_cluster_sums, model.problem, model.link, model.firth, estimate, factor, kind)
    count, meat, alone, *robust = _by_cluster(model).sum(job, "clusters")
    if count < 2:
        raise InputError("There is only one cluster. Check the labels, or leave out cluster=.")
    sums, variability = clustered.ClusterSums(meat, alone), None
    if robust:
        sums.variance, tally, spread, sized = robust
        if "sampling_weights" not in {*model.reader.roles, *model.reader.named}:
            spread = factor.T @ factor
        nothing: Any = np.zeros(0)
        heavy = degrees.HeavyClusters(nothing, nothing, factor, nothing, nothing, sized)
        variability = degrees.Variability(model, spread, nothing, heavy)
        sums.tally = degrees.HeavyVariance(variability, clustered.unit_effects(estimate))
        sums.tally.sums = tally
    return clustered.covariance_from(sums, estimate, kind, factor, count, variability), int(count)
