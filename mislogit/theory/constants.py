"""`highdim_constants` and `existence_boundary`."""

from collections.abc import Callable
from dataclasses import dataclass
from math import hypot, isnan, log, sqrt, tanh
from numbers import Real
from typing import Any, TypeAlias

from mislogit._core import links, proportional
from mislogit._core.proportional import Equations
from mislogit._core.quadrature import normal_nodes
from mislogit.errors import ConvergenceError, InputError
from mislogit.report.summary import Summary, format_number
from mislogit.runtime.options import check_between, check_choice

# alpha, sigma, lam, b, gamma and the intercept
Root: TypeAlias = tuple[float, float, float, float, float, float]

MAX_STAGES = 40
THEORY_LINKS = ("logit", "probit")
MAX_GAMMA = 100
MAX_INTERCEPT = {"logit": 20, "probit": 6}  # about one event in a billion rows


@dataclass(frozen=True, repr=False)
class HighDimConstants:
    """How a fit behaves when p / n tends to `kappa`, in the notation of Sur and Candès (2019).

    Attributes
    ----------
    alpha : float
        The fitted slopes centre on `alpha` times the true ones.
    sigma : float
        The standard deviation of a fitted slope, times the square root of n, for a predictor of unit
        variance given the others.
    lam : float
        The parameter of the proximal map.
    fitted_intercept : float
        The limit of the fitted intercept, for centred predictors.
    gamma, intercept, kappa, link, shrinkage
        The setting.
    """

    alpha: float
    sigma: float
    lam: float
    fitted_intercept: float
    gamma: float
    intercept: float
    kappa: float
    link: str
    shrinkage: float

    @property
    def lrt_scale(self) -> float:
        """Under the null, a likelihood-ratio statistic is this times a chi-squared variable."""
        return self.kappa * self.sigma**2 / self.lam

    @property
    def tau(self) -> float:
        """The standard deviation of the noise in a new row's linear predictor: sqrt(kappa) sigma."""
        return sqrt(self.kappa) * self.sigma

    @property
    def eta(self) -> float:
        """The standard deviation of a new row's fitted linear predictor."""
        return hypot(self.alpha * self.gamma, self.tau)

    def _numbers(self) -> dict[str, str]:
        names = ("kappa", "gamma", "intercept", "alpha", "sigma", "lam", "lrt_scale")
        return {name: format_number(getattr(self, name)) for name in names}

    def summary(self) -> Summary:
        """The setting and the constants."""
        estimator = "maximum likelihood" if self.shrinkage == 1 else f"mDYPL, shrinkage {self.shrinkage:.4g}"
        return Summary(f"High-dimensional limit ({self.link}, {estimator})", self._numbers())

    def __repr__(self) -> str:
        return f"HighDimConstants({', '.join(f'{name}={value}' for name, value in self._numbers().items())})"


def highdim_constants(
    kappa: float,
    gamma: float = 0.0,
    intercept: float | None = None,
    link: str = "logit",
    *,
    shrinkage: float = 1.0,
) -> HighDimConstants:
    """The bias, the spread and the likelihood-ratio scale of a fit with many Gaussian predictors.

    Parameters
    ----------
    kappa : float
        The number of slopes over the number of rows.
    gamma : float
        The standard deviation of the true linear predictor, from 0 to 100.
    intercept : float, optional
        The true intercept for centred predictors. None, for a model without one, gives the same as 0.
    link : {"logit", "probit"}
    shrinkage : float
        Below 1, the constants are those of mDYPL: the logistic fit to ``1/2 + shrinkage * (y - 1/2)``.
        ``fit(method="mdypl")`` uses ``1 / (1 + kappa)``.

    Returns
    -------
    HighDimConstants

    Raises
    ------
    InputError
        `kappa` is past `existence_boundary`, and `shrinkage` is 1.
    ConvergenceError
        No root of the equations was found.

    Examples
    --------
    >>> import mislogit as ml
    >>> round(ml.highdim_constants(0.3).lrt_scale, 4)
    1.5155
    >>> limit = ml.highdim_constants(0.2, gamma=5**0.5)
    >>> round(limit.alpha, 3), round(limit.sigma, 3), round(limit.lam, 3)
    (1.499, 4.744, 3.027)
    """
    kappa = check_between("kappa", kappa, 0, 1)
    gamma, intercept, link = _check_signal(gamma, intercept, link)
    shrinkage = _check_range("shrinkage", shrinkage, 0.01, 1)
    if shrinkage < 1 and link != "logit":
        raise InputError(f"mDYPL is defined for the logit link, so shrinkage must be 1 with {link!r}.")
    if (root := true_root(link, kappa, gamma, intercept, shrinkage)) is None:
        limit = existence_boundary(gamma, intercept, link)
        setting = f"{limit:.6g} at gamma = {gamma:.4g} and intercept = {intercept:.4g}"
        if shrinkage == 1 and kappa >= limit:
            raise InputError(
                f"kappa = {kappa:.6g} is past the existence boundary, which is {setting}: there is no "
                "maximum likelihood estimate. For mDYPL's constants, pass shrinkage=1 / (1 + kappa)."
            )
        raise ConvergenceError(
            f"No root of the high-dimensional equations was found at kappa = {kappa:.6g}. "
            f"The existence boundary is {setting}."
        )
    return HighDimConstants(*root, kappa, link, shrinkage)


