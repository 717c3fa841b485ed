"""Hjort's Remark D: two laboratories study one dose response, and publish different slopes."""

import numpy as np

import mislogit as ml

ROWS = 2000
BETA = [-3, 1]
DOSES = {"A": np.linspace(0, 4, 21), "B": np.linspace(2, 8, 21)}

# A tenth of the subjects never respond, which no logistic curve allows.
truth = ml.responses.mislabelled(ml.responses.logistic, 0, 0.1)
rng, doses, outcomes = np.random.default_rng(1), [], []

for name, design in DOSES.items():
    law = ml.Discrete(design)
    target = ml.project(truth, BETA, law)
    X, y = law.simulate(truth, BETA, ROWS, seed=rng)
    fit = ml.fit(X, y)
    print(
        f"Laboratory {name}, doses {design[0]:g} to {design[-1]:g}: "
        f"aims at slope {target.coef[1]:.3f} (sd {np.sqrt(target.cov[1, 1] / ROWS):.3f}), "
        f"finds {fit.coef[1]:.3f} (se {fit.se[1]:.3f})"
    )
    doses.append(X)
    outcomes.append(y)

print(
    "\nA local fit aims at the curve itself, so the laboratories agree where their doses overlap (Remark M):"
)
shared = np.array([2.5, 3.0, 3.5])
print("truth       ", truth(BETA[0] + BETA[1] * shared).round(2))
for name, X, y in zip(DOSES, doses, outcomes, strict=True):
    print(f"Laboratory {name}", ml.local_fit(X, y, at=shared, bandwidth=0.5).prob.round(2))
