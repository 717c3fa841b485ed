"""Kubkowski and Mielniczuk (2016), "Active sets of predictors for misspecified logistic regression"."""

import numpy as np
from scipy.special import expit, logit

import mislogit as ml
from mislogit.responses import logistic, q1, q2, q3, q4, q4_continuous, q5, q6

RESPONSES = (logistic, q1, q2, q3, q4, q5, q6)
MODELS = {"M1": [0.2], "M2": [1, 1, 1], "M3": [0.5, 0.7], "M4": [0.3, 0.5], "M5": np.arange(2, 10) / 10}

# As printed in the paper, with 0 for intercepts below 1e-15.
TABLE_1 = [
    [1, 1.6041, 1.6041, 1.5977, -0.1814, 1.2462, 0.6330],
    [1, 1.7526, 0.8655, 0.5326, 1.3211, 0.8696, 0.5244],
    [1, 1.6836, 1.3488, 0.9634, 0.8832, 1.0504, 0.5893],
    [1, 1.6487, 1.5300, 1.2386, 0.4861, 1.1305, 0.6107],
    [1, 1.7503, 0.8841, 0.5461, 1.3263, 0.8772, 0.5275],
]
TABLE_2 = [
    [0, 0, -6.04e-07, -3.78e-04, 4.25e-02, 0, 0],
    [0, 0, -1.54e-01, -1.66e-01, -4.63e-02, 0, 0],
    [0, 0, -5.85e-02, -9.95e-02, 1.38e-02, 0, 0],
    [0, 0, -1.87e-02, -5.62e-02, 3.33e-04, 0, 0],
    [0, 0, -1.51e-01, -1.64e-01, -6.16e-02, 0, 0],
]
TABLE_3_Q4 = [0.788, 1.735, 1.524, 1.293, 1.724]


def project_model(response, slopes):
    return ml.project(response, [0, *slopes], ml.Gaussian(np.eye(len(slopes))))


def beside(title, ours, printed, style):
    print(f"\n{title}: ours, and under it the paper's where they differ")
    print("   " + "".join(f"{response.name:>12}" for response in RESPONSES))
    differing = 0
    for model, row, theirs in zip(MODELS, ours, printed, strict=True):
        pairs = [(format(a, style), format(b, style)) for a, b in zip(row, theirs, strict=True)]
        differing += sum(a != b for a, b in pairs)
        print(f"{model} " + "".join(f"{a:>12}" for a, _ in pairs))
        print("   " + "".join(f"{'' if a == b else f'({b})':>12}" for a, b in pairs).rstrip())
    return differing


def tables():
    results = [[project_model(response, slopes) for response in RESPONSES] for slopes in MODELS.values()]
    intercepts = [[r.coef[0] if abs(r.coef[0]) > r.coef_error[0] else 0 for r in row] for row in results]
    differing = beside("Table 1, eta", [[r.eta for r in row] for row in results], TABLE_1, ".4f")
    differing += beside("Table 2, the intercept", intercepts, TABLE_2, ".2e")
    print(
        f"\n{differing} of 70 cells differ, all under q2, q3 and q4. These have kinks or jumps, where\n"
        "the paper's Gauss-Hermite rule converges slowly. Split there, the integrals give coefficients\n"
        f"within {max(r.error for row in results for r in row):.0e}."
    )
    print("\nThe simulations that the paper quotes in Table 3 fit the continuous reading of q4:")
    print("    simulated  continuous  as printed")
    for (model, slopes), simulated in zip(MODELS.items(), TABLE_3_Q4, strict=True):
        etas = (project_model(response, slopes).eta for response in (q4_continuous, q4))
        print(f"{model} {simulated:10.3f}" + "".join(f"{eta:12.4f}" for eta in etas))


def show(label, result):
    coef = np.where(np.abs(result.coef) > result.coef_error, result.coef, 0).round(4)
    print(f"{label}: coef {coef}, active {result.active}, true {result.true_active}: {result.relation}")


def examples():
    print("\nThe active set can shrink, grow or move")
    law = ml.Discrete([[1, 0], [0, 0], [2, 2]])
    show("Example 4.1", ml.project(lambda s: expit(np.where(s > 1, np.sqrt(s), s)), [0, 1, 1], law))
    law = ml.Discrete([[0, 1], [1, 1], [2, 3]])
    show("Example 4.2", ml.project(lambda s: expit(s * abs(s)), [0, 1, 0], law))
    law = ml.Discrete([[0, 0], [1, 1], [7, 5]])
    show("Example 4.3", ml.project(lambda s: expit(np.minimum(s, (2 * s + 1) / 3)), [0, 1, 0], law))

    def parabola(uniforms):
        x, noise = 2 * uniforms.T - 1
        return np.c_[x, 2 * (x + noise / 4) ** 2]

    show("Example 4.4", ml.project(lambda s: 0.75 - s**2 / 2, [0, 1, 0], ml.Sampled(parabola, dim=2)))


def counter_example():
    """Blurred atoms on which z1 + z2 is the true log-odds. The projected index becomes column 1."""
    z1 = np.array([0.0, 1.0, 3.0])
    atoms, blur = np.c_[z1, logit(q5(z1)) - z1], 0.01 * np.eye(2)
    slopes = ml.project(q5, [0, 1, 0], ml.GaussianMixture(atoms, blur)).coef[1:]
    change = np.array([[1, 0], slopes])
    law = ml.GaussianMixture(atoms @ change.T, change @ blur @ change.T)
    print("\nA continuous law under which a Cauchy response moves the whole effect to an idle predictor")
    show("Theorem 3.7", ml.project(q5, [0, 1, 0], law))


def omitted_predictor():
    print("\nSection 5.2: without X3, the slopes of (X1, X2, X4) are C (0.6, 0.8, rho)")
    for rho in (0, 0.3, 0.6, 0.9):
        cov = np.eye(10)
        cov[2:, 2:] = rho ** np.abs(np.subtract.outer(range(8), range(8)))
        beta = [0, 0.6, 0.8, 1, *[0] * 7]
        result = ml.project(logistic, beta, ml.Gaussian(cov), keep=[0, 1, *range(3, 10)])
        active = ", ".join(f"X{column + 1}" for column in result.active)
        print(f"rho {rho:.1f}: C = {result.eta:.6f}, slopes {result.coef[1:4].round(4)}, active {active}")


def linear_fits(replications=400):
    print("\nSection 5.3: the ratio of the two slopes, from linear fits over logistic (n = 100, rho = 0.5)")
    law, rng = ml.Gaussian([[1, 0.5], [0.5, 1]]), np.random.default_rng(0)
    for degrees in (20, 45, 70):
        beta = [0, np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
        samples = (law.simulate(logistic, beta, 100, seed=rng) for _ in range(replications))
        factors = np.array([ml.linear_direction(X, y).direction / ml.fit(X, y).coef[1:] for X, y in samples])
        quartiles = np.quantile(factors[:, 0] / factors[:, 1], [0.25, 0.5, 0.75])
        limit = ml.project(logistic, beta, law)
        factor = limit.linear_coef[1:] / limit.coef[1:]
        print(f"{degrees} degrees: quartiles {quartiles.round(3)}; limits' factor {factor.round(4)}")


tables()
examples()
counter_example()
omitted_predictor()
linear_fits()
