"""Optional dependencies, imported on use."""

from importlib import import_module
from types import ModuleType

from keelwatch.errors import MissingExtraError


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra provides it. `purpose` starts the sentence."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}, which is not installed. "
            f'In the Keelwatch checkout, run: pip install ".[{extra}]"'
        ) from error
