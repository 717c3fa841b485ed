"""Where a fit's data lie against the existence boundary."""

from contextlib import suppress

from mislogit._core import proportional
from mislogit.errors import MislogitError
from mislogit.model.inflation import Rescaling
from mislogit.model.solution import Solution
from mislogit.model.solver import DEFAULTS
from mislogit.model.wide import require_theory, rescaling_of, solve_mdypl
from mislogit.theory.constants import MAX_GAMMA


def read_signal(solution: Solution) -> Rescaling | None:
    """The high-dimensional constants at the signal that the data show, or None if no signal matches."""
    if solution.method not in ("mle", "mdypl"):
        # Firth's estimate shows nothing of the signal that the theory can read, and mDYPL's does.
        solution = solve_mdypl(solution.data(), None, DEFAULTS, rescale=True)
    return rescaling_of(solution)


def place_against_boundary(solution: Solution) -> tuple[str, str]:
    """A description, and the call to make next. The fit is an MLE or mDYPL, or its data are separated."""
    estimate, fitted = solution.estimate, solution.method in ("mle", "mdypl")
    message = f"There are {estimate.scaling.slopes:,} slopes for {estimate.total:,.0f} observations."
    rescaling = None
    with suppress(MislogitError):
        rescaling = read_signal(solution)
    if rescaling is not None and (limit := rescaling.constants).gamma <= MAX_GAMMA:
        boundary = proportional.boundary(limit.link, limit.gamma, limit.intercept)
        message += (
            f" That is p / n = {limit.kappa:.3g}, {'inside' if limit.kappa < boundary else 'past'} the "
            f"existence boundary, which is at about {boundary:.2g} for the estimated signal "
            f"(gamma = {limit.gamma:.2g})."
        )
    if solution.method == "mle":
        by = "" if rescaling is None else f" by a factor of {rescaling.constants.alpha:.3g}"
        message += f" Maximum likelihood overstates the effects{by}, and uncorrected tests reject too often."
    else:
        message += " Near or past the boundary, chance alone separates the data."
    if solution.rescaled:
        message += " This fit's coefficients and intervals are already corrected."
    if not fitted:
        return (
            message,
            'mislogit.fit(..., method="mdypl", rescale=True)' if rescaling else "mislogit.select(...)",
        )
    try:
        require_theory(solution, "")
    except MislogitError:
        if solution.rescaled:
            return message, "fit.summary()"
        return (
            message,
            "mislogit.fit(..., rescale=True)" if rescaling else 'mislogit.fit(..., method="firth")',
        )
    return message, "mislogit.highdim_correct(fit)"
