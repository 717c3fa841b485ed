"""Our threads, and keeping BLAS's out of their way.

No thread outlives the call that started it, because pools and OpenMP hang after `fork`.
"""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from mislogit._core.interrupt import poll, watched
from mislogit.runtime.memory import affordable_threads
from mislogit.runtime.options import check_count
from mislogit.runtime.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024


def count_threads(threads: int | None) -> int:
    """The `threads` option as a number: None means the CPUs that this process may use."""
    if threads is not None:
        threads = check_count("threads", threads, most=MAX_THREADS)
    else:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return affordable_threads(threads)


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are already loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # From threadpoolctl 3.8, OpenBLAS ignores all other threads until the one that set it lets go.
    if release := getattr(library, "clear_controlling_thread", None):
        release()


class _SerialBlas:
    """Holds BLAS at one thread. The limit is process-wide, so the last user to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._counts: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                # The controller's own `limit` also describes each library, which a small fit notices.
                self._counts = [library.get_num_threads() for library in _blas_libraries()]
                for library in _blas_libraries():
                    _set_threads(library, 1)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore()

    def _restore(self) -> None:
        for library, count in zip(_blas_libraries(), self._counts, strict=True):
            _set_threads(library, count)

    def reset_in_child(self) -> None:
        """The threads that held the lock or the limit do not exist after `fork`."""
        self._lock = threading.Lock()
        if self._users:
            self._users = 0
            self._restore()


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset_in_child)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, label: str | None = None
) -> list[Result]:
    """`function` of each item, in order. After Ctrl-C or an error, running items end at their next `poll`.

    `function` should spend its time in a kernel that releases the GIL. `label` names the progress bar.
    """
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))
    failures: list[BaseException] = []
    chain = (*watched.get(), failures)

    def work(advance: Callable[[int], object]) -> None:
        token = watched.set(chain)
        try:
            while True:
                poll()
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
                advance(1)
        except BaseException as failure:
            failures.append(failure)
        finally:
            watched.reset(token)

    with progress_bar(len(items), label) as advance:
        _run_on_threads(partial(work, advance), min(threads, len(items)), failures)
    if failures:
        try:
            raise failures[0]
        finally:
            failures.clear()  # or a cycle through the traceback would keep the call's arrays alive
    return results


def _run_on_threads(work: Callable[[], None], count: int, failures: list[BaseException]) -> None:
    """The caller is one of them, and waits for the rest even if it is interrupted."""
    helpers: list[tuple[threading.Thread, threading.Event]] = []

    def assist(done: threading.Event) -> None:
        try:
            work()
        finally:
            done.set()

    try:
        with suppress(RuntimeError):  # under a cap on threads or memory, fewer do the work
            for _ in range(count - 1):
                helpers.append((threading.Thread(target=assist, args=[done := threading.Event()]), done))
                helpers[-1][0].start()
        work()
        # Before Python 3.13, an interrupted `join` takes a running thread to have ended.
        for helper, done in helpers:
            if helper.ident:
                done.wait()
    except BaseException as failure:
        failures.append(failure)
    for helper, _ in helpers:
        if helper.is_alive():
            helper.join()
