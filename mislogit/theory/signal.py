"""The constants, from what a fit's leave-one-out predictors show of the signal. None means no root."""

from math import hypot, log, sqrt

from mislogit._core import proportional
from mislogit._core.links import probability
from mislogit._core.proportional import Equations
from mislogit._core.quadrature import normal_nodes
from mislogit.theory.constants import HighDimConstants, Root, first_guess, follow_root, true_root

# Past this, mDYPL's fit hardly changes with the signal.
MAX_MDYPL_GAMMA = 10.0


def from_spread(link: str, kappa: float, spread: float, centre: float | None) -> HighDimConstants | None:
    """SLOE (Yadlowsky, Yun, McLean and D'Amour 2021), for the MLE.

    `spread` is the standard deviation of the leave-one-out predictors, and `centre` the fitted intercept
    for centred columns, if there is one. A spread that noise alone explains gives gamma = 0.
    """
    equations, b = Equations(link, kappa, centre is not None, coarse=True), centre or 0.0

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

    def implied(root: Root) -> float:
        nodes, weights = normal_nodes(3 * root[4])
        return root[0] * root[4] * float((weights * nodes).dot(probability(link, root[5] + root[4] * nodes)))

    def solve(stage: float, guess: Root) -> Root | None:
        return equations.solve(proportional.COVARIANCE, first + stage * (covariance - first), level, guess)

    root = at_gamma(0.0 if covariance <= 0 else MAX_MDYPL_GAMMA)
    if root and 0 < covariance < implied(root) and (root := at_gamma(1.5)):
        first = implied(root)
        root = solve(1, root) or follow_root(solve, root)
    return root and HighDimConstants(*root, kappa, link, shrinkage)
