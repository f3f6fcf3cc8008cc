"""Optional dependencies, imported on use."""

from importlib import import_module
from types import ModuleType

from keelwatch.errors import MissingExtraError

_NOT_ON_ARM32 = {"polars": "Polars", "scipy": "SciPy", "sklearn": "scikit-learn"}
"""PyPI has no wheels of these for it, so they are left out there."""


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra provides it. `purpose` starts the sentence."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}, which is not installed. "
            f'In the Keelwatch checkout, run: pip install ".[{extra}]"'
        ) from error


def surprise(subject: str, error: BaseException) -> str:
    """The message for a failure that is not a `KeelwatchError`."""
    package = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    if package in _NOT_ON_ARM32:
        return (
            f"{subject} needs {_NOT_ON_ARM32[package]} for this, and it is not installed. 32-bit ARM has no wheel of "
            "it, so use a 64-bit system. Checking and watching autopilot data work without it."
        )
    return f"{subject} failed unexpectedly ({error!r}). Please report this."
