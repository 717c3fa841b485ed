"""The model that a specification test examines, and the law of a statistic under it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from mislogit._types import Floats
from mislogit.errors import ConvergenceError, InputError, SeparationError
from mislogit.model.estimate import Estimate, estimate_model, read_estimate
from mislogit.model.model import Model, require_room
from mislogit.model.result import Fit, solution_of
from mislogit.model.solution import PENALISED
from mislogit.model.solver import Settings
from mislogit.resampling.draws import draw_responses, map_batches
from mislogit.resampling.refits import make_refitter

# From rows of estimates and of responses, a statistic for each. Threads may call it at once.
Statistics: TypeAlias = Callable[[Floats, Floats], Floats]

SATURATED = (
    "The model is saturated: it has a free probability for every distinct row that this test can tell "
    "apart, so the test could never reject it."
)


@dataclass(slots=True)
class Subject:
    """The maximum likelihood estimate or, with `separated` data, Firth's."""

    model: Model
    estimate: Estimate
    separated: bool

    @property
    def crowded(self) -> bool:
        """Whether overfitting shifts a statistic's law, which it does by about k^2 / n."""
        return self.model.design.k**2 > self.estimate.total

    @property
    def refit_cycles(self) -> float:
        design = self.model.design
        iteration = design.n * (design.pass_cost + design.gram_cost) + design.k**3 / 30
        draw = design.n * (10 if self.model.problem.counts is None else 100)
        return draw + iteration * (40 if self.separated else 5)


def subject_of(fit: Fit, threads: int, model: Model | None = None) -> Subject:
    """The hypothesis is the model, whichever way the fit estimated it.

    `model` is the solution's `data()`, if the caller has that already.
    """
    solution = solution_of(fit)
    if solution.sampled or solution.n_clusters:
        reason = "sampling weights" if solution.sampled else "clusters"
        raise InputError(
            f"A specification test is not valid with {reason}, since it takes the rows to be independent "
            "draws from the model. Add the terms that you doubt to the fit, and use its wald_test."
        )
    model = replace(model or solution.data(), firth=False, threads=threads)
    require_room(model.design.n, model.design.k, 0, 6, "A test of the model")
    if solution.method == "mle":
        return Subject(model, solution.estimate, False)
    if fit.separation.kind == "complete":
        raise SeparationError(
            f"{fit.separation.describe()} No row contradicts the model, so it cannot be tested."
        )
    separated = fit.separation.kind == "quasi"
    if separated and solution.method in PENALISED:
        return Subject(model, solution.sandwich_estimate, True)
    run, _ = estimate_model(model, Settings(fall_back=separated))
    return Subject(replace(run.model, firth=False), read_estimate(run), separated)


def simulate(
    subject: Subject, statistics: Statistics, count: int, rng: "np.random.Generator", label: str | None
) -> Floats:
    """The statistic for responses drawn from the estimate, without those that could not be fitted."""
    model, estimate = subject.model, subject.estimate
    draw = draw_responses(model, estimate.theta)

    def work(rng: np.random.Generator, size: int) -> Floats:
        responses, _ = draw(rng, size)
        assert responses is not None
        return statistics(make_refitter(model, estimate).run(responses)[0], responses)

    values = np.concatenate(map_batches(work, count, model.design.n, rng, model.threads, label))
    values = values[~np.isnan(values)]
    if 2 * len(values) < count:
        raise ConvergenceError('Most resamples could not be fitted. Use reference="chi2".')
    return values
