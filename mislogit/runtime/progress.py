"""Progress bars."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _bar_type() -> Any:
    from tqdm import tqdm

    # tqdm's monitor is a thread that would outlive the call.
    return type("Bar", (tqdm,), {"monitor_interval": 0})


@contextmanager
def progress_bar(total: int, label: str | None) -> Iterator[Callable[[int], object]]:
    """Yield `advance(count)`. A bar shows after a second's work at a terminal, unless `label` is None."""
    # tqdm would ask about the terminal too, but only after a set-up that a small call notices.
    if label is None or not getattr(sys.stderr, "isatty", lambda: True)():
        yield lambda count: None
        return
    with _bar_type()(total=total, desc=label, delay=1, miniters=1, disable=None, leave=False) as bar:
        yield bar.update
