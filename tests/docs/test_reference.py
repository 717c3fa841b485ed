"""The API reference is current, and the docstrings behind it are whole."""

import inspect
from importlib import import_module

import pytest
import reference
from numpydoc.validate import validate

OBJECTS = reference.public_objects()
CLASSES = {name: value for name, value in OBJECTS.items() if inspect.isclass(value)}
# numpydoc's codes: a docstring with a summary, known sections in order, and no parameter that is not there.
ALWAYS = {"GL06", "GL07", "GL08", "SS01", "PR02", "PR10"}
EVERY_PARAMETER, RETURNS, EXAMPLE = "PR01", "RT01", "EX01"


def faults(name, *codes):
    return [f"{name}: {text}" for code, text in validate(name)["errors"] if code in {*ALWAYS, *codes}]


def test_reference_is_current():
    written = {page.name: page.read_text(encoding="utf-8") for page in reference.FOLDER.glob("*.md")}
    current = written == reference.render()
    assert current, "docs/reference/ is out of date. Run: uv run tools/reference.py"


@pytest.mark.parametrize("module", reference.MODULES)
def test_constants_are_described_by_their_module(module):
    module = import_module(module)
    others = {name for name in module.__all__ if f"{module.__name__}.{name}" not in OBJECTS}
    others -= {name.rpartition(".")[2] for name in reference.MODULES}
    assert others == reference.listed_attributes(reference.parse(module))


@pytest.mark.parametrize("name", sorted(OBJECTS.keys() - CLASSES.keys()))
def test_function_docstring(name):
    assert not faults(name, EVERY_PARAMETER, RETURNS, EXAMPLE)


@pytest.mark.parametrize("name", CLASSES)
def test_class_docstring(name):
    cls, doc = CLASSES[name], reference.parse(CLASSES[name])
    methods, computed = reference.members_of(cls)
    found = faults(name, *([EVERY_PARAMETER, EXAMPLE] if doc["Parameters"] else []))
    for method, function in methods.items():
        own = inspect.signature(function).parameters.keys() - {"self", *reference.COMMON}
        # An override shows the docstring that it inherits.
        documented = (base for base in cls.__mro__ if method in vars(base) and vars(base)[method].__doc__)
        owner = next(documented, cls)
        found += faults(f"{owner.__module__}.{owner.__name__}.{method}", *([EVERY_PARAMETER] if own else []))
    listed = reference.listed_attributes(doc)
    bare = {*reference.fields_of(cls), *(key for key, value in computed.items() if not inspect.getdoc(value))}
    found += [f"{name}.{key} is not described" for key in sorted(bare - listed)]
    assert not found, "\n".join(found)
