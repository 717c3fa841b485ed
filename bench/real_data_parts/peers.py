"""Independent answers. Nothing here calls mislogit."""

import hashlib
import os
import shutil
import subprocess
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import linalg, optimize, sparse, special

EPOCH = pd.Timestamp(0, tz="UTC")
ARBITER_STARTS = 100
EVENTS = ("1", "2", "true", "yes")


@dataclass
class Design:
    Z: np.ndarray  # with its column of ones
    y: np.ndarray
    names: list
    rows: np.ndarray  # positions in the frame
    collinear: list

    @cached_property
    def key(self):
        return hashlib.sha1(self.Z.tobytes() + self.y.tobytes()).hexdigest()

    @cached_property
    def to_user(self):
        """Z @ to_user has orthogonal columns, on which the peers lose no digits."""
        n, k = self.Z.shape
        return linalg.solve_triangular(linalg.qr(self.Z, mode="r")[0][:k], np.eye(k) * n**0.5)


def build_design(frame, response, event=None):
    """By the rules of docs/input.md, in pandas."""
    frame = frame.reset_index(drop=True)
    blank = frame.apply(lambda column: column.astype(str).str.strip() == "")
    frame = frame[~(frame.isna() | blank).any(axis=1)]
    labels = frame[response]
    if event is None:
        spelt = {str(label).strip().lower().removesuffix(".0"): label for label in labels.unique()}
        event = spelt[max(set(EVENTS) & set(spelt))]
    columns = {"Intercept": np.ones(len(frame))}
    for name, values in frame.drop(columns=response).items():
        if values.dtype.kind == "M":
            columns[name] = (values - EPOCH) / pd.Timedelta(days=1)
        elif values.infer_objects().dtype.kind in "biuf":
            columns[name] = values
        else:
            dummies = pd.get_dummies(values.astype("category").cat.remove_unused_categories())
            columns |= {f"{name}[T.{level}]": dummies[level] for level in dummies.columns[1:]}
    Z = np.column_stack([np.asarray(values, dtype=float) for values in columns.values()])
    kept, names = _independent(Z), np.array(list(columns))
    y = (labels == event).to_numpy(float)
    return Design(Z[:, kept], y, names[kept].tolist(), frame.index.to_numpy(), names[~kept].tolist())


def _independent(Z):
    """Gram-Schmidt from left to right."""
    basis, kept = np.empty((min(Z.shape), len(Z))), np.zeros(Z.shape[1], bool)
    for j, column in enumerate(Z.T):
        residual = column - column.mean() * (j > 0)
        least, done = 1e-9 * linalg.norm(residual) + 1e-14 * linalg.norm(column), basis[: kept.sum()]
        for _ in range(2):
            residual = residual - (done @ residual) @ done
        if linalg.norm(residual) > least:
            basis[len(done)], kept[j] = residual / linalg.norm(residual), True
    return kept


def separation(design):
    """The separated rows, by one linear program, and the coefficients that the other rows leave free."""
    Z = design.Z / np.abs(design.Z).max(axis=0)
    (n, k), signed = Z.shape, sparse.csr_array((1 - 2 * design.y)[:, None] * Z)
    result = optimize.linprog(
        np.r_[np.zeros(k), -np.ones(n)],
        A_ub=sparse.hstack([signed, sparse.eye_array(n)]),
        b_ub=np.zeros(n),
        bounds=[(None, None)] * k + [(0, 1)] * n,
        options={"time_limit": 20},
    )
    if not result.success:
        return {}
    rows = result.x[k:] > 0.5
    null = linalg.null_space(linalg.qr(np.r_[Z[~rows], np.zeros((1, k))], mode="r")[0][:k], 1e-12)
    return {"rows": np.flatnonzero(rows), "diverging": np.flatnonzero(linalg.norm(null, axis=1) > 1e-8)}


def statsmodels_fit(design):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = sm.Logit(design.y, design.Z @ design.to_user).fit(disp=0, maxiter=200, tol=1e-10)
        return {"coef": design.to_user @ result.params, "loglik": result.llf, "fitted": result.predict()}


