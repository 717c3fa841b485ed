"""Check an installation that has only the required dependencies. The argument is its source tree."""

import sys
from importlib import import_module, metadata
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import mislogit as ml


def check_files(source):
    # Bytecode that the installer wrote has no hash.
    files = {str(file) for file in metadata.files("mislogit") if file.hash and "-info" not in file.parts[0]}
    compiled = {file for file in files if file.endswith(tuple(EXTENSION_SUFFIXES))}
    modules = {Path(file).name.partition(".")[0] for file in compiled}
    assert modules == {"cython_support", *(file.stem for file in source.glob("src/*.pyx"))}
    assert len(modules) == len(compiled)

    sources = [*source.glob("mislogit/**/*.py"), *source.glob("mislogit/**/*.pyi")]
    expected = {"mislogit/py.typed", *(file.relative_to(source).as_posix() for file in sources)}
    assert files - compiled == expected, (files - compiled) ^ expected


def check_fits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 80))  # wide enough to call SciPy's BLAS
    y = rng.random(2000) < 1 / (1 + np.exp(-X[:, 0]))
    for fit in ml.fit(X, y), ml.fit("y ~ a + b", {"y": y, "a": X[:, 0], "b": X[:, 1]}):
        assert abs(fit.coef[1] - 1) < 0.25
        assert "p-value" in str(fit.summary())
    for name in ml.__all__:
        getattr(ml, name)


def check_missing_extras():
    uses = {
        "formulaic": lambda: ml.fit("y ~ log(a):a", {"y": [0, 1, 0, 1], "a": [1.0, 2, 3, 4]}),
        "matplotlib": lambda: import_module("mislogit.plot"),
        "scikit-learn": lambda: import_module("mislogit.sklearn"),
    }
    for package, use in uses.items():
        assert find_spec(package.replace("scikit-learn", "sklearn")) is None
        message = ""
        try:
            use()
        except ImportError as error:
            message = str(error)
        assert f"pip install {package}" in message, (package, message)


check_files(Path(sys.argv[1]))
check_fits()
check_missing_extras()
print(f"mislogit {ml.__version__} works from {Path(ml.__file__).parent}")
