"""What races and calibration studies are made of."""

import importlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TIMING_SECONDS = 0.7


def collect(package, attribute, words):
    """(module name, item) for each item in the package whose module and name have every word."""
    for path in sorted((Path(__file__).parent / package).glob("*.py")):
        module = f"{package}.{path.stem}"
        for item in getattr(importlib.import_module(module), attribute, ()):
            if all(word in f"{path.stem}: {item.name}" for word in words):
                yield module, item


def best_time(call):
    """The least time of a call, and its answer. The first call only warms up, unless it is long."""
    start = time.perf_counter()
    answer = call()
    best = time.perf_counter() - start
    if best > 20:
        return best, answer
    spent, rounds, batch = 0.0, 0, 1
    while spent < TIMING_SECONDS or (rounds < 3 and spent < 3):
        start = time.perf_counter()
        for _ in range(batch):
            call()
        elapsed = time.perf_counter() - start
        best, spent, rounds = min(best, elapsed / batch), spent + elapsed, rounds + 1
        batch = max(1, int(0.02 / best))
    return best, answer


def relative_error(answer, reference, data):
    """Over as many leading entries as the peer gives."""
    reference = reference.ravel()[: answer.size]
    return np.max(np.abs(answer.ravel() - reference) / np.maximum(1, np.abs(reference)))


@dataclass(frozen=True)
class Race:
    """`data()` gives a dict. A contender takes it, and returns the call to time, which returns numbers.

    A contender with a `python_variable` attribute runs under the interpreter that this variable names.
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
class RPeer:
    """`setup` runs once, with the data's arrays as variables. `call` is timed as `best_time` does."""

    package: str
    call: str
    setup: str = ""

    def run(self, folder, data, timeout):
        rscript = self._find_rscript()
        lines = [f"suppressMessages(library({self.package}))"]
        for name, values in data.items():
            if isinstance(values, np.ndarray):
                values.astype(float).T.tofile(folder / f"{name}.bin")
                lines.append(f"{name} <- readBin('{name}.bin', 'double', {values.size})")
                if values.ndim > 1:
                    lines.append(f"dim({name}) <- c{values.shape}")
        script = f"""
            {"; ".join(lines)}
            {self.setup}
            call <- function() {{ {self.call} }}
            now <- function() as.numeric(Sys.time())
            start <- now(); answer <- call(); best <- now() - start
            spent <- 0; rounds <- 0; batch <- 1
            while (best <= 20 && (spent < {TIMING_SECONDS} || (rounds < 3 && spent < 3))) {{
                start <- now(); for (i in seq_len(batch)) call(); elapsed <- now() - start
                best <- min(best, elapsed / batch); spent <- spent + elapsed; rounds <- rounds + 1
                batch <- max(1, floor(0.02 / best))
            }}
            writeBin(c(best, as.numeric(answer)), 'result.bin')
        """
        (folder / "peer.R").write_text(script)
        done = subprocess.run(
            [rscript, "peer.R"], cwd=folder, capture_output=True, text=True, timeout=timeout
        )
        if done.returncode:
            raise RuntimeError(" ".join(done.stderr.split()))
        result = np.fromfile(folder / "result.bin")
        return result[0], result[1:]

    def _find_rscript(self):
        for rscript in os.environ.get("RSCRIPT", "Rscript").split(os.pathsep):
            probe = [rscript, "-e", f"quit(status = !nzchar(system.file(package = '{self.package}')))"]
            if shutil.which(rscript) and not subprocess.run(probe, capture_output=True).returncode:
                return rscript
        raise RuntimeError(f"no R with {self.package}")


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
