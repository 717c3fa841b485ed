"""Count exact recoveries of the support by `select` and by abess, on the same data sets.

    uv run --group peers bench/recovery.py [WORD ...] [--repeats 30]

A cell of examples/support_recovery.py runs if its name has every word. Exits with 1 if abess wins one.
"""

import argparse
import sys

import numpy as np
from abess import LogisticRegression
from calibration.selection import EXAMPLE

import mislogit as ml


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=30)
    args, beaten = parser.parse_args(), False
    for model, rho in EXAMPLE["CELLS"]:
        if all(word in f"{model}, rho {rho}" for word in args.words):
            ours = theirs = 0
            for seed in range(args.repeats):
                X, y, truth = EXAMPLE["simulate"](model, rho, seed)
                ours += ml.select(X, y, threads=1).support.tolist() == truth
                theirs += np.flatnonzero(LogisticRegression().fit(X, 1 * y).coef_).tolist() == truth
            print(f"{model}, rho {rho}: select {ours}, abess {theirs} of {args.repeats}", flush=True)
            beaten |= theirs > ours
    return int(beaten)


if __name__ == "__main__":
    sys.exit(main())
