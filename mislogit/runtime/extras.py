"""Optional packages, imported on use."""

from importlib import import_module
from types import ModuleType

PIP_NAMES = {"sklearn": "scikit-learn"}


def require(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        package = PIP_NAMES.get(module, module)
        raise ImportError(f"{purpose} needs the {package} package: pip install {package}") from error
