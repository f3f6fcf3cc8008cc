"""Logs of one record a line."""

from collections.abc import Iterator
from pathlib import Path

from keelwatch.logs.table.text import blocks
from keelwatch.support.words import count


def whole_lines(path: Path, notes: list[str]) -> Iterator[bytes]:
    """Blocks of lines. A last line with no end is left out: a number that was cut short still reads as a number."""
    for block in blocks(path, notes):
        if block.endswith(b"\n"):
            yield block
        elif block.strip():
            notes.append(f"The file is cut short. Its last line was left out: {block[:60].decode(errors='replace')!r}.")


def skipped_lines(number: int, cause: str) -> list[str]:
    """The note about lines that could not be read, if there were any."""
    return [f"Left out {count(number, 'line')}: {cause}."] if number else []
