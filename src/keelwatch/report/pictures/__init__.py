"""Each method's own pictures. A method that has some has a module here, with `pictures(result)`."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from keelwatch.model.result import Result

type Picture = tuple[str, str, Any]
"""A title and a caption, both plain text, and a Plotly figure."""


def method_pictures(result: Result) -> list[Picture]:
    """The pictures of the method that judged `result`."""
    if not result.summary:
        return []
    module = f"{__name__}.{result.summary.method.replace('-', '_')}"
    return import_module(module).pictures(result) if find_spec(module) else []
