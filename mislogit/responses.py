"""True response functions, for `project` and for simulation.

``q1`` to ``q6`` are those of Kubkowski and Mielniczuk (2016).

Attributes
----------
logistic, probit, cloglog, cauchy : Response
    The four links.
q1 : Response
    The normal distribution function, Φ(s).
q2, q3 : Response
    Φ(s) clipped to [0.1, 0.8] and to [0.2, 0.7].
q4 : Response
    0.5 + 0.5 cos(4πs) Φ(s) for s in [-1, 1] and Φ(s) outside, which jumps at both ends.
q4_continuous : Response
    The same with (0.5 + 0.5 cos(4πs)) Φ(s) inside.
q5, q6 : Response
    The Cauchy distribution function, at scales 1 and 2.

Examples
--------
>>> import mislogit as ml
>>> noisy = ml.responses.mislabelled(ml.responses.logistic, 0.1)
>>> noisy([-50, 0, 50])
array([0.1, 0.5, 0.9])
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import scipy

from mislogit._core.wave import wave
from mislogit._types import Floats
from mislogit.errors import InputError

__all__ = [
    "Response", "cauchy", "clipped", "cloglog", "logistic", "mislabelled", "probit",
    "q1", "q2", "q3", "q4", "q4_continuous", "q5", "q6",
]  # fmt: skip


@dataclass(frozen=True, repr=False)
class Response:
    """The probability of an event as a function of the index. Call it on a number or an array.

    Attributes
    ----------
    name : str
    function : callable
    breaks : tuple of float
        Its known kinks and jumps.
    inverse : callable or None
        The index that gives a probability, if the function is strictly increasing.
    """

    name: str
    function: Callable[[Floats], Any]
    breaks: tuple[float, ...] = ()
    inverse: Callable[[float], float] | None = None
    # Set only on our own responses, where every break is listed. An altered copy loses it.
    _analytic: bool = field(default=False, init=False, compare=False)

    def __call__(self, index: Any) -> Any:
        return self.function(np.asarray(index, dtype=float))

    def __repr__(self) -> str:
        return f"<Response {self.name}>"


def clipped(response: Callable[[Floats], Any], low: float = 0.0, high: float = 1.0) -> Response:
    """A response held between a floor and a ceiling.

    Parameters
    ----------
    response : callable
        A probability as a function of the index.
    low, high : float
        The floor and the ceiling, from 0 to 1.

    Returns
    -------
    Response

    Examples
    --------
    >>> clipped(probit, 0.1, 0.8)([-3, 0, 3])
    array([0.1, 0.5, 0.8])
    """
    base, low, high = as_response(response), _probability("low", low), _probability("high", high)
    if low >= high:
        raise InputError(f"low must be below high; got {low:g} and {high:g}.")
    kinks = [float(base.inverse(bound)) for bound in (low, high) if base.inverse and 0 < bound < 1]
    name = f"{base.name} clipped to [{low:g}, {high:g}]"
    result = Response(name, partial(_clip, base.function, low, high), (*base.breaks, *kinks))
    return _marked_analytic(result) if base._analytic and base.inverse else result


def mislabelled(
    response: Callable[[Floats], Any], false_positive: float, false_negative: float | None = None
) -> Response:
    """A response whose labels are flipped at random.

    Parameters
    ----------
    response : callable
        A probability as a function of the index.
    false_positive : float
        The chance that a non-event is recorded as an event.
    false_negative : float, optional
        The chance of the reverse. By default, the same.

    Returns
    -------
    Response

    Examples
    --------
    >>> mislabelled(logistic, 0.0, 0.2)([-np.inf, 0, np.inf])
    array([0. , 0.4, 0.8])
    """
    base, up = as_response(response), _probability("false_positive", false_positive)
    down = up if false_negative is None else _probability("false_negative", false_negative)
    name = f"{base.name} mislabelled at {up:g} and {down:g}"
    result = Response(name, partial(_flip, base.function, up, down), base.breaks)
    return _marked_analytic(result) if base._analytic else result


def as_response(response: Any) -> Response:
    if isinstance(response, Response):
        return response
    if not callable(response):
        raise InputError(f"response must be a function, such as mislogit.responses.probit; got {response!r}.")
    name = str(getattr(response, "__name__", type(response).__name__))
    if isinstance(response, np.vectorize) and response.otypes is None:
        # It would take the type of its first value, so a literal 0 there would truncate all the others.
        response = copy(response)
        response.otypes = "d"
    return Response(name, response)


def _marked_analytic(response: Response) -> Response:
    object.__setattr__(response, "_analytic", True)
    return response


def _own(name: str, function: Any, breaks: tuple[float, ...] = (), inverse: Any = None) -> Response:
    return _marked_analytic(Response(name, function, breaks, inverse))


def _probability(name: str, value: Any) -> float:
    if isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise InputError(f"{name} must be a probability, from 0 to 1; got {value!r}.")


def _clip(function: Callable[[Floats], Any], low: float, high: float, s: Floats) -> Floats:
    return np.minimum(np.maximum(function(s), low), high)


def _flip(function: Callable[[Floats], Any], up: float, down: float, s: Floats) -> Floats:
    return up + (1 - up - down) * np.asarray(function(s))


def _special(name: str, s: Any) -> Any:
    """SciPy's special functions are slow to import, so they are looked up on use."""
    return getattr(scipy.special, name)(s)


def _cloglog(s: Floats) -> Floats:
    return -np.expm1(-np.exp(np.minimum(s, 10)))


def _cloglog_inverse(p: float) -> float:
    return np.log(-np.log1p(-p))


def _cauchy(scale: float, s: Floats) -> Floats:
    return np.arctan2(scale, -s) / np.pi  # 1/2 + arctan would lose the lower tail


def _cauchy_inverse(scale: float, p: float) -> float:
    return scale * np.tan(np.pi * (p - 0.5))


def _wave(continuous: bool, s: Any) -> Floats:
    return wave(continuous, np.asarray(s, float))


logistic = _own("logistic", partial(_special, "expit"), inverse=partial(_special, "logit"))
probit = _own("probit", partial(_special, "ndtr"), inverse=partial(_special, "ndtri"))
cloglog = _own("cloglog", _cloglog, inverse=_cloglog_inverse)
cauchy = _own("cauchy", partial(_cauchy, 1.0), inverse=partial(_cauchy_inverse, 1.0))

q1 = _own("q1", probit.function, inverse=probit.inverse)
# The kinks are the normal quantiles of the bounds, written out so that importing needs no SciPy.
q2 = _own("q2", partial(_clip, probit.function, 0.1, 0.8), (-1.2815515655446004, 0.8416212335729143))
q3 = _own("q3", partial(_clip, probit.function, 0.2, 0.7), (-0.8416212335729142, 0.5244005127080407))
q4 = _own("q4", partial(_wave, False), (-1.0, 1.0))
q4_continuous = _own("q4_continuous", partial(_wave, True), (-1.0, 1.0))
q5 = _own("q5", cauchy.function, inverse=cauchy.inverse)
q6 = _own("q6", partial(_cauchy, 2.0), inverse=partial(_cauchy_inverse, 2.0))
