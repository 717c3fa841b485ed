"""Refusing work that would not fit in memory, before it starts.

Waiting for an allocation to fail is not enough: Linux grants pages lazily, and kills the process that
touches too many. Other systems swap or refuse, so only Linux's limits are read.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from time import monotonic

from mislogit.errors import MemoryLimitError

CAPS: tuple[tuple[int, str, str], ...] = ()  # each with the field of /proc/self/status that counts toward it
if sys.platform == "linux":
    import resource

    CAPS = (resource.RLIMIT_AS, "VmSize", "v"), (resource.RLIMIT_DATA, "VmData", "d")

UNCHECKED_BYTES = 64e6  # reading the limits takes far less time than filling this much
# Address space is taken without being filled, and OpenBLAS hangs or exits when it finds none.
ADDRESS_RESERVE = 100e6  # for the calling thread's BLAS buffers
THREAD_SPACE = 140e6  # a stack, an arena of malloc's and those buffers
THREADS_SHARE = 0.25  # of what a cap leaves
SCIPY_SPACE, SCIPY_SPACE_A_CPU = 130e6, 42e6  # to load its libraries, and start its BLAS's threads
PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
# By the controller that /proc/self/cgroup names, which is none in version 2: the files of the limit and of
# the use, and the prefix of the counts of cached pages.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_memory(doubles: float, what: str, advice: str, *sizes: int) -> None:
    """Refuse a need for this many more 8-byte numbers. `sizes` fill the fields of `what`, if it is shown."""
    if 8 * doubles > UNCHECKED_BYTES:
        _check(8 * doubles, what.format(*(f"{size:,}" for size in sizes)), advice)


def _check(needed: float, what: str, advice: str) -> None:
    if os.environ.get("MISLOGIT_CHECK_MEMORY") == "0":
        return
    left, place = min(_allowances(), default=(needed, ""))
    if needed > left:
        raise MemoryLimitError(
            f"{what} would need about {_in_units(needed)} of memory, and only {_in_units(max(left, 0))} is "
            f"left {place}. {advice}, or run with more memory."
        )


def _in_units(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def affordable_threads(threads: int) -> int:
    """Fewer, if a cap on address space leaves too little for so many."""
    if threads > 1 and _is_capped(monotonic() // 1):
        for left, _ in _address_space():
            threads = min(threads, 1 + int(THREADS_SHARE * max(left, 0) / THREAD_SPACE))
    return threads


@lru_cache(1)
def _is_capped(second: float) -> bool:
    """Asked once a second, since a small fit would notice the system calls."""
    return bool(_address_space())


def _address_space() -> list[tuple[float, str]]:
    """The bytes left under each cap that is set, and its flag in `ulimit`."""
    found = []
    for kind, field, flag in CAPS:
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            with suppress(OSError, KeyError):
                used = 1024 * _read_counts(PROC / "self/status")[field] + ADDRESS_RESERVE
                if "scipy.linalg" not in sys.modules:
                    used += SCIPY_SPACE + SCIPY_SPACE_A_CPU * _blas_threads()
                found.append((limit - used, flag))
    return found


def _blas_threads() -> int:
    asked = os.environ.get("OPENBLAS_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return min(len(os.sched_getaffinity(0)), int(asked) if asked.isdecimal() else 64)


def _allowances() -> Iterator[tuple[float, str]]:
    """The bytes left under each limit that can be read."""
    with suppress(OSError, KeyError):
        machine = _read_counts(PROC / "meminfo")
        yield 1024 * (machine["MemAvailable"] + machine["SwapFree"]), "on this machine"
    for left, flag in _address_space():
        yield (1 - THREADS_SHARE) * left, f"under `ulimit -{flag}`"
    with suppress(OSError, ValueError):
        for line in (PROC / "self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in CGROUP_FILES:
                # A scheduler puts its limit on an ancestor, and a container sees its own as the root.
                group = Path(path.lstrip("/"))
                for level in (group, *group.parents):
                    yield from _cgroup_allowance(CGROUPS / controller / level, *CGROUP_FILES[controller])


def _cgroup_allowance(folder: Path, limit: str, use: str, prefix: str) -> Iterator[tuple[float, str]]:
    with suppress(OSError, ValueError):  # no such level, or a limit of "max"
        left = int((folder / limit).read_text()) - int((folder / use).read_text())
        counts = _read_counts(folder / "memory.stat")
        cache = sum(counts.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
        yield left + cache, "under the limit of this container or job"


def _read_counts(path: Path) -> dict[str, int]:
    lines = (line.split() for line in path.read_text(errors="replace").splitlines())
    return {words[0].rstrip(":"): int(words[1]) for words in lines if len(words) > 1 and words[1].isdecimal()}
