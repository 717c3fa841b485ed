"""Adaptive importance sampling of a posterior."""

import numpy as np

from mislogit._core.linalg import inverse_factor
from mislogit._core.replicates import values_at
from mislogit._types import Floats
from mislogit.errors import ConvergenceError
from mislogit.model.inference.profile import coefficient_contrasts
from mislogit.model.model import Model
from mislogit.resampling.priors import Prior
from mislogit.runtime.threads import parallel_map

MAX_ROUNDS = 30
VALUES_A_TASK = 2**17  # rows times draws


def normalised(log_weights: Floats) -> Floats:
    if log_weights.max() == -np.inf:
        raise ConvergenceError("The prior is zero wherever the likelihood is appreciable. Check its support.")
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _effective(log_weights: Floats) -> float:
    return 1 / float(np.square(normalised(log_weights)).sum())


class Sampler:
    """Mirrored draws from a t law, whose tails outlast those of a log-concave posterior."""

    def __init__(
        self,
        model: Model,
        prior: Prior,
        theta: Floats,
        factor: Floats,
        rng: "np.random.Generator",
        threads: int,
    ) -> None:
        self.model, self.prior, self.rng, self.threads = model, prior, rng, threads
        self.df = 4 + len(theta)
        # Begin at the product of normal stand-ins for the likelihood and the prior, found by least squares.
        scale, contrasts = np.sqrt(prior.precision), coefficient_contrasts(model.scaling)
        rotation, triangle = np.linalg.qr(np.r_[factor, scale[:, None] * contrasts])
        self.root = inverse_factor(np.ascontiguousarray(triangle))
        self.centre = theta + self.root @ (
            rotation[len(theta) :].T @ (scale * (prior.mean - contrasts @ theta))
        )

    def draw(self, pairs: int, label: str | None = None) -> tuple[Floats, Floats]:
        """Points in the solver's coordinates, and their log weights."""
        model, k = self.model, len(self.centre)
        units = self.rng.standard_normal((pairs, k)) / np.sqrt(self.rng.chisquare(self.df, (pairs, 1)))
        log_proposal = np.tile(-0.5 * (self.df + k) * np.log1p(np.vecdot(units, units)), 2)
        steps = np.sqrt(self.df) * units @ self.root.T
        thetas = np.r_[self.centre + steps, self.centre - steps]
        log_prior = self.prior.log_density(model.scaling.to_user(np.ascontiguousarray(thetas.T)).T)
        size = max(8, VALUES_A_TASK // model.design.n)
        values = parallel_map(
            lambda first: values_at(model.objective(), thetas[first : first + size]),
            range(0, len(thetas), size),
            self.threads,
            label,
        )
        return thetas, np.nan_to_num(
            np.concatenate(values), nan=-np.inf, neginf=-np.inf
        ) + log_prior - log_proposal

    def adapt(self, final_pairs: int) -> None:
        """Move the proposal to the weighted draws' moments, until that stops helping."""
        k, best = len(self.centre), 0.0
        pairs = max(200, 20 * k, min(final_pairs // 5, 2000))
        for _ in range(MAX_ROUNDS):
            thetas, log_weights = self.draw(pairs)
            if log_weights.max() == -np.inf:
                self.root = 2 * self.root
                continue
            share = _effective(log_weights) / len(thetas)
            if share > 0.7:
                return
            # Flatter weights take a shorter and steadier step.
            enough = min(0.1 * len(thetas), 0.5 * np.isfinite(log_weights).sum())
            while _effective(log_weights) < enough:
                log_weights = 0.7 * log_weights
            weights, effective = normalised(log_weights), _effective(log_weights)
            white = np.linalg.solve(self.root, (thetas - self.centre).T)
            mean = white @ weights
            white -= mean[:, None]
            spread = (white * weights) @ white.T
            # There are k^2 / 2 covariances to learn, so few draws move them only part of the way.
            trust = effective / (effective + k * k)
            size = np.trace(spread) / k if effective > 2 * k else 0.5
            self.centre = self.centre + self.root @ mean
            self.root = self.root @ np.linalg.cholesky(trust * spread + (1 - trust) * size * np.eye(k))
            if 0.05 < share < 1.1 * best:
                return
            best = max(best, share)
