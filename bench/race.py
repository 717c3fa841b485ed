"""Race mislogit against the installed peers, and print the ratios.

    uv run --group peers bench/race.py [WORD ...] [--write]

An entry runs if "FILE: its name" has every word. Each file in races/ and grids/ holds a list, RACES: of
single workloads in the first, and of grids over sizes, kinds of data and inputs in the second. R peers use
the Rscript programs listed in $RSCRIPT, or the one on the PATH.
"""

import argparse

from contest import run_race
from harness import Grid, collect
from ratios import format_row, write_row
from width import run_grid

FOLDERS = "races", "grids"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--write", action="store_true", help="put the results in docs/performance.md")
    parser.add_argument("--folder", choices=FOLDERS, help="run only this folder's entries")
    parser.add_argument("--only", default="", help="run only the peers whose names have this text")
    parser.add_argument("--cells", nargs="+", default=(), help="run only a grid's cells with these words")
    parser.add_argument("--reuse", action="store_true", help="take the grid peers' times from an earlier run")
    args = parser.parse_args()
    if args.write and (args.only or args.cells or args.reuse):
        parser.error("--write needs whole entries, with every peer timed in the same run")
    workloads = [race.name for folder in FOLDERS for _, race in collect(folder, "RACES", ())]
    for folder in [args.folder] if args.folder else FOLDERS:
        for module, race in collect(folder, "RACES", args.words):
            print(race.name, flush=True)
            peers = [name for name in race.peers if args.only in name]
            if isinstance(race, Grid):
                outcome = run_grid(module, race, peers, args.cells, args.reuse)
            else:
                outcome = run_race(module, race, peers)
            if outcome:
                print(format_row(outcome), flush=True)
                if args.write:
                    write_row(outcome, workloads)


if __name__ == "__main__":
    main()
