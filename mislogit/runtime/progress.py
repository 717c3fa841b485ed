"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(total: int, label: str | None) -> Iterator[Callable[[int], object]]:
    """Yield `advance(count)`. A bar shows after a second's work at a terminal, unless `label` is None."""
    if label is None:
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=label, delay=1, disable=None, leave=False) as bar:
        yield bar.update
