"""`deepest_logistic` as a classifier."""

from functools import partial
from typing import Any, Self

from mislogit._types import Floats, Matrix
from mislogit.depth.effort import DEFAULT_BUDGET
from mislogit.depth.logistic import deepest_logistic
from mislogit.errors import CollinearityError
from mislogit.model.fitting import fit
from mislogit.model.result import solution_of
from mislogit.sklearn.base import Classifier, read_labels, read_seed


class DeepestClassifier(Classifier):
    """`mislogit.deepest_logistic` as a classifier. It takes no weights, and drops collinear columns.

    Parameters
    ----------
    ties, refit, exact, budget, threads
        As in `mislogit.deepest_logistic`.
    threshold : float, optional
        The probability on the boundary that is searched for; by default, the share of events. `predict`
        always cuts at one half, so 0.5 makes it that boundary.
    random_state : int or RandomState, optional
        For the local search.

    Attributes
    ----------
    fit_ : DeepestLogistic
    coef_, intercept_, classes_
        As in `LogisticRegression`.

    Examples
    --------
    >>> X, y = [[x] for x in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 90)], [0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 0]
    >>> DeepestClassifier(refit=True).fit(X, y).predict([[2], [9]])
    array([0, 1])
    """

    def __init__(
        self,
        *,
        ties: str = "median",
        refit: bool = False,
        threshold: float | None = None,
        exact: bool | None = None,
        budget: float = DEFAULT_BUDGET,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.ties = ties
        self.refit = refit
        self.threshold = threshold
        self.exact = exact
        self.budget = budget
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y
            Numeric predictors, and labels of two classes.
        """
        X = self._matrix(X, reset=True)
        y, classes, event = read_labels(y)
        run = partial(
            deepest_logistic, y=y, ties=self.ties, refit=self.refit, threshold=self.threshold, event=event,
            exact=self.exact, budget=self.budget, seed=read_seed(self.random_state), threads=self.threads,
            progress=False,
        )  # fmt: skip
        try:
            self.fit_, self._columns = run(self._named(X)), None
        except CollinearityError:
            pilot = fit(X, y, method="firth", cov=None, event=event, collinear="drop", threads=self.threads)
            self._columns = solution_of(pilot).estimate.scaling.columns
            self.fit_ = run(self._named(X, self._columns))
        self.classes_ = classes
        self._set_coef(self.fit_.coef, intercept=True)
        return self

    def _log_odds(self, X: Matrix) -> Floats:
        return self.fit_._linear_predictor(X)
