"""How much work a call may do, on how many threads, and how it is watched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mislogit._core.interrupt import poll
from mislogit.errors import InputError
from mislogit.runtime.options import Seed, check_flag, check_positive, make_generator
from mislogit.runtime.progress import progress_bar
from mislogit.runtime.threads import count_threads, parallel_map

DEFAULT_BUDGET = 2e9
SECONDS_PER_STEP = 4e-9  # on one thread; only for the estimate in a refusal
STEPS_PER_THREAD = 1e5  # less work than this does not repay starting a thread
STEPS_FOR_A_BAR = 5e7

Report: TypeAlias = Callable[[float], object]


@dataclass(frozen=True, slots=True)
class Effort:
    exact: bool | None
    budget: float
    seed: Seed
    threads: int
    progress: bool

    def goes_exact(self, steps: float, instead: str) -> bool:
        """Whether to run an exact search of this many steps. Refuses if it was demanded and is too long."""
        if self.exact and steps > self.budget:
            raise InputError(
                f"The exact search takes about {steps:.1e} steps ({_duration(steps * SECONDS_PER_STEP)} on "
                f"one thread), and the budget is {self.budget:.1e}. Raise budget=, or leave out exact=True "
                f"to get {instead}."
            )
        return steps <= self.budget and self.exact is not False

    def generator(self) -> np.random.Generator:
        return make_generator(self.seed)

    def team_size(self, steps: float) -> int:
        return int(max(1, min(self.threads, steps / STEPS_PER_THREAD)))

    def run(
        self, work: Callable[[Any, Report], Any], items: Sequence[Any], steps: float, label: str
    ) -> list[Any]:
        """`work(item, report)` for each item. `report(steps)` moves the bar, and raises after a failure."""
        shown = self.progress and steps >= STEPS_FOR_A_BAR
        with progress_bar(1000, label if shown else None) as advance:
            done = [0.0, 0]

            def report(taken: float) -> None:
                poll()
                done[0] += taken
                reached, before = min(int(1000 * done[0] / steps), 1000), int(done[1])
                done[1] = reached
                advance(reached - before)

            if min(len(items), self.team_size(steps)) == 1:
                return [work(item, report) for item in items]
            return parallel_map(lambda item: work(item, report), items, self.team_size(steps))


def check_effort(exact: Any, budget: Any, seed: Seed, threads: int | None, progress: Any) -> Effort:
    if type(seed) is not int or seed < 0:  # a plain seed waits, since most calls draw nothing
        seed = make_generator(seed)
    return Effort(
        None if exact is None else check_flag("exact", exact),
        check_positive("budget", budget),
        seed,
        count_threads(threads),
        check_flag("progress", progress),
    )


def _duration(seconds: float) -> str:
    for size, unit in ((31_557_600, "years"), (86_400, "days"), (3_600, "hours"), (60, "minutes")):
        if 2 * size <= seconds:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.2g} seconds"
