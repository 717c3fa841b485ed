"""The constants, from what a fit's leave-one-out predictors show of the signal. None means no root."""

from math import hypot, log, sqrt

from mislogit._core import proportional
from mislogit._core.links import probability
from mislogit._core.proportional import Equations
from mislogit._core.quadrature import normal_nodes
from mislogit.theory.constants import HighDimConstants, Root, first_guess, follow_root, information, true_root

# Past this, mDYPL's fit hardly changes with the signal.
MAX_MDYPL_GAMMA = 10.0
STARTING_GAMMAS = (3.0, 6.0, MAX_MDYPL_GAMMA)
# The delta method explodes toward that cap, where it would leave the strongest effects insignificant.
MAX_SCALE_ERROR = 0.25


def from_spread(link: str, kappa: float, spread: float, centre: float | None) -> HighDimConstants | None:
    """SLOE (Yadlowsky, Yun, McLean and D'Amour 2021), for the MLE.

    `spread` is the standard deviation of the leave-one-out predictors, and `centre` the fitted intercept
    for centred columns, if there is one. A spread that noise alone explains gives gamma = 0.
    """
    equations, b = Equations(link, kappa, centre is not None, coarse=True), centre or 0.0

    # A plain signal is found at once. A faint or a hard one is followed up from none.
    if (guess := _plain_signal(link, kappa, spread, b)) and (
        found := equations.solve(proportional.SPREAD, spread, b, guess)
    ):
        return HighDimConstants(*found, kappa, link, 1.0)

    def without_signal(stage: float, guess: Root) -> Root | None:
        return equations.solve(proportional.CENTRE, 0, stage * b, guess)

    if not (floor := true_root(link, kappa, 0, 0, 1)):
        return None
    if b:
        floor = without_signal(1, (*floor[:5], b / floor[0])) or follow_root(without_signal, floor)
    if not floor:
        return None
    noise = sqrt(kappa) * floor[1]

    def with_signal(stage: float, guess: Root) -> Root | None:
        return equations.solve(proportional.SPREAD, noise * (spread / noise) ** stage, b, guess)

    root: Root | None = floor
    if spread > noise * (1 + 1e-6):
        gamma = sqrt(spread**2 - noise**2) / hypot(floor[0], 1.5 * kappa * spread)
        root = with_signal(1, (*floor[:4], gamma, floor[5])) or follow_root(with_signal, floor)
    return root and HighDimConstants(*root, kappa, link, 1.0)


def _plain_signal(link: str, kappa: float, spread: float, b: float) -> Root | None:
    """Rough constants, unless they are far from the classical ones or noise could explain the spread."""
    if kappa > 0.25 or hypot(spread, b) > 6:
        return None
    rough = first_guess(link, kappa, 0.85 * spread, 0.9 * b, 1, 0.42)
    signal = spread**2 - kappa * rough[1] ** 2
    return (*rough[:4], sqrt(signal) / rough[0], b / rough[0]) if signal > spread**2 / 3 else None


def from_covariance(
    link: str, kappa: float, shrinkage: float, covariance: float, share: float | None
) -> HighDimConstants | None:
    """For mDYPL, whose spread does not identify the signal. Our own method.

    `covariance` is that of the leave-one-out predictors with the response, which rises with gamma, and
    `share` the share of events, if there is an intercept.
    """
    equations, level = Equations(link, kappa, share is not None, shrinkage, coarse=True), share or 0.5

    def at_gamma(gamma: float) -> Root | None:
        intercept = log(level / (1 - level)) * hypot(1 if link == "logit" else 0.55, 0.55 * gamma)
        guess = first_guess(link, kappa, gamma, intercept, shrinkage, 1.0)
        return equations.solve(proportional.SHARE, gamma, level, guess) or (
            (start := true_root(link, kappa, gamma, intercept, shrinkage))
            and equations.solve(proportional.SHARE, gamma, level, start)
        )

    def solve(stage: float, guess: Root) -> Root | None:
        return equations.solve(proportional.COVARIANCE, first + stage * (covariance - first), level, guess)

    # A strong signal needs fine quadrature, so it is tried only if a weaker one falls short.
    for gamma in STARTING_GAMMAS if covariance > 0 else (0.0,):
        if not (root := at_gamma(gamma)):
            return None
        if 0 < covariance < (first := _covariance(link, root)):
            root = solve(1, root) or follow_root(solve, root)
            break
    return root and HighDimConstants(*root, kappa, link, shrinkage)


def _covariance(link: str, root: Root) -> float:
    """Of the leave-one-out predictors with the response."""
    nodes, weights = normal_nodes(3 * root[4])
    return root[0] * root[4] * float((weights * nodes).dot(probability(link, root[5] + root[4] * nodes)))


def scale_error(constants: HighDimConstants, share: float, n: float) -> float:
    """The relative standard error of the common scale of mDYPL's rescaled coefficients. Our own method.

    One part is classical: rows far from the boundary carry little information on the scale. The other is the
    error in alpha, by the delta method. The covariance that it is read from is a quadratic form in the
    responses, with a variance of about 2 tau^2 var(y) / n.
    """
    link, alpha, sigma, gamma = constants.link, constants.alpha, constants.sigma, max(constants.gamma, 0.05)
    total, first, second = information(link, gamma, constants.intercept)
    excess = (total / (second - first * first / total) - 1) / gamma**2
    classical = excess * (sigma / alpha) ** 2 / n
    equations = Equations(link, constants.kappa, constants.intercept != 0, constants.shrinkage, coarse=True)
    here = alpha, sigma, constants.lam, constants.fitted_intercept, gamma, constants.intercept
    # A weak signal's slope is lost in rounding, and its coefficients are too small for their scale to matter.
    weaker = gamma > 0.3 and equations.solve(proportional.SHARE, 0.95 * gamma, share, here)
    slope = log(alpha / weaker[0]) / (_covariance(link, here) - _covariance(link, weaker)) if weaker else 0
    estimated = 2 * (slope * constants.tau) ** 2 * share * (1 - share) / n
    return sqrt(max(classical, min(classical + estimated, MAX_SCALE_ERROR**2)))
