"""Leaks: up to 100,000 of each call, and of its refusals, leave memory and reference counts as they were.

A slow call is repeated for STRESS_SECONDS of CPU time (default 10). The allocators' own counts are exact
enough to show a leak of one small block a call in two thousand calls.
"""

import ctypes
import gc
import os
import sys
import time
from contextlib import suppress

import numpy as np
from public_calls import CALLS, arguments
from stresses.workloads import status_bytes

import mislogit as ml

CASES = CALLS
MOST_CALLS = 100_000
SECONDS = float(os.environ.get("STRESS_SECONDS", 10))
# Caches may grow by these amounts, however many the calls.
SLACK = {"malloc bytes": 50_000, "Python blocks": 100, "objects": 50, "resident bytes": 8_000_000}


class MallocInfo(ctypes.Structure):
    _fields_ = (("fields", ctypes.c_size_t * 10),)


def usage():
    gc.collect()
    sys._clear_type_cache()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    fields = mallinfo().fields
    in_use = fields[4] + fields[7]  # mapped, and in the heap
    return np.array([in_use, sys.getallocatedblocks(), len(gc.get_objects()), status_bytes("VmRSS")])


def spoiled(given):
    """Arguments that are refused, early or late: each one with a NaN, cut short, or constant."""
    for key, array in given.items():
        gap = array.astype(float)
        gap.flat[-1] = np.nan
        yield from (given | {key: bad} for bad in (gap, array[:-1], np.ones_like(array)))


def repeat(call, variants, most, seconds):
    end, count = time.process_time() + seconds, 0
    while count < most and (count < 2 * len(variants) or time.process_time() < end):
        with suppress(ValueError, ml.MislogitError):
            call(**variants[count % len(variants)])
        count += 1
    return count


def check(call):
    given, reports = arguments(call), []
    for label, variants in {"calls": [given], "bad calls": list(spoiled(given))}.items():
        if not variants:
            continue
        arrays = [array for variant in variants for array in variant.values()]
        shared = [*arrays, *(array.dtype for array in arrays)]
        repeat(call, variants, 2000, SECONDS / 4)
        before, references = usage(), np.array([*map(sys.getrefcount, shared)])
        count = repeat(call, variants, MOST_CALLS, SECONDS)
        growth = dict(zip(SLACK, (usage() - before).tolist(), strict=True))
        drift = [*map(sys.getrefcount, shared)] - references
        reports.append(f"{count:,} {label}, {growth['malloc bytes']:+,} bytes")
        assert all(growth[name] <= SLACK[name] for name in SLACK), f"{count:,} {label}: {growth}"
        assert not drift[: len(arrays)].any(), f"{label}: an input's reference count changed"
        # Only a fall can do harm, and NumPy 2.4's own `zeros` adds a reference in each call.
        assert drift.min(initial=0) > -20, f"{label}: a dtype lost references"
    return "; ".join(reports)
