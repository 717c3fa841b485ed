"""Run a `Grid`.

Every size meets every kind of data as an array, and every other input once, on a kind that rotates.
"""

import shelve
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from contest import time_apart
from harness import Outcome, best_time, format_time
from inputs import INPUTS
from r_peer import RPeer
from untuned import KINDS

from mislogit import SeparationError

SECONDS_A_CELL = 0.04
PEER_TIMES = Path(__file__).parents[1] / ".benchmarks" / "peers"
# BLAS threads spin for a while after their last job, and would slow the next contender.
SETTLING_SECONDS = 0.1
UNTHREADED_SECONDS = 0.003


def _time_peer(module, grid, name, data):
    peer = grid.peers[name]
    try:
        if isinstance(peer, RPeer) or hasattr(peer, "python_variable"):
            seconds, answer = time_apart(module, grid, name, data, SECONDS_A_CELL)
        else:
            seconds, answer = best_time(peer(data), SECONDS_A_CELL)
    except Exception as error:
        print(f"    {name} failed: {str(error)[:80]}")
        return None
    if seconds > UNTHREADED_SECONDS:
        time.sleep(SETTLING_SECONDS)
    return seconds * getattr(peer, "scale", 1), np.asarray(answer, float)


def _cells(grid, data, inputs, peers, peer_result):
    """(input, our time, the fastest accurate peer's time and name) for one data set."""
    for name in inputs:
        form = INPUTS[name]
        X, y = form.make(data["X"], data["y"])
        given = data | {"X": X, "y": y}
        try:
            ours, answer = best_time(grid.ours(given), SECONDS_A_CELL)
        except SeparationError:  # a sample with a rare level, for a call that needs the MLE
            yield name, np.nan, None
            continue
        if name == inputs[0]:
            reference = np.asarray(answer, float)
        charge = best_time(partial(form.to_array, X, y), SECONDS_A_CELL / 4)[0] if form.to_array else 0
        entries = [(peer, peer_result(peer, "array", data), charge) for peer in peers]
        if name == "sparse":
            entries += [
                (peer, peer_result(peer, name, given), 0) for peer in peers if peer in grid.sparse_peers
            ]
        accurate = [
            (result[0] + extra, peer)
            for peer, result, extra in entries
            if result and grid.error(result[1], reference, data) <= grid.tolerance
        ]
        yield name, ours, min(accurate, default=None)


def run_grid(module, grid, peers, words=(), reuse=False):
    """Print each cell whose label has all of `words`. The outcome is the cell with the least ratio."""
    outcomes, times, count = [], {}, 0
    PEER_TIMES.parent.mkdir(exist_ok=True)
    with shelve.open(PEER_TIMES) as kept, warnings.catch_warnings(action="ignore"):
        for step, (n, p) in enumerate(grid.sizes):
            for place, kind in enumerate(grid.kinds):
                label, fresh = f"{n:,} x {p:,}, {kind}", set()
                if not all(word in label for word in words):
                    continue

                def peer_result(peer, form, data, label=label, fresh=fresh):
                    key = f"{grid.name}, {label}, {form}, {peer}"
                    if key not in fresh and not (reuse and key in kept):
                        kept[key] = _time_peer(module, grid, peer, data)
                    fresh.add(key)
                    return kept[key]

                data = grid.prepare(KINDS[kind](np.random.default_rng([n, p, place]), n, p))
                inputs = (
                    grid.inputs[0],
                    *grid.inputs[1:][(place + 2 * step) % len(grid.kinds) :: len(grid.kinds)],
                )
                suited = [peer for peer in peers if grid.suits(peer, data)]
                for name, ours, fastest in _cells(grid, data, inputs, suited, peer_result):
                    cell, verdict, count = f"{label}, {name}", "no accurate peer", count + 1
                    if np.isnan(ours):
                        print(f"  {cell:<44}refused as separated")
                        continue
                    times.setdefault((step, kind), ours)
                    if fastest:
                        outcomes.append(Outcome(cell, ours, fastest[1], fastest[0], grid.target))
                        ratio = outcomes[-1].ratio
                        verdict = f"{ratio:6.1f}x {fastest[1]}{'  <<<' if ratio < grid.target else ''}"
                    print(f"  {cell:<44}{format_time(ours):>10}  {verdict}", flush=True)
    return _worst(grid, outcomes, times, count) if outcomes else None


def _worst(grid, outcomes, times, count):
    worst = min(outcomes, key=lambda outcome: outcome.ratio)
    short = sum(outcome.ratio < grid.target for outcome in outcomes)
    details = [f"worst at {worst.workload}", f"median {median(o.ratio for o in outcomes):.3g}x"]
    details += [f"{short} of {len(outcomes)} cells short"] * bool(short)
    details += [f"{count - len(outcomes)} not compared"] * (count > len(outcomes))
    growths = [times[2, kind] / times[1, kind] for kind in grid.kinds if {(1, kind), (2, kind)} <= set(times)]
    if growths:
        details.append(f"time grows at most {max(growths):.1f}-fold for {grid.growth:g}-fold work")
    return Outcome(grid.name, worst.ours, worst.peer, worst.theirs, grid.target, "; ".join(details))
