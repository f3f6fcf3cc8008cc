"""Ways to score a log. Each follows the protocols in `base`."""

from importlib import import_module

from keelwatch.errors import UsageError
from keelwatch.methods.base import Method

METHODS = {"residual": "residual", "gan-lenet": "gan_lenet", "pca-entropy": "pca_entropy"}


def method_named(name: str) -> Method:
    """Import a method's package on use."""
    if name not in METHODS:
        raise UsageError(f"{name!r} is not a method. Choose from: {', '.join(METHODS)}.")
    method: Method = import_module(f"keelwatch.methods.{METHODS[name]}")
    return method
