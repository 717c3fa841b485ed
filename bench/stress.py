"""Stress checks that are too heavy for the test suite. Linux only.

    python bench/stress.py [JOB [WORD ...]]

The jobs are huge, interrupts, leaks and caps. Words choose among a job's cases. Each case runs in a
process of its own, so that a crash is a failure like any other.
"""

import importlib
import multiprocessing
import sys
import warnings

JOBS = ("huge", "interrupts", "leaks", "caps")


def run_case(job, name):
    warnings.simplefilter("ignore")
    print(f"{name}: {job.check(job.CASES[name])}", flush=True)


def main(chosen=None, *words):
    failed = []
    for job in (importlib.import_module(f"stresses.{name}") for name in ([chosen] if chosen else JOBS)):
        print(f"# {job.__doc__.splitlines()[0]}", flush=True)
        for name in job.CASES:
            if not words or any(word in name for word in words):
                process = multiprocessing.get_context("fork").Process(target=run_case, args=(job, name))
                process.start()
                process.join()
                if process.exitcode:
                    failed.append(name)
                    print(f"{name}: FAILED with status {process.exitcode}", flush=True)
    return f"Failed: {'; '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
