"""A file of events that only ever grows, and survives a loss of power."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from keelwatch.alarms.events import ADVICE, Event
from keelwatch.errors import WriteError
from keelwatch.live.memory import Remembered
from keelwatch.support.files import Kind, opening_bytes
from keelwatch.support.words import count


def _is_journal(path: Path) -> bool:
    """It has an event's line, or nothing but the start of a line that was cut short."""
    start = opening_bytes(path)
    return bool(re.search(rb'(?m)^\{"id": -?\d+, "state": ', start) or re.fullmatch(rb"\{[^}\n]*", start))


JOURNAL = Kind("a file of Keelwatch's events", _is_journal)


class Journal:
    """Appends each event as a line of JSON, with the date and time of writing under `written`.

    Clearing the advice repeats each event that it puts aside, with `cleared` set.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unwritten = b""
        self._is_synced = True
        self._failure: str | None = None

    def standing(self) -> list[Remembered]:
        """The events in the file that were not cleared, oldest first, each as it was last written."""
        found: dict[tuple[int, float], Remembered] = {}
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, LookupError):  # a line that a loss of power cut short
                    values = json.loads(line)
                    if "cleared" in values:
                        found.clear()
                    elif values["advice"] in ADVICE and values["evidence"]:
                        found[values["id"], values["start"]] = _remembered(values)
        return list(found.values())

    def __enter__(self) -> Self:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("a+b", buffering=0)
            if self._file.seek(0, os.SEEK_END):
                self._file.seek(-1, os.SEEK_END)
                # A line that was cut short must not swallow the next.
                self._unwritten = b"" if self._file.read() == b"\n" else b"\n"
        except OSError as error:
            raise WriteError(f"{self._cannot_write(error)} Choose another place.") from error
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        """Events that never reached the file are an error, which carries them so that they are not lost."""
        self.add(())
        self._file.close()
        if failure is None and self._failure and (self._unwritten.strip() or not self._is_synced):
            lines = self._unwritten.decode().strip()
            lost = f" It lacks {count(len(lines.splitlines()), 'line')}:\n{lines}" if lines else ""
            raise WriteError(f"{self._failure} Free some space.{lost}")

    def add(self, events: Sequence[Event], cleared: Sequence[Event] = ()) -> str | None:
        """Write events through to the disk. A full disk must not end a watch, so its first failure is returned."""
        for group, extra in ((events, {}), (cleared, {"cleared": True})):
            for event in group:
                written = datetime.now(UTC).isoformat(timespec="seconds")
                self._unwritten += json.dumps(event.to_dict() | {"written": written} | extra).encode() + b"\n"
        try:
            self._write()
        except OSError as error:
            is_first, self._failure = self._failure is None, self._cannot_write(error)
            return f"{self._failure} Its events are kept until there is room." if is_first else None
        self._failure = None
        return None

    def _write(self) -> None:
        """A line that goes in only in part is taken out again, so that what is left to write is whole lines."""
        while self._unwritten:
            line = self._unwritten[: self._unwritten.index(b"\n") + 1]
            size, rest = self._file.seek(0, os.SEEK_END), line
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError:
                with suppress(OSError):
                    self._file.truncate(size)
                raise
            self._unwritten, self._is_synced = self._unwritten[len(line) :], False
        if not self._is_synced:
            os.fsync(self._file.fileno())
            self._is_synced = True

    def _cannot_write(self, error: OSError) -> str:
        return f"Cannot write {self._path}: {error.strerror or error}."


def _remembered(values: dict[str, object]) -> Remembered:
    """A Raspberry Pi has no clock that runs while it is off, so the line may seem to come from the future."""
    event = Event.from_dict({field.name: values[field.name] for field in fields(Event) if field.name in values})
    since_written = (datetime.now(UTC) - datetime.fromisoformat(str(values["written"]))).total_seconds()
    return Remembered(event, since_written + event.end - event.start if since_written >= 0 else None, earlier=True)
