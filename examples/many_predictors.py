"""Likelihood-ratio p-values of true nulls at n = 4,000 and p = 1,200, after Sur, Chen and Candès (2019).

uv run examples/many_predictors.py
uv run examples/many_predictors.py --figure pvalues.png
"""

import argparse

import numpy as np
from scipy.stats import chi2
from tqdm import trange

import mislogit as ml

LEVELS = (0.05, 0.01, 0.005, 0.001, 0.0005, 0.0001)
# The rejection rates in the authors' slides, in per cent, for n = 4,000 and p = 1,200.
PUBLISHED = {
    "Classical": (11.1044, 3.6383, 2.2477, 0.7519, 0.4669, 0.1575),
    "Bartlett": (6.9592, 1.6975, 0.9242, 0.2306, 0.1240, 0.0342),
    "Rescaled": (5.0110, 0.9944, 0.4952, 0.1008, 0.0542, 0.0104),
}
BINS = 10


def null_pvalues(rng, n, p):
    """Three rows of p-values, for a response that ignores the predictors."""
    X, y = rng.standard_normal((n, p)), rng.random(n) < 0.5
    tests = ml.fit(X, y, method="mle", cov=None, intercept=False).lr_test(correction="bartlett")
    # The signal is known to be zero here. On real data, lr_test() estimates it.
    rescaled = tests.statistic / ml.highdim_constants(p / n).lrt_scale
    return chi2.sf(tests.statistic, 1), tests.pvalue, chi2.sf(rescaled, 1)


def print_table(name, pvalues):
    print(f"\n{name}\n   level   rejected (std err)   published")
    for level, published in zip(LEVELS, PUBLISHED[name], strict=True):
        rates = 100 * (pvalues < level).mean(axis=1)
        error = rates.std(ddof=1) / np.sqrt(len(rates))
        print(f"{level:8.2%}{rates.mean():10.3f}% ({error:.3f}%){published:11.3f}%")
    print()
    for index, share in enumerate(np.histogram(pvalues, BINS, (0, 1))[0] / pvalues.size):
        print(f"  {index / BINS:.1f} to {(index + 1) / BINS:.1f} {share:6.1%} {'#' * round(300 * share)}")


def save_figure(path, results):
    ax = None
    for name, pvalues in results.items():
        ax = ml.plot.qq(pvalues, label=name, ax=ax)
    ax.figure.savefig(path)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=4_000, help="there are 3 predictors for every 10")
    parser.add_argument("--data-sets", type=int, default=60)
    parser.add_argument("--figure", help="a file for the QQ plot")
    args = parser.parse_args(arguments)
    rng, n, p = np.random.default_rng(0), args.rows, round(0.3 * args.rows)
    draws = np.array([null_pvalues(rng, n, p) for _ in trange(args.data_sets, disable=None, leave=False)])
    print(f"{args.data_sets} data sets with n = {n:,} and p = {p:,}")
    results = dict(zip(PUBLISHED, draws.swapaxes(0, 1), strict=True))
    for name, pvalues in results.items():
        print_table(name, pvalues)
    if args.figure:
        save_figure(args.figure, results)


if __name__ == "__main__":
    main()
