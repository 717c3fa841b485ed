"""The least GIC among the prefixes of several orderings.

A longer prefix has a smaller deviance, so one refit bounds the criterion of all the shorter ones. Most
prefixes are ruled out that way without being refitted, and the winner is the same.
"""

from contextlib import suppress
from dataclasses import dataclass
from math import log

import numpy as np

from mislogit._core.interrupt import poll
from mislogit._types import Floats, Indices
from mislogit.selection.chain import Chain, Dependent, Refit
from mislogit.selection.lasso import Lasso
from mislogit.selection.linear import Step, count_people
from mislogit.selection.taming import Tamed

Support = frozenset[int]  # without the forced columns

SIZES_PAST_WINNER = 5
MOST_FOR_WALD = 500


@dataclass(frozen=True)
class Criterion:
    per_column: float
    with_misfit: bool = False


@dataclass
class Ordering:
    columns: Indices
    start: Step  # the Lasso fit that gave it


class Search:
    def __init__(self, lasso: Lasso, criterion: Criterion, max_size: int, tamed: Tamed | None) -> None:
        self.lasso, self.criterion, self.tamed = lasso, criterion, tamed
        self.forced = forced = lasso.basis
        self.null = Step(forced, lasso.coef[forced], lasso.intercept, lasso.start_loss)
        self.room = int((lasso.weight > 0).sum()) - lasso.problem.intercept - len(forced)
        self.max_size = min(max_size, self.room)
        self.refits: dict[Support, Refit] = {}
        self.scores: dict[Support, float] = {}
        self.searched: set[bytes] = set()
        self.floor = 0.0  # no candidate has a smaller deviance
        # Some k of p columns separate up to (n p)^k labellings of n rows. A column that separates pays
        # for that chance, whatever the criterion asks of the others.
        chance = 2 * log(count_people(lasso.problem) * max(int(lasso.usable.sum()), 1))
        self.surcharge = max(chance - criterion.per_column, 0)
        self.best: Support = frozenset()
        self.scores[self.best] = 2 * count_people(lasso.problem) * lasso.start_loss
        if criterion.with_misfit and len(forced):
            chain = self._chain(Ordering(forced[:0], self.null), 0)
            self.scores[self.best] += 0 if chain.refit(0).separated else chain.misfit()

    def order_by_lasso(self, screen: Lasso, step: Step) -> Ordering:
        """`step` is a fit of `screen`, which is no start for the refits if its columns were clipped."""
        penalised = ~self.lasso.free[step.columns]
        columns = step.columns[penalised].astype(np.intp)
        size = np.abs(step.coef[penalised]) * screen.moments.spread[columns]
        return Ordering(
            columns[np.argsort(-size, kind="stable")], step if screen is self.lasso else self.null
        )

    def order_by_wald(self, orderings: list[Ordering]) -> None:
        """Reorder in place. Wald statistics need a maximum, so from the first support without one on,
        the Lasso's order stands."""
        ranked: dict[Support, Indices] = {}  # neighbouring lambdas often share a support
        for ordering in orderings:
            while size := min(len(ordering.columns), MOST_FOR_WALD, self.room):
                if (support := frozenset(ordering.columns[:size].tolist())) in ranked:
                    ordering.columns[:size] = ranked[support]
                    break
                chain = self._chain(ordering, size)
                try:
                    refit = chain.refit(size)
                    if refit.separated:
                        return
                    if not refit.diverging:
                        ranks = np.argsort(-chain.wald_statistics(), kind="stable")
                        ordering.columns[:size] = ranked[support] = ordering.columns[ranks]
                    break
                except Dependent as dependent:
                    ordering.columns = ordering.columns[~np.isin(ordering.columns, dependent.columns)]

    def _chain(self, ordering: Ordering, size: int) -> Chain:
        lasso, coef = self.lasso, np.zeros(len(self.lasso.coef))
        coef[ordering.start.columns] = ordering.start.coef
        return Chain(
            lasso.problem, lasso.moments, self.forced, ordering.columns[:size], coef,
            ordering.start.intercept, lasso.job.threads, self.tamed,
        )  # fmt: skip

    def _longest(self, floor: float) -> int:
        """The exact size cap: with a deviance of `floor` or more, a larger model cannot win."""
        return int(min((self.scores[self.best] - floor) / self.criterion.per_column, self.max_size))

    def _visit(self, chain: Chain, size: int, always: bool = False) -> Refit:
        """Refit a prefix, and score it if it might win or if `always`."""
        poll()
        model = frozenset(chain.columns[len(self.forced) :][:size].tolist())
        if model in self.scores or (model in self.refits and not always):
            return self.refits[model]
        refit = self.refits[model] = chain.refit(size)
        score = refit.deviance + self.criterion.per_column * size
        if refit.diverging:
            score += self.surcharge * refit.diverging
        elif self.criterion.with_misfit:
            if not always and score > self.scores[self.best]:
                return refit
            score += chain.misfit()
        self.scores[model] = score
        if (score, size) < (self.scores[self.best], len(self.best)):
            self.best = model
        return refit

    def bound_by_union(self, orderings: list[Ordering]) -> None:
        """On tall data one refit of every candidate column is cheap, and caps all the chains."""
        union = np.unique(np.concatenate([ordering.columns for ordering in orderings]))
        sizes = np.minimum([len(ordering.columns) for ordering in orderings], self._longest(0))
        if 2 * len(union) ** 2 < np.square(sizes).sum():
            with suppress(Dependent):
                chain = self._chain(Ordering(union, orderings[-1].start), len(union))
                self.floor = chain.refit(len(union), for_floor=True).floor

    def run(self, ordering: Ordering) -> None:
        """Search the prefixes of one ordering, which loses any column that earlier ones explain."""
        while size := min(len(ordering.columns), self._longest(self.floor)):
            if (prefixes := ordering.columns[:size].tobytes()) in self.searched:
                return
            try:
                self._narrow(self._chain(ordering, size), size)
                return self.searched.add(prefixes)
            except Dependent as dependent:
                ordering.columns = ordering.columns[~np.isin(ordering.columns, dependent.columns)]

    def _narrow(self, chain: Chain, size: int) -> None:
        ranges = [(1, size, self.floor, False)]
        while ranges:
            low, high, floor, halve = ranges.pop()
            high = min(high, self._longest(floor))
            if low > high:
                continue
            probe = (low + high) // 2 if halve else high
            refit = self._visit(chain, probe)
            if not refit.separated:  # past a complete separation, more columns only cost more
                ranges.append((probe + 1, high, floor, halve))
            ranges.append((low, probe - 1, max(floor, refit.floor), refit.separated))

    def by_size(self, orderings: list[Ordering]) -> tuple[list[Support], Floats]:
        """The best model that was refitted at each size, after filling in the winner's own ordering."""
        size = len(self.best)
        fitting = [o for o in orderings if frozenset(o.columns[:size].tolist()) == self.best]
        ordering = max(fitting, key=lambda o: min(len(o.columns), size + SIZES_PAST_WINNER))
        last = min(len(ordering.columns), size + SIZES_PAST_WINNER, self.max_size)
        chain, reached = self._chain(ordering, last), 0
        with suppress(Dependent):
            while reached < last:
                refit = self._visit(chain, reached + 1, always=True)
                reached += 1
                if reached >= size and refit.separated:
                    break
        models = {
            len(model): model for model in sorted(self.scores, key=self.scores.__getitem__, reverse=True)
        }
        models[len(self.best)] = self.best
        chosen = [models[k] for k in range(reached + 1)]
        return chosen, np.array([self.scores[model] for model in chosen])
