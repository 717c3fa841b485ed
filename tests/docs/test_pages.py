"""The README and the manual: their code runs, prints what they show, and their links resolve.

A page's `python` blocks run from top to bottom in one namespace. A `text` block that directly follows one is
its output, with our warnings included.
"""

import contextlib
import io
import re
import warnings
from decimal import Decimal
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import mislogit as ml

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The reference's examples are the docstrings', which run as doctests.
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/reference/*.md"))]
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples_of(page):
    """Each `python` block, with the `text` block after it or None."""
    tokens = tokens_of(page)
    return [
        (token, after if after is not None and after.info == "text" else None)
        for token, after in zip(tokens, [*tokens[1:], None], strict=True)
        if token.info == "python"
    ]


def run(page, block, namespace):
    """What the block prints and warns."""
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always", ml.MislogitWarning)
        warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
        # The padding makes a traceback give the page's own line numbers.
        exec(compile("\n" * (block.map[0] + 1) + block.content, str(page), "exec"), namespace)
    return printed.getvalue()


def same_output(shown, printed):
    """Equal but for spacing, one unit in a decimal's last digit, and the size of rounding errors."""
    shown, printed = (DECIMAL.split(re.sub(r"-{3,}", "---", text)) for text in (shown, printed))
    words = [["".join(part.split()) for part in parts[::2]] for parts in (shown, printed)]
    return words[0] == words[1] and all(
        abs(a - b) <= Decimal(1).scaleb(a.as_tuple().exponent) or max(abs(a), abs(b)) < 1e-10
        for a, b in zip(map(Decimal, shown[1::2]), map(Decimal, printed[1::2]), strict=True)
    )


@pytest.mark.parametrize("page", [page for page in MANUAL if examples_of(page)], ids=name_of)
def test_code_runs_and_prints_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for block, shown in examples_of(page):
        printed = run(page, block, namespace)
        if shown is not None:
            assert same_output(shown.content, printed), f"Line {shown.map[0] + 1} should show:\n{printed}"


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("age  0.1235 2e-13 n = 40", True),
        ("age 0.1236 1e-13 n = 40", False),
        ("age -0.1234 1e-13 n = 40", False),
        ("age 0.1234 1e-13 n = 41", False),
        ("sex 0.1234 1e-13 n = 40", False),
        ("age 0.1234 nan n = 40", False),
        ("", False),
    ],
)
def test_only_rounding_is_forgiven(printed, same):
    assert same_output("age 0.1234 1e-13 n = 40", printed) is same


@cache
def anchors_of(page):
    """As git hosts make them from the headings."""
    tokens = tokens_of(page)
    titles = [tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    children = (child for token in tokens_of(page) for child in token.children or ())
    links = {child.attrs.get("href") or child.attrs.get("src") for child in children} - {None}
    broken = []
    for link in sorted(link for link in links if "://" not in link):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or (anchor and anchors_of(target).count(anchor) != 1):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    readme = MANUAL[0].read_text(encoding="utf-8")
    assert not [name_of(page) for page in MANUAL[1:] if f"({name_of(page)})" not in readme]
