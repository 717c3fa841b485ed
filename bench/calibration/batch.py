"""How often `scan` rejects for variants with no effect, when 2% of 10,000 people are cases."""

from functools import partial

import numpy as np
from harness import Study
from simulate import draw

import mislogit as ml

PEOPLE, VARIANTS = 10_000, 1000


def null_pvalues(rng, carriers, **options):
    """Each variant's number of minor alleles is log-uniform between the bounds."""
    X = rng.standard_normal((PEOPLE, 2))
    counts = np.rint(np.exp(rng.uniform(*np.log(carriers), VARIANTS))).astype(int)
    G = np.zeros((VARIANTS, PEOPLE), np.int8)
    np.add.at(G, (np.repeat(np.arange(VARIANTS), counts), rng.integers(PEOPLE, size=counts.sum())), 1)
    return ml.scan(G.T, draw(rng, -4.12 + X @ [0.5, 0.5]), X, threads=1, **options).pvalue


def rejections(rng, level, carriers, **options):
    return null_pvalues(rng, carriers, **options) < level


STUDIES = [
    Study(
        f"scan at {level:g}, {low} to {high} minor alleles",
        partial(rejections, level=level, carriers=(low, high)),
        replications,
        most=1.3 * level,
    )
    for level, replications in ((0.05, 10), (1e-3, 20))
    for low, high in ((2, 20), (20, 100), (100, 400), (400, 4000))
]