def existence_boundary(gamma: float = 0.0, intercept: float | None = 0.0, link: str = "logit") -> float:
    """The p / n past which large data sets with Gaussian predictors are separated (Candès and Sur 2020).

    Parameters
    ----------
    gamma : float
        The standard deviation of the true linear predictor, from 0 to 100.
    intercept : float
        The true intercept for centred predictors.
    link : {"logit", "probit"}

    Returns
    -------
    float

    Examples
    --------
    >>> import mislogit as ml
    >>> round(ml.existence_boundary(), 4), round(ml.existence_boundary(gamma=1, intercept=-3), 4)
    (0.5, 0.179)
    """
    gamma, intercept, link = _check_signal(gamma, intercept, link)
    limit = proportional.boundary(link, gamma, intercept)
    if isnan(limit):
        raise ConvergenceError(
            f"No boundary was found at gamma = {gamma:.4g} and intercept = {intercept:.4g}."
        )
    return limit


def information(link: str, gamma: float, intercept: float) -> tuple[float, float, float]:
    """One row's classical information, times 1, Z and Z^2, where intercept + gamma Z is its predictor."""
    nodes, weights = normal_nodes(2 * gamma)
    scores = links.outcomes(link, intercept + gamma * nodes)
    weights *= scores[0] * scores[1]
    return float(weights.sum()), float(weights.dot(nodes)), float(weights.dot(nodes * nodes))


def first_guess(
    link: str, kappa: float, gamma: float, intercept: float, shrinkage: float, limit: float
) -> Root:
    """Rough constants. `limit` is the existence boundary, which only the MLE has."""
    weight = information(link, gamma, intercept)[0]
    if shrinkage == 1:
        alpha = (1 - kappa / limit) ** -0.45
        lam = kappa * alpha / (weight * (1 - kappa))
        return alpha, sqrt(alpha * lam / kappa), lam, alpha * intercept, gamma, intercept
    share = 0.5 + shrinkage * (0.5 * tanh(intercept / hypot(2, 1.2 * gamma)))
    fitted_weight = shrinkage**2 * weight + (1 - shrinkage**2) / 4
    alpha, lam = shrinkage * weight / fitted_weight, kappa / (fitted_weight * (1 - kappa))
    b = log(share / (1 - share)) * hypot(1, 0.6 * alpha * gamma)
    return alpha, sqrt(shrinkage * alpha * lam / kappa), lam, b, gamma, intercept


def follow_root(solve: Callable[[float, Root], Root | None], root: Root | None) -> Root | None:
    """The root of `solve(1, guess)`, followed from `root`, which is that of `solve(0, guess)`."""
    reached, stride = 0.0, 0.25
    for _ in range(MAX_STAGES):
        if root is None or reached == 1:
            return root
        goal = min(1.0, reached + stride)
        if found := solve(goal, root):
            root, reached, stride = found, goal, 1.5 * stride
        else:
            stride /= 3
    return None


def true_root(link: str, kappa: float, gamma: float, intercept: float, shrinkage: float) -> Root | None:
    """The constants for a known signal."""
    limit = proportional.boundary(link, gamma, intercept) if shrinkage == 1 else 1.0
    if not kappa < limit:
        return None
    odds, easy = kappa / (limit - kappa), min(0.01, kappa / limit)

    def solve(stage: float, guess: Root | None) -> Root | None:
        here = kappa if stage == 1 else limit / (1 + easy ** (stage - 1) * odds**-stage)
        guess = guess or first_guess(link, here, gamma, intercept, shrinkage, limit)
        equations = Equations(link, here, intercept != 0, shrinkage)
        return equations.solve(proportional.TRUTH, gamma, intercept, guess)

    return solve(1, None) or follow_root(solve, solve(0, None))


def _check_signal(gamma: Any, intercept: Any, link: Any) -> tuple[float, float, str]:
    link = check_choice("link", link, THEORY_LINKS)
    gamma = _check_range("gamma", gamma, 0, MAX_GAMMA)
    most = MAX_INTERCEPT[link] * hypot(1, gamma * 6 / MAX_INTERCEPT[link])
    return gamma, 0.0 if intercept is None else _check_range("intercept", intercept, -most, most), link


def _check_range(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, (float, Real)) and not isinstance(value, bool) and low <= float(value) <= high:
        return float(value)
    raise InputError(f"{name} must be a number from {low:.3g} to {high:.3g}; got {value!r}.")
