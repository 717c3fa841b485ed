"""Fit hundreds of real binary responses with default options, beside statsmodels and R.

    python bench/real_data.py [NAME ...] [--show WORDS] [--only peers|follow-up] [--keep FOLDER]

It counts each agreement, difference, error and warning by kind, and fails if any is unexplained.
R is the first program in $RSCRIPT that has sandwich, detectseparation, brglm2 and logistf.
"""

import argparse
import signal
import tempfile
from collections import defaultdict
from pathlib import Path

from real_data_parts import compare, peers
from real_data_parts.cases import cases, fit_as_a_user
from real_data_parts.follow_up import SLOW_SECONDS, follow_up
from threadpoolctl import threadpool_limits

THOROUGH_EVERY = 5


def give_up(*_):
    raise TimeoutError


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the data sets whose package/item has one of these")
    parser.add_argument("--show", default="UNEXPLAINED", help="list the cases of kinds with these words")
    parser.add_argument("--only", choices=("peers", "follow-up"))
    parser.add_argument("--keep", type=Path, help="keep R's answers here for the next run")
    parser.add_argument("--patience", type=float, default=300, help="CPU seconds for one data set")
    options = parser.parse_args()
    kinds, fitted = defaultdict(set), []
    signal.signal(signal.SIGPROF, give_up)

    def notebook(case):
        def note(kind, detail):
            kinds[kind].add(case.name)
            if options.show in kind:
                print(f"{case.name} | {kind} | {str(detail)[:300]}", flush=True)

        return note

    for case in cases(options.names):
        note = notebook(case)
        note("data sets", "")
        signal.setitimer(signal.ITIMER_PROF, options.patience, options.patience)
        try:
            fit, seconds = fit_as_a_user(case, note)
            if fit is None:
                continue
            note(f"fitted: {fit.method}", fit)
            if seconds > SLOW_SECONDS:
                note(f"slow: fit took over {SLOW_SECONDS} s", seconds)
            if options.only != "peers":
                follow_up(case, fit, case.number % THOROUGH_EVERY == 0, note)
            if options.only != "follow-up":
                fitted.append((case, fit))
        except TimeoutError:
            note("UNEXPLAINED hang", "")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    if fitted:
        designs = [peers.build_design(c.frame, c.response, c.options.get("event")) for c, _ in fitted]
        with tempfile.TemporaryDirectory() as temporary:
            folder = options.keep or Path(temporary)
            folder.mkdir(exist_ok=True)
            pairs = zip(designs, fitted, strict=True)
            peers.run_r([(d, job) for d, (_, fit) in pairs for job in compare.r_jobs(d, fit)], folder)
            for design, (case, fit) in zip(designs, fitted, strict=True):
                compare.compare(case, fit, design, folder, notebook(case))

    for kind, names in sorted(kinds.items()):
        print(f"{len(names):5}  {kind}")
    return any("UNEXPLAINED" in kind for kind in kinds)


if __name__ == "__main__":
    with threadpool_limits(1):
        raise SystemExit(main())
