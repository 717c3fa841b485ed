"""Running several long paths at once, on a share of the threads each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from mislogit.runtime.options import check_flag
from mislogit.runtime.threads import count_threads, parallel_map, serial_blas

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    """The threads that one piece of work may use, and the label of its progress bar."""

    threads: int
    label: str | None = None

    @classmethod
    def check(cls, threads: int | None, progress: bool, label: str) -> "Job":
        return cls(count_threads(threads), label if check_flag("progress", progress) else None)

    def alone_if(self, small: bool) -> "Job":
        """Small items spend their time in Python, where more threads would only queue for its lock."""
        return replace(self, threads=1) if small else self


def run_jobs(
    function: Callable[[Item, Job], Result], items: Sequence[Item], whole: Job, label: str
) -> list[Result]:
    """`function` of each item, sharing out the threads of `whole`."""
    part = Job(max(1, whole.threads // len(items)))
    with serial_blas:
        return parallel_map(lambda item: function(item, part), items, whole.threads, whole.label and label)
