"""Self-contained HTML pages: one per mission, and an index of many."""

from keelwatch.report.index import index_entry, write_index
from keelwatch.report.mission import write_report

__all__ = ["index_entry", "write_index", "write_report"]
