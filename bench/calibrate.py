"""Measure error rates by seeded simulation, and exit with 1 if any is outside its promised range.

    uv run bench/calibrate.py [WORD ...] [--share 0.1]

A study runs if its name has every word. Each file in calibration/ holds a list, STUDIES.
"""

import argparse
import sys
import warnings
import zlib

import numpy as np
from harness import collect


def measure(study, share):
    """The rate, and its Monte Carlo error with each data set as one unit."""
    rng = np.random.default_rng(zlib.crc32(study.name.encode()))
    outcomes = [np.atleast_1d(study.replicate(rng)) for _ in range(max(2, round(share * study.replications)))]
    hits, counts = np.array([(outcome.sum(), outcome.size) for outcome in outcomes]).T
    rate = hits.sum() / counts.sum()
    return rate, np.linalg.norm(hits - rate * counts) / counts.sum(), len(outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--share", type=float, default=1.0, help="of each study's replications to run")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    failed = False
    for _, study in collect("calibration", "STUDIES", args.words):
        rate, error, count = measure(study, args.share)
        held = study.least <= rate <= study.most
        failed |= not held
        print(
            f"{study.name:<64}{rate:7.1%} +- {error:.1%} {count:>7,} data sets  "
            f"{'within' if held else 'OUTSIDE'} {study.least:.1%} to {study.most:.1%}",
            flush=True,
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
