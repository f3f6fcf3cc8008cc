"""Numbers, durations and lists as they appear in messages."""

import math
from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """`1 channel`, `2 channels`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 8) -> str:
    """Names joined by commas, cut short after `most`."""
    items = list(names)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def duration(seconds: float) -> str:
    """A length of time in the unit that suits it."""
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def clock(seconds: float) -> str:
    """A time from the log's start, as `m:ss.s` or `h:mm:ss`."""
    if seconds < 3599.95:
        minutes, tenths = divmod(round(seconds * 10), 600)
        return f"{minutes}:{tenths / 10:04.1f}"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def quantity(value: float | None, unit: str = "") -> str:
    """A measurement to four figures, with its unit."""
    if value is None or not math.isfinite(value):
        return "no data"
    return f"{value:.0f} {unit}".rstrip() if 1e4 <= abs(value) < 1e9 else f"{value:.4g} {unit}".rstrip()


def contrasted(measured: float | None, expected: float | None, unit: str = "") -> tuple[str, str] | None:
    """Two measurements as words, or None unless they differ by more than their last figure can show."""
    if measured is None or expected is None or math.isclose(measured, expected, rel_tol=2e-3):
        return None
    return quantity(measured, unit), quantity(expected, unit)


def series(phrases: Iterable[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = list(phrases) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def rounded(value: float) -> float:
    """To six figures, which hides the rounding error that differs from one chunking to another."""
    return float(f"{value:.6g}")
