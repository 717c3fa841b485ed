"""The true probability of an event, checked wherever it is evaluated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mislogit._core.adaptive_rule import AdaptiveRule
from mislogit._core.integrands import are_probabilities
from mislogit._types import Floats, Matrix
from mislogit.data.labels import order_by_label
from mislogit.data.numbers import as_numbers, dense_rows
from mislogit.errors import InputError
from mislogit.responses import Response, as_response

ROUNDING = 1e-12
PROBE_ROWS = 2048


def index_of(X: Matrix, slopes: Floats) -> Floats:
    """X @ slopes without BLAS, whose threads would go on spinning while ours fit the rows."""
    return np.einsum("ij,j->i", X, slopes) if isinstance(X, np.ndarray) else X @ slopes


@dataclass(slots=True)
class Truth:
    """`response` of the index beta[0] + x @ beta[1:], or of the whole row if `beta` is None."""

    response: Response
    beta: Floats | None
    breaks: tuple[float, ...]

    def __call__(self, argument: Floats) -> Floats:
        try:
            # Tails are visited far out, where a plain formula overflows on the way to 0 or 1.
            with np.errstate(all="ignore"):
                q = np.ascontiguousarray(self.response.function(argument.copy()), dtype=float)
        except OverflowError as error:
            raise InputError(
                f"The response overflowed in a tail ({error}). Write it with scipy.special.expit."
            ) from error
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(f"The response failed on an array ({error}). {self._contract()}") from error
        if q.shape != argument.shape[:1]:
            if q.shape != (len(argument), 1):
                raise InputError(
                    f"The response returned shape {q.shape} for shape {argument.shape}. {self._contract()}"
                )
            q = q[:, 0]
        if are_probabilities(q):
            return q
        wrong = np.flatnonzero(~(np.abs(q - 0.5) <= 0.5 + ROUNDING))
        if not len(wrong):
            return np.clip(q, 0, 1)
        worst = wrong[np.abs(argument[wrong]).reshape(len(wrong), -1).sum(axis=1).argmin()]
        advice = " If it overflows there, write it with scipy.special.expit." if np.isnan(q[worst]) else ""
        raise InputError(
            f"The response must be a probability in [0, 1], but it is {q[worst]:.13g} at "
            f"{np.array2string(np.asarray(argument[worst]), precision=6, threshold=10)}.{advice}"
        )

    def _contract(self) -> str:
        if self.beta is None:
            return "With beta=None it must take a NumPy matrix of rows, and return a probability for each."
        return (
            "It must take a vector and return one as long: use NumPy's functions, or "
            "numpy.vectorize(f, otypes=[float])."
        )

    def rule(self, centre: float, scale: float, df: float) -> AdaptiveRule:
        """For the index centre + scale * Z, where Z is Student's t. Our own responses need no checks."""
        analytic = self.response._analytic
        return AdaptiveRule(
            self.response.function if analytic else self, centre, scale, df, self.breaks, analytic
        )

    def of_rows(self, X: Matrix) -> Floats:
        return self(dense_rows(X) if self.beta is None else self.beta[0] + index_of(X, self.beta[1:]))

    def columns_used(self, X: Matrix) -> tuple[int, ...] | None:
        """Those whose extremes change a whole-row truth on some rows. None if it is undefined there."""
        ends = [dense_rows(end).ravel() for end in (X.min(axis=0), X.max(axis=0))]
        count = X.shape[0]
        rows = dense_rows(X[np.linspace(0, count - 1, min(count, PROBE_ROWS)).astype(np.intp)])
        before, used = self(rows), []
        for column in range(X.shape[1]):
            original = rows[:, column].copy()
            for end in ends:
                rows[:, column] = end[column]
                try:
                    after = self(rows)
                except (InputError, LookupError):
                    return None
                if (np.abs(after - before) > ROUNDING * before).any():
                    used.append(column)
                    break
            rows[:, column] = original
        return tuple(used)


def as_truth(response: Any, beta: Any, names: tuple[str, ...], breaks: Any = ()) -> Truth:
    response, width = as_response(response), len(names)
    known = response.breaks
    if breaks is not None and not (type(breaks) is tuple and not breaks):
        known = (*known, *as_numbers("breaks", breaks, 0, 1).ravel().tolist())
    if beta is not None:
        beta = as_numbers("beta", beta, 1)[order_by_label(beta, names, intercept=True)]
        if len(beta) != width + 1:
            raise InputError(
                f"beta must have {width + 1:,} entries, the intercept and then one for each of the "
                f"{width:,} predictors; got {len(beta):,}."
            )
    return Truth(response, beta, known)
