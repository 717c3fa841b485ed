"""Dealing people into folds, for cross-validation and for sample splitting."""

from dataclasses import dataclass, replace

import numpy as np

from mislogit._types import Floats, Indices
from mislogit.data import Problem
from mislogit.errors import InputError

MOST_PEOPLE = 10**9  # NumPy's limit for drawing without replacement


@dataclass(frozen=True)
class Folds:
    """Each row's fold or, where a row stands for several people, its events and non-events in each fold."""

    problem: Problem
    count: int
    of_row: Indices | None = None
    people: tuple[Floats, Floats] | None = None  # each is folds x rows

    def split(self, fold: int) -> tuple[Problem, Problem]:
        """The people outside the fold, and those in it. Both keep every row, and differ in their weights."""
        if self.people is None:
            inside = self.of_row == fold
            counts = np.ones(len(self.problem.y)) if self.problem.counts is None else self.problem.counts
            return self._part(self.problem.y, counts * ~inside), self._part(self.problem.y, counts * inside)
        events, others = (people[fold] for people in self.people)
        all_events, all_others = _classes(self.problem)
        outside = all_events - events, all_others - others
        first, second = (self._part(e / np.maximum(e + o, 1), e + o) for e, o in (outside, (events, others)))
        return first, second

    def _part(self, y: Floats, counts: Floats) -> Problem:
        sampling = self.problem.sampling
        weight = counts if sampling is None else counts * sampling
        return replace(self.problem, y=y, counts=counts, weight=weight, trials=None)


def _classes(problem: Problem) -> tuple[Floats, Floats]:
    """The events and non-events of each row that has weight."""
    counts = np.ones(len(problem.y)) if problem.counts is None else problem.counts
    if problem.sampling is not None:
        counts = counts * (problem.sampling > 0)
    events = counts * problem.y
    events = np.where(np.abs(events - np.rint(events)) < 1e-6, np.rint(events), events)
    return events, counts - events


def smaller_class(problem: Problem) -> float:
    return min(float(people.sum()) for people in _classes(problem))


def deal(problem: Problem, count: int, groups: Indices | None, rng: "np.random.Generator") -> Folds:
    """Random folds with like shares of events. A group stays whole; without groups, a row need not."""
    classes = _classes(problem)
    if groups is not None:
        return Folds(problem, count, _deal_groups(groups, *classes, count, rng)[groups])
    people = classes[0] + classes[1]
    if all((part == np.rint(part)).all() for part in classes) and people.max() > 1:
        if people.sum() >= MOST_PEOPLE:
            raise InputError(
                f"Folds can be drawn for fewer than {MOST_PEOPLE:,} people; got {people.sum():,.0f}."
            )
        _require_enough(people.sum(), count, "people")
        events = _deal_people(classes[0], count, rng)
        return Folds(problem, count, people=(events, _deal_people(classes[1], count, rng)[::-1]))
    _require_enough((people > 0).sum(), count, "rows")
    order = rng.permutation(len(people))
    order = order[np.lexsort((problem.y[order], people[order] == 0))]
    of_row = np.empty(len(order), np.intp)
    of_row[order] = np.arange(len(order)) % count
    return Folds(problem, count, of_row)


def _require_enough(available: float, count: int, what: str) -> None:
    if available < count:
        raise InputError(f"{count:,} folds need as many {what}, but there are only {available:,.0f}.")


def _deal_people(counts: Floats, folds: int, rng: "np.random.Generator") -> Floats:
    left, dealt = counts.astype(np.int64), np.empty((folds, len(counts)))
    for fold in range(folds):
        dealt[fold] = drawn = rng.multivariate_hypergeometric(left, left.sum() // (folds - fold))
        left -= drawn
    return dealt


def _deal_groups(
    groups: Indices, events: Floats, others: Floats, folds: int, rng: "np.random.Generator"
) -> Indices:
    """Each group's fold. Going from large groups to small, each round deals one to each fold at random."""
    events, others = (np.bincount(groups, part).astype(float) for part in (events, others))
    _require_enough((events + others > 0).sum(), folds, "groups")
    rarer = events if events.sum() <= others.sum() else others
    order = rng.permutation(len(events))
    order = order[np.lexsort((-(events + others)[order], -rarer[order]))]
    rounds = np.tile(np.arange(folds), (-(-len(order) // folds), 1))
    of_group = np.empty(len(order), np.intp)
    of_group[order] = rng.permuted(rounds, axis=1).ravel()[: len(order)]
    return of_group
