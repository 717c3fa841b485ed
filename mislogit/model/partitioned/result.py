"""The fit of Dask input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mislogit._core.linalg import inverse_factor
from mislogit.errors import InputError
from mislogit.model.estimate import Estimate
from mislogit.model.inference.contrast_degrees import AMPLE_DF
from mislogit.model.inference.hypotheses import WaldTest
from mislogit.model.model import Model
from mislogit.model.partitioned import tasks
from mislogit.model.partitioned.covariance import remote_covariance
from mislogit.model.partitioned.remote import RemoteModel, RowsNeeded, refuse_rows
from mislogit.model.partitioned.separation import examine
from mislogit.model.partitioned.solver import null_loglik
from mislogit.model.result import Fit
from mislogit.model.separation.verdict import Separation, no_separation
from mislogit.model.solution import Solution
from mislogit.report.lazy import lazy


@dataclass(slots=True)
class RemoteSolution(Solution):
    """`model` is None, since the rows are elsewhere."""

    remote: RemoteModel | None = None

    def data(self) -> Model:
        refuse_rows()

    def maximum(self) -> tuple[RemoteModel, Estimate]:
        if self.remote is None:
            raise InputError("This needs the data, and the fit was pickled or copied by without_data().")
        point, loglik, _ = self.estimate.witness
        if abs(self.remote.sum(tasks.likelihood_sums, point, False)[0] - loglik) > 1e-9 * self.estimate.total:
            raise InputError("The data have changed since this model was fitted. Fit again.")
        return self.remote, self.estimate


@dataclass(frozen=True, repr=False, eq=False)
class RemoteFit(Fit):
    """A `Fit` that goes back to the workers for its data. It pickles as `without_data()`."""

    _solution: RemoteSolution

    @lazy
    def separation(self) -> Separation:
        """Whether the data are separated."""
        solution = self._solution
        if solution.separation is not None:
            return solution.separation
        if solution.method == "mle":
            return no_separation(self.names)
        return examine(solution.maximum()[0], solution.estimate.theta)

    @lazy
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset."""
        return -2 * null_loglik(self._solution.maximum()[0])

    @lazy
    def tic(self) -> float:
        """Takeuchi's criterion."""
        model, estimate = self._solution.maximum()
        meat, root = remote_covariance(model, estimate, "hc0")[0].meat, inverse_factor(estimate.factor)
        assert meat is not None
        return -2 * estimate.loglik + 2 * float(np.vdot(meat @ root, root))

    def wald_test(self, terms: Any = None, value: Any = 0.0) -> WaldTest:
        """A joint test's own degrees of freedom need the rows, and matter only if they are few."""
        try:
            return Fit.wald_test(self, terms, value)
        except RowsNeeded:
            covariance = self._solution.require_covariance()
            if covariance.df is None:
                raise
            if np.fmin.reduce(covariance.df) < AMPLE_DF:
                raise RowsNeeded(
                    'With Dask input, a joint wald_test under cov="robust" needs every coefficient to have '
                    f'{AMPLE_DF:,} degrees of freedom. Fit with cov="hc2" for a chi-square reference.'
                ) from None
            return Fit(replace(self._solution, covariance=replace(covariance, df=None))).wald_test(
                terms, value
            )

    def without_data(self) -> "RemoteFit":
        """A light copy that can still predict and print."""
        self._columns(0.95)
        separation = vars(self).get("separation", self._solution.separation)
        separation = separation and separation.without_data()
        light = RemoteFit(replace(self._solution, remote=None, separation=separation))
        vars(light).update(
            {name: v for name, v in vars(self).items() if name not in ("_solution", "separation")}
        )
        return light

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.without_data())
