"""Run a `Race`, with each contender in its own process."""

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from harness import TIMING_SECONDS, Outcome, best_time, format_time
from r_peer import RPeer

OURS = "mislogit"
SECONDS_A_CONTENDER = 600
FAILURES = RuntimeError, subprocess.TimeoutExpired


def time_apart(module, race, name, data, seconds=TIMING_SECONDS):
    """The time and the answer of one contender of a race or a grid, which `module` holds."""
    contender = race.peers.get(name)
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        if isinstance(contender, RPeer):
            return contender.run(folder, data, seconds)
        protocol = 4 if hasattr(contender, "python_variable") else 5  # NumPy 1 cannot read ours in 5
        (folder / "job").write_bytes(pickle.dumps((module, race.name, name, data, seconds), protocol))
        if hasattr(contender, "python_variable"):
            process = _standing(os.environ.get(contender.python_variable, sys.executable))
            print(place, file=process.stdin, flush=True)
            if (reply := process.stdout.readline()) != "\n":
                raise RuntimeError(reply.strip() or "killed")
        else:
            command = [sys.executable, __file__, place]
            done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_A_CONTENDER)
            if done.returncode:
                raise RuntimeError(done.stderr.strip().splitlines()[-1] if done.stderr.strip() else "killed")
        elapsed, answer = pickle.loads((folder / "result").read_bytes())
        return elapsed, np.asarray(answer)


@cache
def _standing(python):
    """One process for a peer with an interpreter of its own, whose imports take longer than a timing."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([python, __file__], text=True, **pipes)


def _serve():
    """Do the job in each folder that is named on a line of the input, and answer with one line."""
    for line in sys.stdin:
        try:
            _work(Path(line.strip()))
            print(flush=True)
        except Exception as error:
            print(repr(error), flush=True)


def _work(folder):
    warnings.simplefilter("ignore")
    module, race_name, name, data, seconds = pickle.loads((folder / "job").read_bytes())
    race = next(race for race in importlib.import_module(module).RACES if race.name == race_name)
    elapsed, answer = best_time((race.ours if name == OURS else race.peers[name])(data), seconds)
    (folder / "result").write_bytes(pickle.dumps((elapsed, np.asarray(answer, dtype=float).tolist())))


def run_race(module, race, peers):
    """Print each contender's time. The outcome is against the fastest accurate peer, if there is one."""
    data, accurate = race.data(), {}
    ours, reference = time_apart(module, race, OURS, data)
    print(f"  {OURS:<28}{format_time(ours):>10}", flush=True)
    for name in peers:
        try:
            seconds, answer = time_apart(module, race, name, data)
        except FAILURES as error:
            print(f"  {name:<28}{'not run':>10}  {str(error)[:80]}")
            continue
        error = race.error(answer, reference, data)
        if error <= race.tolerance:
            accurate[name] = seconds * getattr(race.peers[name], "scale", 1)
        verdict = "" if name in accurate else "  (not accurate, so not counted)"
        print(f"  {name:<28}{format_time(seconds):>10}  error {error:.0e}{verdict}", flush=True)
    if not accurate:
        return None
    fastest = min(accurate, key=accurate.get)
    return Outcome(race.name, ours, fastest, accurate[fastest], race.target)


if __name__ == "__main__":
    _work(Path(sys.argv[1])) if sys.argv[1:] else _serve()
