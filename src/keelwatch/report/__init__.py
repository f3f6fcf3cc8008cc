"""HTML pages: one per mission, and an index of many. Names are imported on use, so that `drawing` stays light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keelwatch.report.index import index_entry, write_index
    from keelwatch.report.mission import report_html, write_failure, write_report
    from keelwatch.report.notebook import figures, model_html, result_html
    from keelwatch.report.page import plotly_script

_HOMES = {
    "index": ("index_entry", "write_index"),
    "mission": ("report_html", "write_failure", "write_report"),
    "notebook": ("figures", "model_html", "result_html"),
    "page": ("plotly_script",),
}

__all__ = [
    "figures",
    "index_entry",
    "model_html",
    "plotly_script",
    "report_html",
    "result_html",
    "write_failure",
    "write_index",
    "write_report",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
