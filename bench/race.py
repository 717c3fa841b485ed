"""Race mislogit against the installed peers, each in its own process, and print the ratios.

    uv run --group peers bench/race.py [WORD ...] [--only CONTENDER]

A race runs if its name has every word. R peers use the Rscript programs listed in $RSCRIPT, or the one on
the PATH. Each file in races/ holds a list, RACES.
"""

import argparse
import importlib
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from harness import RPeer, best_time, collect

OURS = "mislogit"
SECONDS_A_CONTENDER = 600


def run_python(folder, module, race, name, python=sys.executable):
    command = [python, __file__, "--worker", str(folder), module, race.name, name]
    done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_A_CONTENDER)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1] if done.stderr.strip() else "killed")
    return pickle.loads((folder / "result").read_bytes())


def work(folder, module, race_name, name):
    warnings.simplefilter("ignore")
    race = next(race for race in importlib.import_module(module).RACES if race.name == race_name)
    call = (race.ours if name == OURS else race.peers[name])(pickle.loads(Path(folder, "data").read_bytes()))
    seconds, answer = best_time(call)
    Path(folder, "result").write_bytes(pickle.dumps((seconds, np.asarray(answer, dtype=float).tolist())))


def format_time(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size or unit == "us":
            return f"{seconds / size:.3g} {unit}"


def run_race(module, race, only):
    print(race.name, flush=True)
    data, accurate = race.data(), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "data").write_bytes(pickle.dumps(data))
        ours, reference = run_python(folder, module, race, OURS)
        print(f"  {OURS:<28}{format_time(ours):>10}", flush=True)
        for name, peer in race.peers.items():
            if only and only not in name:
                continue
            try:
                if isinstance(peer, RPeer):
                    seconds, answer = peer.run(folder, data, SECONDS_A_CONTENDER)
                else:
                    python = os.environ.get(getattr(peer, "python_variable", ""), sys.executable)
                    seconds, answer = run_python(folder, module, race, name, python)
            except (RuntimeError, subprocess.TimeoutExpired) as error:
                print(f"  {name:<28}{'not run':>10}  {str(error)[:80]}")
                continue
            error = race.error(np.asarray(answer), np.asarray(reference), data)
            if error <= race.tolerance:
                accurate[name] = seconds
            verdict = "" if name in accurate else "  (not accurate, so not counted)"
            print(f"  {name:<28}{format_time(seconds):>10}  error {error:.0e}{verdict}", flush=True)
    if accurate:
        fastest = min(accurate, key=accurate.get)
        ratio = accurate[fastest] / ours
        goal = (
            f"; target {race.target:g}x {'met' if ratio >= race.target else 'NOT MET'}" if race.target else ""
        )
        print(f"  => {ratio:.1f}x {fastest}{goal}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--only", help="run only the peers whose names have this text")
    parser.add_argument("--worker", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        work(*args.worker)
        return
    for module, race in collect("races", "RACES", args.words):
        run_race(module, race, args.only)


if __name__ == "__main__":
    main()
