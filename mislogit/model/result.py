"""`Fit`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from mislogit._core.links import probability
from mislogit._types import Floats, Indices
from mislogit.data.libraries import is_dask
from mislogit.errors import InputError
from mislogit.model import table
from mislogit.model.estimate import null_loglik
from mislogit.model.inference import criteria, hypotheses
from mislogit.model.inference.constraints import wald_test
from mislogit.model.inference.prediction import predict_interval, predict_linear
from mislogit.model.inference.profile import coefficient_contrasts, lr_statistics, profile_intervals
from mislogit.model.inference.wald import wald_intervals, wald_pvalues
from mislogit.model.separation.verdict import Separation, no_separation, separation_of
from mislogit.model.solution import Solution
from mislogit.report.frame import make_frame
from mislogit.report.lazy import lazy
from mislogit.report.summary import Summary, format_list, format_number
from mislogit.runtime.options import check_between, check_choice


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A fitted model, as `fit` returns it. Vectors have the intercept first.

    It refers to the caller's arrays without copying them. What needs them again, such as a Firth fit's
    p-values, raises if they have changed.

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)
    >>> result.odds_ratios()[1].round(2)
    array([3.42, 2.21, 5.31])
    >>> result.predict([1.5]).round(3)
    array([0.261])
    """

    _solution: Solution

    @lazy
    def coef(self) -> Floats:
        """The estimates. With many predictors, the default is the MLE over `inflation`."""
        estimate = self._solution.shown().estimate
        return estimate.scaling.to_user(estimate.theta)

    @lazy
    def names(self) -> tuple[str, ...]:
        """One for each coefficient."""
        return self._solution.names

    @lazy
    def se(self) -> Floats:
        """The standard errors."""
        return self._solution.shown().require_covariance().errors()

    @lazy
    def cov(self) -> Floats:
        """The covariance of the estimates."""
        solution = self._solution.shown()
        return solution.require_covariance().of(coefficient_contrasts(solution.estimate.scaling))

    @lazy
    def df(self) -> Floats | None:
        """The degrees of freedom of each coefficient's t reference, or None if it has none."""
        return self._solution.require_covariance().df

    @property
    def inflation(self) -> float:
        """What the slopes of `method` were divided by to give `coef`: 1 unless the fit was rescaled."""
        solution = self._solution
        return solution.rescaling.constants.alpha if solution.rescaling and solution.rescaled else 1.0

    def _unbiased(self) -> "Fit":
        """This fit, unless it shows mDYPL's shrunken coefficients, which the intervals do not centre on."""
        solution = self._solution
        return self if solution.rescaling is None or solution.rescaled else Fit(solution.unbiased())

    @lazy
    def pvalues(self) -> Floats:
        """Two-sided, for each coefficient being zero. A Firth fit's cost one more fit each."""
        solution = self._solution
        if not solution.uses_profile:
            fit = self._unbiased()
            pvalues = wald_pvalues(fit.coef / fit.se, solution.require_covariance().df)
            if rows := solution.profiled:
                pvalues[rows] = scipy.special.chdtrc(
                    1, lr_statistics(*solution.maximum(), [[j] for j in rows])
                )
            return pvalues
        statistics = lr_statistics(*solution.maximum(), [[j] for j in range(len(self.coef))])
        return scipy.special.chdtrc(1, statistics)

    @property
    def method(self) -> str:
        """The one that was used: "mle", "firth", "flic", "flac" or "mdypl"."""
        return self._solution.method

    @property
    def link(self) -> str:
        """The link's name."""
        return self._solution.link

    @lazy
    def separation(self) -> Separation:
        """Whether the data are separated, as from `detect_separation`."""
        solution = self._solution
        if solution.separation is not None:
            return solution.separation
        return no_separation(self.names) if solution.method == "mle" else separation_of(solution.data())

    @property
    def loglik(self) -> float:
        """The log-likelihood of the data written out one person a row."""
        return self._solution.estimate.loglik

    @property
    def penalized_loglik(self) -> float | None:
        """`loglik` plus half the log-determinant of the Fisher information; None unless it is Firth's."""
        estimate = self._solution.estimate
        return estimate.value - estimate.scaling.log_determinant() if self.method == "firth" else None

    @property
    def deviance(self) -> float:
        """-2 `loglik`."""
        return -2 * self.loglik

    @lazy
    def null_deviance(self) -> float:
        """The deviance of maximum likelihood with only the intercept and the offset, where there are any."""
        return -2 * null_loglik(self._solution.data())

    @property
    def aic(self) -> float:
        """Akaike's criterion, which assumes the model and independent rows. Smaller is better."""
        return criteria.aic(self._solution)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with `n_obs` as the sample size."""
        return criteria.bic(self._solution)

    @lazy
    def tic(self) -> float:
        """Takeuchi's criterion: AIC made valid for a wrong model, clusters and sampling weights."""
        return criteria.tic(self._solution)

    @property
    def n_clusters(self) -> int | None:
        """The number of clusters with any weight, or None without `cluster`."""
        return self._solution.n_clusters

    @property
    def n_obs(self) -> int | float:
        """The number of people: rows times frequency weights times trials."""
        total = self._solution.estimate.total
        return round(total) if abs(total - round(total)) < 1e-9 * total else total

    @property
    def n_iter(self) -> int:
        """The solver's steps on all the rows."""
        return self._solution.estimate.n_iter

    @property
    def dropped_rows(self) -> Indices:
        """The positions of the rows that `missing="drop"` left out."""
        rows = self._solution.dropped_rows
        return np.zeros(0, dtype=np.intp) if rows is None else rows.copy()

    @property
    def dropped_columns(self) -> tuple[str, ...]:
        """The names of the columns that `collinear="drop"` left out."""
        return table.dropped_columns(self._solution)

    @lazy
    def _profile_intervals(self) -> dict[float, Floats]:
        return {}

    @lazy
    def _few_profile_intervals(self) -> dict[float, Floats]:
        return {}

    def conf_int(self, level: float = 0.95, method: str | None = None) -> Floats:
        """Confidence intervals for the coefficients.

        Parameters
        ----------
        level : float
            The confidence level.
        method : {"wald", "profile"}, optional
            By default, the one that agrees with `pvalues`. Profile intervals assume the model.

        Returns
        -------
        ndarray of shape (k, 2)
        """
        solution, level = self._solution, check_between("level", level, 0, 1)
        method = check_choice("method", method, ("wald", "profile", None))
        if method == "wald" or (method is None and not solution.uses_profile):
            fit = self._unbiased()
            bounds = wald_intervals(fit.coef, fit.se, self.df, level)
            if method is None and (rows := solution.profiled):
                if level not in self._few_profile_intervals:
                    self._few_profile_intervals[level] = profile_intervals(*solution.maximum(), level, rows)
                bounds[rows] = self._few_profile_intervals[level]
            return bounds
        solution.require_likelihood("A profile interval")
        if level not in self._profile_intervals:
            self._profile_intervals[level] = hypotheses.profile_bounds(solution, level)
        return self._profile_intervals[level].copy()

    def odds_ratios(self, level: float = 0.95) -> Floats:
        """exp of each coefficient and of its default interval. The intercept's row is the baseline odds.

        Returns
        -------
        ndarray of shape (k, 3)
            The ratio, the lower bound and the upper bound.
        """
        if self.link != "logit":
            raise InputError(f"The coefficients of a {self.link} model are not log odds ratios.")
        return _exp(np.column_stack([self._unbiased().coef, self.conf_int(level)]))

    def lr_test(self, terms: Any = None, correction: str = "auto") -> hypotheses.LRTest:
        """Likelihood-ratio tests, which assume the model. A Firth fit's are penalised.

        Parameters
        ----------
        terms : str or list of str, optional
            Terms or coefficients to test jointly. By default, each slope is tested alone.
        correction : {"auto", "none", "bartlett", "highdim"}
            What `statistic` is divided by before it is referred to chi-squared. "highdim" is the scale
            for a large p / n at the estimated signal. "auto" uses it for mDYPL, and for maximum likelihood
            with 20 or more slopes and p / n of 0.05 or more. Bartlett's is too small there.

        Returns
        -------
        LRTest

        Examples
        --------
        >>> import mislogit as ml
        >>> result = ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)
        >>> bool(result.lr_test("x0").pvalue < 0.001)
        True
        """
        return hypotheses.lr_test(self._solution, terms, correction)

    def wald_test(self, terms: Any = None, value: Any = 0.0) -> hypotheses.WaldTest:
        """Test some coefficients, or linear combinations of them, jointly and with the fit's covariance.

        For one coefficient it agrees with `pvalues`. So a Firth, FLIC or FLAC fit without a sandwich
        gets the penalised likelihood-ratio test, because Wald's has no power under separation.

        Parameters
        ----------
        terms : str, list of str, matrix or dict, optional
            Names of terms or coefficients; by default, all slopes. Or a matrix with a row for each
            constraint and a column for each coefficient, or one constraint as ``{name: multiplier}``.
        value : number or array-like
            What the null hypothesis says that they equal.

        Returns
        -------
        WaldTest

        Examples
        --------
        >>> import mislogit as ml
        >>> result = ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)
        >>> round(result.wald_test("x0", value=1).pvalue, 2)
        0.29
        """
        return wald_test(self._solution.unbiased(), terms, value)

    def predict(self, X: Any, offset: Any = None, *, threads: int | None = None) -> Floats:
        """The probability of the event in new rows.

        Parameters
        ----------
        X : array-like, sparse matrix or frame
            A frame's columns are matched by name. Dask input gives a lazy result.
        offset : array-like, number or str, optional
            Required if the fit had one.
        threads : int, optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n,)
        """
        if is_dask(X):
            from mislogit.model.inference.dask_prediction import predict_lazily

            return predict_lazily(self._solution, X, offset)
        return probability(self.link, predict_linear(self._solution.shown(), X, offset, threads)[1])

    def predict_interval(
        self, X: Any, offset: Any = None, *, level: float = 0.95, threads: int | None = None
    ) -> Floats:
        """Confidence intervals for the probabilities that `predict` gives, from the fit's covariance.

        Parameters
        ----------
        X, offset, threads
            As in `predict`.
        level : float
            The confidence level.

        Returns
        -------
        ndarray of shape (n, 2)

        Examples
        --------
        >>> import mislogit as ml
        >>> ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40).predict_interval([1.5]).round(2)
        array([[0.18, 0.36]])
        """
        level = check_between("level", level, 0, 1)
        return predict_interval(self._solution.unbiased(), X, offset, level, threads)

    def _columns(self, level: float) -> dict[str, Floats]:
        columns, fit = {"coef": self.coef}, self._unbiased()
        if self._solution.covariance is not None:
            columns["se"] = self.se
            if fit is not self:
                columns["rescaled"] = fit.coef
            if self.df is not None:
                columns["df"] = self.df
            columns["pvalue"] = self.pvalues
            columns["lower"], columns["upper"] = self.conf_int(level).T
        if self.link == "logit":
            columns["odds_ratio"] = _exp(fit.coef)
        return columns

    def summary(self, level: float = 0.95) -> Summary:
        """The coefficient table, under a statement of how it was made: text, or HTML in a notebook."""
        level = check_between("level", level, 0, 1)
        return table.summarise(self._solution, self._columns(level), level)

    def to_frame(self, level: float = 0.95, backend: str = "pandas") -> Any:
        """The coefficient table as a "pandas", "polars" or "pyarrow" frame.

        "lower" and "upper" bound the coefficient. "or_lower" and "or_upper" bound the odds ratio.
        """
        columns = self._columns(level)
        if "odds_ratio" in columns and "lower" in columns:
            columns |= {f"or_{end}": _exp(columns[end]) for end in ("lower", "upper")}
        return make_frame({"term": list(self.names)} | columns, backend)

    def without_data(self) -> "Fit":
        """A light copy that can still predict and print. What that needs of the data is computed now."""
        if self._solution.model is None:
            return self
        self._columns(0.95)
        separation = self.separation.without_data()
        kept = self._solution.separation and separation
        light = Fit(replace(self._solution, model=None, separation=kept, recalibration=None))
        vars(light).update(vars(self) | vars(light), separation=separation, null_deviance=self.null_deviance)
        vars(light)["tic"] = self.tic
        return light

    def __repr__(self) -> str:
        coefficients = (
            f"{name}={format_number(value)}" for name, value in zip(self.names, self.coef, strict=True)
        )
        method = f"{self.method} / {self.inflation:.4g}" if self._solution.rescaled else self.method
        return f"Fit({method}, {self.link}, n_obs={self.n_obs:,}; {format_list(coefficients, 6)})"


def solution_of(fit: Fit) -> Solution:
    """For the public functions that take a fit."""
    if not isinstance(fit, Fit):
        hint = " Pass its fit_ attribute." * isinstance(getattr(fit, "fit_", None), Fit)
        raise InputError(f"Expected the result of mislogit.fit; got {type(fit).__name__}.{hint}")
    return fit._solution


def _exp(values: Floats) -> Floats:
    # An intercept at year 0, or a slope for each tiny unit, may overflow.
    with np.errstate(over="ignore"):
        return np.exp(values)
