"""A file of events that only ever grows, and survives a loss of power."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from keelwatch.alarms.events import Event
from keelwatch.errors import WriteError


class Journal:
    """Appends each event as a line of JSON, with the date and time of writing under `written`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unwritten = b""
        self._failing = False

    def __enter__(self) -> Self:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("a+b", buffering=0)
            if self._file.seek(0, os.SEEK_END):
                self._file.seek(-1, os.SEEK_END)
                # A line that was cut short must not swallow the next.
                self._unwritten = b"" if self._file.read() == b"\n" else b"\n"
        except OSError as error:
            raise WriteError(f"{self._failure(error)} Choose another place.") from error
        return self

    def __exit__(self, *failure: object) -> None:
        self._file.close()

    def add(self, events: Sequence[Event]) -> str | None:
        """Write events through to the disk. A full disk must not end a watch, so its first failure is returned."""
        for event in events:
            written = datetime.now(UTC).isoformat(timespec="seconds")
            self._unwritten += json.dumps(event.to_dict() | {"written": written}).encode() + b"\n"
        try:
            while self._unwritten:
                self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
                os.fsync(self._file.fileno())
        except OSError as error:
            first, self._failing = not self._failing, True
            return f"{self._failure(error)} Its events are kept until there is room." if first else None
        self._failing = False
        return None

    def _failure(self, error: OSError) -> str:
        return f"Cannot write {self._path}: {error.strerror or error}."
