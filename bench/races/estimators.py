"""The scikit-learn estimator against scikit-learn's own, without its penalty."""

from functools import partial

from harness import Race
from simulate import logistic_data


def ours():
    from mislogit.sklearn import LogisticRegression

    return LogisticRegression()


def theirs(solver):
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=1e12, solver=solver, tol=1e-6)


def fitting(make, data):
    return lambda: make().fit(data["X"], data["y"]).coef_


def predicting(make, data):
    return partial(make().fit(data["X"], data["y"]).predict_proba, data["X"])


RACES = [
    Race(
        f"sklearn.LogisticRegression.{method}, {n:,} x {p}",
        partial(logistic_data, n, p),
        partial(job, ours),
        {f"scikit-learn {solver}": partial(job, partial(theirs, solver)) for solver in solvers},
    )
    for method, job, solvers in (
        ("fit", fitting, ("lbfgs", "newton-cholesky")),
        ("predict_proba", predicting, ("lbfgs",)),
    )
    for n, p in ((200, 5), (100_000, 30))
]
