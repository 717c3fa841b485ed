import runpy
from pathlib import Path

import pytest

import mislogit as ml

ROOT = Path(__file__).parents[1]


def test_quickstart_prints_what_the_readme_shows(capsys):
    with pytest.warns(ml.SeparationWarning, match=r"C\(ptl\)\[T\.3\]"):
        runpy.run_path(ROOT / "examples" / "quickstart.py")
    first, second = capsys.readouterr().out.split("\n\n\n")
    assert first in (ROOT / "README.md").read_text()
    assert "Firth's penalised likelihood" in second
