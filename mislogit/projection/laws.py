"""Laws of the predictors."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np
import scipy

from mislogit._core.linalg import cholesky_factor
from mislogit._types import Floats, Matrix
from mislogit.data import as_predictors
from mislogit.data.labels import order_by_label
from mislogit.data.numbers import as_numbers
from mislogit.errors import InputError
from mislogit.projection.truth import as_truth
from mislogit.report.lazy import read_only
from mislogit.runtime.memory import require_memory
from mislogit.runtime.options import Seed, check_between, check_count, make_generator

LEAST_PIVOT = 1e-13
MAX_UNIFORMS = 20_000
MAX_ENTRIES = 2**31


class Law:
    """What all laws share.

    Attributes
    ----------
    names : tuple of str
        One for each predictor.
    """

    names: tuple[str, ...]
    uniforms: int  # how many make one row

    def _set(self, **values: Any) -> None:
        vars(self).update({name: read_only(value) for name, value in values.items()})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Make another.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} law of {len(self.names):,} predictor{'s' * (len(self.names) != 1)}>"

    def transform(self, uniforms: Floats) -> Matrix:
        """A row of predictors for each row of numbers in (0, 1).

        Parameters
        ----------
        uniforms : ndarray
            As many columns as the attribute `uniforms` says.
        """
        raise NotImplementedError

    def sample(self, n: int, *, seed: Seed = None) -> Matrix:
        """`n` independent rows of predictors.

        Parameters
        ----------
        n : int
            The number of rows.
        seed : int or Generator, optional
            Pass one to make the result repeat.
        """
        n = check_count("n", n, most=MAX_ENTRIES // max(len(self.names), 2))
        require_memory(
            n * (2 * self.uniforms + len(self.names)), "A sample of {} rows", "Draw it in parts", n
        )
        return self.transform(np.maximum(make_generator(seed).random((n, self.uniforms)), 2.0**-54))

    def simulate(self, response: Any, beta: Any, n: int, *, seed: Seed = None) -> tuple[Matrix, Floats]:
        """A data set `X, y` of `n` rows.

        Parameters
        ----------
        response, beta
            As in `project`.
        n, seed
            As in `sample`.

        Examples
        --------
        >>> import mislogit as ml
        >>> X, y = ml.Gaussian(np.eye(2)).simulate(ml.responses.probit, [0, 1, 0], 500, seed=0)
        >>> X.shape, y.shape
        ((500, 2), (500,))
        """
        truth, generator = as_truth(response, beta, self.names), make_generator(seed)
        X = self.sample(n, seed=generator)
        return X, (generator.random(n) < truth.of_rows(X)).astype(float)


class Elliptical(Law):
    """mean + Z @ root, where Z is a spherical t on `df` degrees of freedom, or normal if that is infinite."""

    mean: Floats
    scale: Floats
    root: Floats
    df: float

    def __init__(self, name: str, matrix: Any, mean: Any, df: float) -> None:
        scale, root = _positive_definite(name, matrix)
        names = tuple(map(str, matrix.columns)) if hasattr(matrix, "columns") else _numbered(len(scale))
        centre = np.zeros(len(scale))
        if mean is not None:
            given = as_numbers("mean", mean, 0, 1)
            if given.ndim and len(given) != len(scale):
                raise InputError(f"mean has {len(given):,} entries, but {name} has {len(scale):,} rows.")
            centre += np.atleast_1d(given)[order_by_label(mean, names)]
        self._set(mean=centre, scale=scale, root=root, df=df, names=names, uniforms=len(scale) + (df < inf))

    @property
    def cov(self) -> Floats:
        """The covariance."""
        return self.scale / (1 - 2 / self.df)

    def transform(self, uniforms: Floats) -> Floats:
        rows = scipy.special.ndtri(uniforms[:, : len(self.mean)]) @ self.root
        if self.df < inf:
            rows *= np.sqrt(self.df / scipy.special.chdtri(self.df, uniforms[:, -1:]))
        return rows + self.mean


class Gaussian(Elliptical):
    """Normal predictors.

    Parameters
    ----------
    cov : array-like
        A positive definite matrix, or the variance of a single predictor. A frame lends its column names.
    mean : array-like, optional
        Zero by default.

    Attributes
    ----------
    names : tuple of str
        One for each predictor.
    uniforms : int
        How many uniform numbers make one row.
    mean : ndarray

    Examples
    --------
    >>> Gaussian([[1, 0.5], [0.5, 1]], mean=[0, 3])
    <Gaussian law of 2 predictors>
    """

    def __init__(self, cov: Any, mean: Any = None) -> None:
        super().__init__("cov", cov, mean, inf)


class StudentT(Elliptical):
    """Multivariate t predictors.

    Parameters
    ----------
    scale : array-like
        The positive definite scale matrix. The covariance is ``scale * df / (df - 2)``.
    df : float
        Above 2, so that the covariance exists.
    mean : array-like, optional
        Zero by default.

    Attributes
    ----------
    names : tuple of str
        One for each predictor.
    uniforms : int
        How many uniform numbers make one row.
    mean, scale, df
        As given.

    Examples
    --------
    >>> StudentT(1.0, df=4).cov
    array([[2.]])
    """

    def __init__(self, scale: Any, df: float, mean: Any = None) -> None:
        super().__init__("scale", scale, mean, check_between("df", df, 2, inf))


class GaussianMixture(Law):
    """A mixture of normal laws.

    Parameters
    ----------
    means : array-like
        One row for each component.
    covs : array-like
        A covariance for each component, one matrix for all, or a variance for independent predictors.
    probs : array-like, optional
        The components' probabilities. Equal by default.

    Attributes
    ----------
    names : tuple of str
        One for each predictor.
    uniforms : int
        How many uniform numbers make one row.
    means, covs, probs : ndarray
        An entry for each component.

    Examples
    --------
    >>> GaussianMixture([[-1, 0], [1, 2]], 0.25, probs=[0.3, 0.7]).mean
    array([0.4, 1.4])
    """

    means: Floats
    covs: Floats
    roots: Floats
    probs: Floats

    def __init__(self, means: Any, covs: Any, probs: Any = None) -> None:
        centres, given = as_numbers("means", means, 1, 2), as_numbers("covs", covs, 0, 1, 2, 3)
        if not centres.size:
            raise InputError("means is empty. Give one row for each component.")
        centres = centres.reshape(len(centres), -1)
        count, width = centres.shape
        matrices = given[..., None, None] * np.eye(width) if given.ndim < 2 else given
        if matrices.shape not in ((width, width), (count, width, width)):
            raise InputError(
                f"covs must be one {width} x {width} matrix or {count:,} of them; got shape {given.shape}."
            )
        if matrices.ndim == 2:
            checked = [_positive_definite("covs", matrices)]
        else:
            checked = [_positive_definite(f"covs[{c}]", matrix) for c, matrix in enumerate(matrices)]
        covs, roots = (np.broadcast_to(part, (count, width, width)) for part in zip(*checked, strict=True))
        self._set(means=centres, covs=covs, roots=roots, probs=_probabilities(probs, count))
        self._set(names=_numbered(width), uniforms=width + 1)

    @property
    def mean(self) -> Floats:
        """The overall mean."""
        return self.probs @ self.means

    @property
    def cov(self) -> Floats:
        """The overall covariance."""
        offsets = self.means - self.mean
        return np.einsum("c,cij->ij", self.probs, self.covs) + (offsets.T * self.probs) @ offsets

    def transform(self, uniforms: Floats) -> Floats:
        chosen, rows = _choose(self.probs, uniforms[:, 0]), scipy.special.ndtri(uniforms[:, 1:])
        for component, (mean, root) in enumerate(zip(self.means, self.roots, strict=True)):
            members = chosen == component
            rows[members] = mean + rows[members] @ root
        return rows


class Discrete(Law):
    """Finitely many rows, such as those of a design matrix.

    Parameters
    ----------
    points : array-like, sparse matrix or frame
        Without an intercept. It is encoded as in `fit`, and an array is not copied.
    probs : array-like, optional
        Equal by default.

    Attributes
    ----------
    names : tuple of str
        One for each predictor.
    uniforms : int
        How many uniform numbers make one row.
    points, probs
        The encoded rows and their probabilities.

    Examples
    --------
    >>> Discrete({"dose": [0, 1, 2], "arm": ["a", "b", "b"]}).names
    ('dose', 'arm[T.b]')
    """

    points: Matrix
    probs: Floats

    def __init__(self, points: Any, probs: Any = None) -> None:
        matrix, encoding = as_predictors(points)
        matrix = matrix.view() if isinstance(matrix, np.ndarray) else matrix.tocsr()
        self._set(
            points=matrix, probs=_probabilities(probs, matrix.shape[0]), names=encoding.names, uniforms=1
        )

    def transform(self, uniforms: Floats) -> Matrix:
        return self.points[_choose(self.probs, uniforms[:, 0])]


class Sampled(Law):
    """Any law, as a transformation of uniform numbers. `project` integrates it by quasi-Monte Carlo.

    Parameters
    ----------
    transform : callable or list
        A function from an ``(n, dim)`` array of uniforms on (0, 1) to ``n`` rows of predictors. Or, for
        independent predictors, a list of SciPy distributions.
    dim : int
        The number of uniforms that the function takes for one row.

    Attributes
    ----------
    names : tuple of str
        One for each predictor.
    uniforms : int
        How many uniform numbers make one row.

    Examples
    --------
    >>> Sampled(lambda u: np.c_[u, u**2], dim=1)
    <Sampled law of 2 predictors>
    """

    function: Callable[[Floats], Any]

    def __init__(self, transform: Any, dim: int | None = None) -> None:
        if not callable(transform) or hasattr(transform, "ppf"):
            margins = transform if isinstance(transform, (list, tuple)) else [transform]
            quantiles = [getattr(margin, "ppf", None) or getattr(margin, "icdf", None) for margin in margins]
            if not quantiles or None in quantiles:
                raise InputError(
                    "transform must be a function of uniform numbers, or a list of univariate SciPy "
                    "distributions. For rows that you already have, use Discrete."
                )
            transform, dim = partial(_independent, quantiles), len(quantiles)
        self._set(function=transform, uniforms=check_count("dim", dim, most=MAX_UNIFORMS))
        require_memory(3 * self.uniforms**2, "A trial of transform", "Lower dim")
        try:
            trial = self.transform(np.random.default_rng(0).random((self.uniforms + 2, self.uniforms)))
        except (TypeError, IndexError) as error:
            raise InputError(
                f"transform failed on a matrix of uniforms with {self.uniforms:,} columns ({error}). "
                "Check dim, and give each SciPy distribution its parameters."
            ) from error
        self._set(names=_numbered(trial.shape[1]))

    def transform(self, uniforms: Floats) -> Floats:
        rows = as_numbers("What transform returns", self.function(uniforms), 1, 2)
        if len(rows) != len(uniforms) or not rows.size:
            raise InputError(
                f"transform must return one row for each row of uniforms; got shape {rows.shape} "
                f"for shape {uniforms.shape}."
            )
        return rows.reshape(len(rows), -1)


def _independent(quantiles: list[Any], uniforms: Floats) -> Floats:
    return np.column_stack([quantile(u) for quantile, u in zip(quantiles, uniforms.T, strict=True)])


def _numbered(width: int) -> tuple[str, ...]:
    return tuple([f"x{j}" for j in range(width)])


def _choose(probs: Floats, uniforms: Floats) -> Any:
    totals = np.cumsum(probs)
    return np.searchsorted(totals / totals[-1], uniforms)


def _probabilities(probs: Any, count: int) -> Floats:
    if probs is None:
        return np.full(count, 1 / count)
    values = as_numbers("probs", probs, 1)
    if len(values) != count:
        raise InputError(f"probs must have {count:,} entries, one for each row; got {len(values):,}.")
    if values.min() < 0:
        raise InputError(f"probs must not be negative; entry {values.argmin()} is {values.min():g}.")
    if abs(values.sum() - 1) > 1e-6:
        raise InputError(f"probs must sum to one; they sum to {values.sum():.9g}. Divide them by their sum.")
    return values / values.sum()


def _positive_definite(name: str, given: Any) -> tuple[Floats, Floats]:
    """The matrix and its upper Cholesky factor."""
    matrix = as_numbers(name, given, 0, 2)
    matrix = matrix if matrix.ndim else matrix.reshape(1, 1)
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"{name} must be a square matrix; got shape {matrix.shape}.")
    if not (matrix == matrix.T).all():
        spread = np.sqrt(np.abs(matrix.diagonal()))
        if (np.abs(matrix - matrix.T) > 1e-6 * np.outer(spread, spread)).any():
            raise InputError(f"{name} must be symmetric and positive definite, and it is not symmetric.")
        matrix = np.ascontiguousarray((matrix + matrix.T) / 2)
    root, pivot = cholesky_factor(matrix)
    if pivot < LEAST_PIVOT:
        raise InputError(
            f"{name} is not positive definite: some combination of the predictors has no positive variance. "
            "Remove a constant or redundant predictor, or check the correlations."
        )
    return matrix, root
