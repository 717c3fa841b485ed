"""Everything that one call of `fit` found. Inference works from this, and `Fit` is its public face."""

from dataclasses import dataclass, replace

from mislogit._types import Indices
from mislogit.data import Encoding
from mislogit.errors import InputError
from mislogit.model.estimate import Estimate, require_same_data
from mislogit.model.inflation import Rescaling
from mislogit.model.mdypl import shrunken
from mislogit.model.model import Model, coefficient_names
from mislogit.model.recalibration import Recalibration
from mislogit.model.sandwich.covariance import Covariance
from mislogit.model.separation.verdict import Separation

PENALISED = ("firth", "flic", "flac")


@dataclass(slots=True)
class Solution:
    model: Model | None  # None in a copy without data
    estimate: Estimate
    covariance: Covariance | None
    method: str
    link: str
    separation: Separation | None  # None if the MLE was certified at once, or Firth was asked for
    encoding: Encoding
    event: str
    n_rows: int
    dropped_rows: Indices | None
    has_offset: bool
    sampled: bool  # with sampling weights
    n_clusters: int | None = None  # of those with any weight
    recalibration: Recalibration | None = None  # of FLIC and FLAC
    firth: Estimate | None = None  # the estimate that they started from
    rescaling: Rescaling | None = None  # `estimate` and `covariance` are always from before it
    rescaled: bool = False  # whether the coefficients are shown after it; tests and intervals always are
    profiled: list[int] | None = None  # where a default of all profiles is too slow, those that keep theirs

    @property
    def names(self) -> tuple[str, ...]:
        return coefficient_names(self.encoding, self.estimate.scaling)

    @property
    def terms(self) -> dict[str, tuple[int, ...]]:
        """The positions in `names` of each term's coefficients, without the intercept."""
        scaling = self.estimate.scaling
        columns = range(scaling.slopes) if scaling.columns is None else scaling.columns.tolist()
        position = {column: j + scaling.intercept for j, column in enumerate(columns)}
        terms = {
            term: tuple(position[column] for column in members if column in position)
            for term, members in self.encoding.terms.items()
        }
        return {term: members for term, members in terms.items() if members}

    @property
    def uses_profile(self) -> bool:
        """Whether the default p-values and intervals come from the penalised likelihood."""
        covariance = self.covariance
        return (
            self.method in PENALISED
            and self.profiled is None
            and covariance is not None
            and covariance.meat is None
        )

    def unbiased(self) -> "Solution":
        """With the rescaling carried out, for Wald inference on the true coefficients."""
        if (rescaling := self.rescaling) is None:
            return self
        return replace(
            self,
            estimate=replace(self.estimate, theta=rescaling.apply(self.estimate.theta)),
            covariance=self.covariance and self.covariance.divided(rescaling.constants.alpha),
            firth=self.estimate,
            rescaling=None,
            rescaled=False,
        )

    def shown(self) -> "Solution":
        """What the user's `coef`, `se` and predictions come from."""
        return self.unbiased() if self.rescaled else self

    @property
    def sandwich_estimate(self) -> Estimate:
        """Where the scores add up to zero. FLIC and FLAC differ from Firth only in the second order."""
        return self.firth or self.estimate

    def data(self) -> Model:
        """The model, once its data are seen to be the ones that were fitted."""
        if self.model is None:
            raise InputError("This needs the data, and the fit is a copy made by without_data().")
        require_same_data(self.model, self.estimate)
        return self.model

    def maximum(self) -> tuple[Model, Estimate]:
        """The objective to profile, and its maximum. FLAC's has a last coefficient that is not reported."""
        if self.method == "mdypl":
            return shrunken(self.data()), self.estimate
        if self.recalibration is None:
            return self.data(), self.estimate
        return self.recalibration.model(self.data()), self.recalibration.maximum

    def require_covariance(self) -> Covariance:
        if self.covariance is None:
            raise InputError("This fit was made with cov=None, so it has coefficients only.")
        return self.covariance

    def require_likelihood(self, what: str) -> None:
        """Refuse what treats the objective as a true log-likelihood, where it is not one."""
        if self.sampled or self.n_clusters is not None:
            cause = "sampling weights" if self.sampled else "clusters"
            raise InputError(
                f"{what} is not valid with {cause}, which give only a pseudo-likelihood. "
                "Use wald_test and the default intervals, which come from the sandwich."
            )


def make_solution(
    model: Model,
    estimate: Estimate,
    covariance: Covariance | None,
    method: str,
    separation: Separation | None,
) -> Solution:
    problem = model.problem
    return Solution(
        model,
        estimate,
        covariance,
        method,
        model.link,
        separation,
        problem.encoding,
        problem.event,
        model.design.n,
        problem.dropped_rows,
        problem.offset is not None,
        problem.sampling is not None,
    )
