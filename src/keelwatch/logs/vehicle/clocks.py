"""Time stamps that no checksum protects."""

from keelwatch.logs.timing.strays import strays

__all__ = ["strays"]