def firth_objective(theta, Z, y):
    """The value, the gradient, and the triangular factor of the information."""
    eta = Z @ theta
    mu = special.expit(eta)
    Q, R = np.linalg.qr(np.sqrt(mu * special.expit(-eta) + 1e-300)[:, None] * Z)
    value = y @ eta - np.logaddexp(0, eta).sum() + np.log(np.abs(R.diagonal()) + 1e-300).sum()
    return value, Z.T @ (y - mu + np.vecdot(Q, Q) * (0.5 - mu)), R


def profile_drop(design, coef, j, value, enough):
    """Twice the fall of Firth's objective from `coef` with coefficient j held, by BFGS from many starts.

    It stops once the fall is no more than `enough`.
    """
    Z, theta = design.Z @ design.to_user, np.linalg.solve(design.to_user, coef)
    top, _, factor = firth_objective(theta, Z, design.y)
    root = linalg.inv(factor)
    normal = design.to_user[j] @ root
    origin = theta + root @ normal * (value - coef[j]) / (normal @ normal)
    free = linalg.null_space(normal[None])

    def drop(point):
        height, gradient, _ = firth_objective(origin + root @ (free @ point), Z, design.y)
        return 2 * (top - height), -2 * gradient @ root @ free

    def score(point):
        """Fisher scoring leads to other maxima than BFGS does from the same start."""
        for _ in range(15):
            height, gradient, factor = firth_objective(origin + root @ (free @ point), Z, design.y)
            half = factor @ root @ free
            step = np.linalg.lstsq(half.T @ half, gradient @ root @ free)[0]
            step *= min(1, (1 + linalg.norm(point)) / max(linalg.norm(step), 1e-300))
            trials = (point + step / 2**halvings for halvings in range(10))
            point = next((trial for trial in trials if drop(trial)[0] < 2 * (top - height)), point)
        return point

    rng, least = np.random.default_rng(0), np.inf
    for start in range(ARBITER_STARTS):
        point = rng.choice([-1, -0.5, 0, 1]) * factor @ theta + rng.choice([1, 4, 12]) * rng.normal(
            size=len(coef)
        )
        point = point @ free * (start > 0)
        least = min(least, optimize.minimize(drop, score(point) if start % 2 else point, jac=True).fun)
        if least <= enough:
            break
    return least


def run_r(jobs, folder):
    """One R process for all (design, job) pairs whose answers are not in the folder yet."""
    with (folder / "jobs.txt").open("w") as listing:
        for design, job in {(d.key, job): (d, job) for d, job in jobs}.values():  # some data sets repeat
            if not (folder / f"{design.key}.{job}").exists():
                Z = design.Z @ design.to_user if job in ("glm", "brglm2") else _standardised(design)[0]
                np.c_[design.y, Z].T.tofile(folder / f"{design.key}.{job}.in")
                print(design.key, job, *Z.shape, file=listing)
    script = Path(__file__).resolve().with_suffix(".R")
    rscripts = filter(shutil.which, os.environ.get("RSCRIPT", "Rscript").split(os.pathsep))
    if all(subprocess.run([rscript, script], cwd=folder).returncode for rscript in rscripts):
        raise SystemExit("No R in $RSCRIPT has sandwich, detectseparation, brglm2 and logistf.")


def read_r(design, job, folder):
    """A job's vectors, in the design's own units; none if R failed or was not asked."""
    path, k = folder / f"{design.key}.{job}", len(design.names)
    values = np.fromfile(path) if path.exists() else []
    if not len(values):
        return {}
    if job == "detectseparation":
        return {"separated": bool(values[0])}
    if job == "logistf":
        coef, pvalues, lower, upper = values.reshape(4, k)
        to_user = _standardised(design)[1]
        ends = np.c_[lower, upper] * np.diag(to_user)[:, None]
        return {"coef": to_user @ coef, "pvalues": pvalues[1:], "ends": ends[1:]}
    T = design.to_user
    variances = np.diag(T @ values[k:].reshape(k, k) @ T.T)
    return {"coef": T @ values[:k], "se": np.sqrt(np.where(variances >= 0, variances, np.nan))}


def _standardised(design):
    """Columns of which each slope keeps its meaning, and the matrix that undoes the change."""
    spread = np.r_[1, design.Z[:, 1:].std(axis=0)]
    to_user = np.diag(1 / spread)
    to_user[0, 1:] = -design.Z[:, 1:].mean(axis=0) / spread[1:]
    return design.Z @ to_user, to_user
