import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_active_sets(capsys):
    runpy.run_path(EXAMPLES / "active_sets.py")
    lines = capsys.readouterr().out.splitlines()
    for start, end in {
        "22 of 70 cells differ": "",
        "M2      1.735      1.7306      1.3004": "",
        "Example 4.1: coef [0. 1. 0.]": "subset",
        "Example 4.2: coef [-1.  1.  1.]": "superset",
        "Example 4.3: coef [0. 0. 1.]": "disjoint",
        "Example 4.4: coef [ 0.9199  0.     -0.8068]": "disjoint",
        "Theorem 3.7": "active (1,), true (0,): disjoint",
        "rho 0.0: C = 0.837919": "X1, X2",
        "rho 0.9: C = 0.963379": "X1, X2, X4",
    }.items():
        assert any(line.startswith(start) and line.endswith(end) for line in lines), start


def test_two_laboratories(capsys):
    runpy.run_path(EXAMPLES / "two_laboratories.py")
    first, second = (float(line.split("slope ")[1][:5]) for line in capsys.readouterr().out.splitlines()[:2])
    assert first > second + 0.2
