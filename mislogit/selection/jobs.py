"""Running several long paths at once, so that Ctrl-C stops them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from mislogit.runtime.options import check_flag
from mislogit.runtime.threads import count_threads, parallel_map, serial_blas

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Abandoned(Exception):
    """Another job has failed, so this one's result is not wanted."""


@dataclass(frozen=True)
class Job:
    """The threads that one piece of work may use, and the label of its progress bar."""

    threads: int
    label: str | None = None
    abandoned: Event = field(default_factory=Event)

    @classmethod
    def check(cls, threads: int | None, progress: bool, label: str) -> "Job":
        return cls(count_threads(threads), label if check_flag("progress", progress) else None)

    def poll(self) -> None:
        """Long work calls this often. In the main thread, running any Python also delivers Ctrl-C."""
        if self.abandoned.is_set():
            raise _Abandoned


def run_jobs(
    function: Callable[[Item, Job], Result], items: Sequence[Item], whole: Job, label: str
) -> list[Result]:
    """`function` of each item, sharing out the threads of `whole`."""
    part = Job(max(1, whole.threads // len(items)))

    def run(item: Item) -> Result | None:
        try:
            return function(item, part)
        except _Abandoned:
            return None
        except BaseException:
            part.abandoned.set()
            raise

    try:
        with serial_blas:
            return parallel_map(run, items, whole.threads, whole.label and label)  # type: ignore[arg-type]
    finally:
        part.abandoned.set()
