"""What races and calibration studies are made of."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from inputs import INPUTS
from untuned import KINDS

TIMING_SECONDS = 0.7
# A call that takes this many times the timing period is made only once.
LONG = 15


def collect(package, attribute, words):
    """(module name, item) for each item in the package whose module and name have every word."""
    for path in sorted((Path(__file__).parent / package).glob("*.py")):
        module = f"{package}.{path.stem}"
        for item in getattr(importlib.import_module(module), attribute, ()):
            if all(word in f"{path.stem}: {item.name}" for word in words):
                yield module, item


def best_time(call, seconds=TIMING_SECONDS):
    """The least time of a call over about `seconds`, and its answer.

    The first call only warms up, unless it is long.
    """
    start = time.perf_counter()
    answer = call()
    best = time.perf_counter() - start
    if best > LONG * seconds:
        return best, answer
    spent, rounds, batch = 0.0, 0, 1
    while spent < seconds or (rounds < 3 and spent < 4 * seconds):
        start = time.perf_counter()
        for _ in range(batch):
            call()
        elapsed = time.perf_counter() - start
        best, spent, rounds = min(best, elapsed / batch), spent + elapsed, rounds + 1
        batch = max(1, int(seconds / 30 / best))
    return best, answer


def format_time(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size or unit == "µs":
            return f"{seconds / size:.3g} {unit}"


def relative_error(answer, reference, data):
    """Over as many leading entries as the peer gives."""
    reference = reference.ravel()[: answer.size]
    return np.max(np.abs(answer.ravel() - reference) / np.maximum(1, np.abs(reference)))


@dataclass(frozen=True)
class Race:
    """`data()` gives a dict. A contender takes it, and returns the call to time, which returns numbers.

    A contender with a `python_variable` attribute runs under the interpreter that this variable names.
    One that does only a share of the job has a `scale` attribute, which multiplies its time.
    A peer counts if `error(its answer, ours, data)` is within `tolerance`.
    """

    name: str
    data: Callable
    ours: Callable
    peers: dict
    target: float | None = None
    tolerance: float = 1e-4
    error: Callable = relative_error


@dataclass(frozen=True)
class Grid:
    """One function, raced at three `sizes` (n, p), on each kind of data, through each kind of input.

    Contenders are as in a `Race`. `prepare(data)` adds whatever else they need to "X" and "y". Ours gets
    those two as each of `inputs`; peers get arrays, and those in `sparse_peers` a sparse matrix too.
    A peer is passed over on data for which `suits(its name, data)` is false.
    `growth` is how much more work the job itself takes at the last size than at the one before.
    """

    name: str
    sizes: tuple
    ours: Callable
    peers: dict
    prepare: Callable = dict
    inputs: tuple = tuple(INPUTS)
    kinds: tuple = tuple(KINDS)
    sparse_peers: tuple = ()
    suits: Callable = lambda peer, data: True
    growth: float = 10
    target: float = 2
    tolerance: float = 1e-4
    error: Callable = relative_error


@dataclass(frozen=True)
class Outcome:
    """One row of the table of ratios. Times are in seconds."""

    workload: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    detail: str = ""

    @property
    def ratio(self):
        return self.theirs / self.ours


@dataclass(frozen=True)
class Study:
    """`replicate(rng)` makes one data set and returns a bool, or an array of them that may be empty.

    The share that is true must lie from `least` to `most`.
    """

    name: str
    replicate: Callable
    replications: int
    least: float = 0.0
    most: float = 1.0
