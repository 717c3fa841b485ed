"""Write docs/reference/ from the docstrings: `uv run tools/reference.py`."""

import inspect
import re
import textwrap
from collections import defaultdict
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
MODULES = ("mislogit", "mislogit.responses", "mislogit.sklearn", "mislogit.plot")
# A name goes on the page of the package that defines it.
TITLES = {
    "model": "Fitting, tests and separation",
    "effects": "Marginal effects and influence",
    "diagnostics": "Diagnostics",
    "resampling": "The bootstrap and the posterior mean",
    "highdim": "Correction for many predictors",
    "theory": "High-dimensional constants",
    "selection": "Selection and the Lasso",
    "depth": "Depth and overlap",
    "batch": "Scans and many fits",
    "projection": "Projections",
    "responses": "True responses",
    "smoothing": "Local and group-wise fits",
    "sklearn": "scikit-learn estimators",
    "plot": "Plots",
    "errors": "Errors and warnings",
}
# So many methods take these that their docstrings may leave them to the index.
COMMON = {
    "level": "The confidence level, between 0 and 1.",
    "backend": 'The kind of frame: "pandas", "polars" or "pyarrow". That library must be installed.',
    "X": "New rows, in any form that the original call takes. A frame's columns are matched by name.",
    "offset": "The offset of the new rows. It is required if the fit had one.",
}
LISTS = ("Parameters", "Other Parameters", "Attributes", "Returns", "Raises", "Warns")
NOTICE = "<!-- Generated from the docstrings by tools/reference.py. Edit those, and run it again. -->"


def public_objects():
    """Each public function and class, by its full name."""
    return {
        f"{module.__name__}.{name}": value
        for module in map(import_module, MODULES)
        for name in module.__all__
        if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value)
    }


def members_of(cls):
    """The public methods and the computed attributes that we define, base classes first."""
    members = {
        name: value
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("mislogit")
        for name, value in vars(base).items()
        if not name.startswith("_") and hasattr(value, "__get__") and not inspect.ismemberdescriptor(value)
    }
    # scikit-learn adds methods of its own to each estimator's class.
    methods = {
        name: value
        for name, value in members.items()
        if inspect.isfunction(value) and value.__module__.startswith("mislogit")
    }
    computed = {name: value for name, value in members.items() if not callable(getattr(cls, name))}
    return methods, computed


def fields_of(cls):
    return [field.name for field in fields(cls) if field.name[0] != "_"] if is_dataclass(cls) else []


def parse(value):
    return NumpyDocString(inspect.getdoc(value) or "")


def page_of(value):
    return value.__module__.split(".")[1]


def short(name):
    return name.removeprefix("mislogit.")


def heading(name, value):
    """Anchors ignore case, so a class is marked to keep `Fit` apart from `fit`."""
    return f"{'class ' * inspect.isclass(value)}`{short(name)}`"


def link(name, value):
    anchor = re.sub("[`.]", "", heading(name, value)).lower().replace(" ", "-")
    return f"[`{short(name)}`]({page_of(value)}.md#{anchor})"


def signature(name, function):
    """Without annotations, since the docstring says more than `Any` does."""
    given = inspect.signature(function).parameters.values()
    bare = [item.replace(annotation=item.empty) for item in given if item.name != "self"]
    lines = textwrap.wrap(f"{name}{inspect.Signature(bare)}", 100, subsequent_indent="    ")
    return "\n".join(["```text", *lines, "```"])


def bullet(names, kind, description, links):
    label = ", ".join(f"`{name.strip()}`" for name in names.split(",") if name)
    kind = re.sub(r"\w+", lambda word: links.get(word[0], word[0]), kind)
    head = f"{label} ({kind})" if label and kind else label or kind
    text = " ".join(" ".join(description).split())
    return f"- {head}: {text}" if text else f"- {head}"


def body(doc, links, computed=None):
    """The paragraphs of one docstring, with a class's computed attributes after its listed ones."""
    yield "\n".join(doc["Summary"])
    yield "\n".join(doc["Extended Summary"])
    for section in LISTS:
        items = [bullet(*item, links) for item in doc[section]]
        if section == "Attributes":
            listed = listed_attributes(doc)
            items += [
                bullet(name, "", [inspect.getdoc(value) or ""], links)
                for name, value in (computed or {}).items()
                if name not in listed
            ]
        if items:
            yield f"**{section}**\n\n" + "\n".join(items)
    yield "\n".join(doc["Notes"])
    if doc["Examples"]:
        yield "\n".join(["```pycon", *doc["Examples"], "```"])


def listed_attributes(doc):
    return {name.strip() for item in doc["Attributes"] for name in item.name.split(",")}


def entry(name, value, links):
    doc = parse(value)
    yield f"## {heading(name, value)}"
    if inspect.isfunction(value) or doc["Parameters"]:
        yield signature(name, value)
    if inspect.isfunction(value):
        yield from body(doc, links)
        return
    methods, computed = members_of(value)
    yield from body(doc, links, computed)
    if issubclass(value, Exception):
        yield f"Derives from {' and '.join(f'`{base.__name__}`' for base in value.__bases__)}."
    for method in methods:
        yield f"### `{value.__name__}.{method}`"
        yield signature(method, methods[method])
        yield from body(parse(getattr(value, method)), links)


def index(pages, objects):
    yield "# API reference"
    yield "The examples assume `import numpy as np`, `import mislogit as ml` and the name that they describe."
    rows = [
        f"| [{title}]({page}.md) | {', '.join(link(name, objects[name]) for name in pages[page])} |"
        for page, title in TITLES.items()
        if page in pages
    ]
    yield "\n".join(["| Page | Names |", "|---|---|", *rows])
    yield "## What results share"
    yield (
        "Results are frozen. `summary()` gives a table that prints as text, and as HTML in a notebook. "
        "`to_frame()` gives its numbers. Wherever a method takes one of these, it means the same:"
    )
    yield "\n".join(bullet(name, "", [text], {}) for name, text in COMMON.items())


def render():
    """The text of each page, by its file's name."""
    objects, pages = public_objects(), defaultdict(list)
    links = {value.__name__: link(name, value) for name, value in objects.items() if inspect.isclass(value)}
    for name, value in sorted(objects.items(), key=lambda item: (inspect.isclass(item[1]), item[0])):
        pages[page_of(value)].append(name)
    parts = {"README": list(index(pages, objects))}
    for page, names in pages.items():
        parts[page] = [f"# {TITLES[page]}", "[All names, and the parameters that methods share](README.md)"]
        if f"mislogit.{page}" in MODULES:
            parts[page] += body(parse(import_module(f"mislogit.{page}")), links)
        for name in names:
            parts[page] += entry(name, objects[name], links)
    return {f"{page}.md": "\n\n".join(filter(None, [NOTICE, *text])) + "\n" for page, text in parts.items()}


if __name__ == "__main__":
    rendered = render()
    FOLDER.mkdir(exist_ok=True)
    for old in FOLDER.glob("*.md"):
        old.unlink()
    for file, text in rendered.items():
        (FOLDER / file).write_text(text, encoding="utf-8", newline="\n")
