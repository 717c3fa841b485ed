"""`posterior_mean`: Remark C of Hjort (1990)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mislogit._types import Floats
from mislogit.errors import ConvergenceError, InputError, SeparationError
from mislogit.model.result import Fit, solution_of
from mislogit.report.frame import make_frame
from mislogit.report.lazy import read_only
from mislogit.report.summary import Summary, format_columns
from mislogit.resampling.importance import Sampler, normalised
from mislogit.resampling.priors import Prior, as_prior
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import Seed, check_count, check_flag, make_generator
from mislogit.runtime.threads import count_threads, serial_blas

MAX_COEFFICIENTS = 200
MAX_STORED = 5 * 10**7  # draws times coefficients
DEFAULT_CYCLES = 4e9
LEAST_EFFECTIVE = 100


@dataclass(frozen=True, repr=False, eq=False)
class PosteriorMean:
    """The Bayes estimate under squared error.

    Attributes
    ----------
    names : tuple of str
        One for each coefficient, intercept first.
    coef : ndarray
        The posterior mean.
    mc_error : ndarray
        The Monte Carlo standard error of `coef`.
    sd : ndarray
        The posterior standard deviation. It assumes the model, which the fit's robust `se` does not.
    prior : str
        A description of it.
    n_draws : int
    effective_draws : float
        The number of equally weighted draws that the weighted ones are worth.
    exact : bool
        False, since the integrals are simulated.
    """

    names: tuple[str, ...]
    coef: Floats
    mc_error: Floats
    sd: Floats
    prior: str
    n_draws: int
    effective_draws: float
    exact: bool = False

    def _columns(self) -> dict[str, Any]:
        return {"term": list(self.names), "coef": self.coef, "mc_error": self.mc_error, "sd": self.sd}

    def summary(self) -> Summary:
        """The means, with their Monte Carlo errors."""
        facts = {
            "Prior": self.prior,
            "Draws": f"{self.n_draws:,}, worth {self.effective_draws:,.0f} unweighted",
        }
        note = "sd assumes the model. If that is wrong, use the fit's robust standard errors."
        return Summary("Posterior mean", facts, format_columns(self._columns()), [note])

    def to_frame(self, backend: str = "pandas") -> Any:
        """The table of `summary` as a "pandas", "polars" or "pyarrow" frame."""
        return make_frame(self._columns(), backend)

    def __repr__(self) -> str:
        return str(self.summary())


def posterior_mean(
    fit: Fit,
    prior: Any = "flat",
    *,
    n_draws: int | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool = True,
) -> PosteriorMean:
    """The posterior mean of the coefficients, with its Monte Carlo error.

    Right model or wrong, it aims at the same coefficients as maximum likelihood (Hjort 1990).

    Parameters
    ----------
    fit : Fit
        It supplies the likelihood, without any penalty. It may have up to 200 coefficients.
    prior : {"flat", "jeffreys"}, number, array-like, scipy.stats distribution or callable
        A number is the standard deviation of a normal prior around zero, and a function gives the log
        density of a coefficient vector. One number, or one univariate distribution, applies to each slope
        and leaves the intercept flat. A vector, or a multivariate distribution, covers all coefficients.
    n_draws : int, optional
        By default 20,000, or as few as 2,000 for a large fit.
    seed : int or Generator, optional
        Pass one to make the result repeat.
    threads : int, optional
        As in `fit`.
    progress : bool
        Whether long work shows a bar at a terminal.

    Returns
    -------
    PosteriorMean

    Raises
    ------
    InputError
        The fit has clusters or sampling weights, and so no likelihood.
    SeparationError
        The data are separated, and the prior leaves the posterior without a mean.
    ConvergenceError
        Too few draws carry the weight.

    Examples
    --------
    >>> import mislogit as ml
    >>> result = ml.fit([0, 1, 2, 3], [2, 9, 11, 30], trials=40)
    >>> ml.posterior_mean(result, prior=2.5, seed=0).coef.round(1)
    array([-2.9,  1.3])
    """
    solution, k = solution_of(fit), len(fit.coef)
    solution.require_likelihood("A posterior mean")
    if k > MAX_COEFFICIENTS:
        raise InputError(
            f"A posterior mean may have {MAX_COEFFICIENTS} coefficients, and this fit has {k:,}."
        )
    estimate, prior = solution.estimate, as_prior(prior, k, solution.estimate.scaling.intercept)
    rng, threads = make_generator(seed), count_threads(threads)
    label = "posterior mean" if check_flag("progress", progress) else None
    model = replace(solution.data(), firth=prior.jeffreys, threads=1)
    _require_mean(fit, prior)
    if n_draws is None:
        cycles = model.design.n * (model.design.pass_cost + 3 * prior.jeffreys * model.design.gram_cost)
        n_draws = int(np.clip(DEFAULT_CYCLES / cycles, max(2000, 100 * k), 20_000))
    pairs = (check_count("n_draws", n_draws, 500, MAX_STORED // k) + 1) // 2
    require_memory(2 * pairs * (4 * k + 6), "{} draws", "Lower n_draws", 2 * pairs)

    with serial_blas:
        sampler = Sampler(model, prior, estimate.theta, estimate.factor, rng, threads)
        sampler.adapt(pairs)
        thetas, log_weights = sampler.draw(pairs, label)
        weights = normalised(log_weights)
        effective = 1 / float(weights @ weights)
        if effective < LEAST_EFFECTIVE:
            raise ConvergenceError(
                f"The {2 * pairs:,} draws are worth only {effective:.0f}, since the posterior is far from "
                "normal. Raise n_draws, or use a tighter prior or fewer predictors."
            )
        coef = model.scaling.to_user(np.ascontiguousarray(thetas.T))
        mean = coef @ weights
        deviations = coef - mean[:, None]
        sd = np.sqrt(deviations**2 @ weights)
    # A draw and its mirror image are one independent unit.
    mc_error = np.linalg.norm((deviations * weights).reshape(k, 2, pairs).sum(axis=1), axis=1)
    return PosteriorMean(
        fit.names, read_only(mean), read_only(mc_error), read_only(sd), prior.name, 2 * pairs, effective
    )


def _require_mean(fit: Fit, prior: Prior) -> None:
    advice = "Use a prior that has a mean on every slope, such as prior=2.5"
    if fit.link == "cauchit" and (prior.jeffreys or not prior.has_mean):
        raise InputError(
            f"The cauchit likelihood's tails are too heavy to ensure a posterior mean. {advice}."
        )
    if not prior.has_mean and fit.separation.kind != "none":
        raise SeparationError(
            f'{fit.separation.describe()} This prior then gives no posterior mean. {advice}, or "jeffreys".'
        )
