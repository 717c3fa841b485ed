"""Optional packages, imported on use."""

from importlib import import_module
from types import ModuleType


def require(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ImportError(f"{purpose} needs the {module} package: pip install {module}") from error
