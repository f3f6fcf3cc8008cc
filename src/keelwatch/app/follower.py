"""Following folders. They are polled, which works on network shares and memory cards too, and never written to."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from keelwatch.app.jobs import Job, Jobs
from keelwatch.errors import ReadError, UsageError
from keelwatch.logbook.database import Database, remember, setting
from keelwatch.logs import find_logs
from keelwatch.support.types import State

POLL = 2.0
QUIET = 10.0
"""Seconds without a change after which a file counts as finished. Autopilots and copies write far more often."""
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", "-journal")
"""What browsers, copying tools and SQLite call a file that they are still writing."""

Stamp = tuple[int, int]
"""A log's size, and when it was last written."""
_TAKEN = "followed"
"""The book's setting that holds the stamp of each log that it took, by path."""


def record_taken(book: Path, path: str, stamp: Stamp) -> None:
    """Note that a log was added. A restart then does not read it again, nor bring it back if it was removed."""
    with Database(book).writing() as db:
        remember(db, _TAKEN, setting(db, _TAKEN, {}) | {path: stamp})


class Follower:
    """Offers each finished log to the book, from entering its context until leaving it."""

    def __init__(self, book: Path, folders: Sequence[Path], pattern: str, jobs: Jobs) -> None:
        if file := next((folder for folder in folders if folder.is_file()), None):
            raise UsageError(f"{file} is a file, and only a folder can be followed. Give the folder that holds it.")
        self._folders, self._pattern, self._jobs = [each.resolve() for each in folders], pattern.lower(), jobs
        self._book = book.resolve()
        with Database(book).reading() as db:
            self._offered = {path: tuple(stamp) for path, stamp in setting(db, _TAKEN, {}).items()}
        self._unsettled: dict[Path, tuple[Stamp, float]] = {}
        """Each log that is new or has changed, and since when it has been as it is."""
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        if self._folders:
            threading.Thread(target=self._follow, name="follower", daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._stopping.set()

    def status(self) -> State:
        """The folders, those of them that are not there now, and the names of the logs that are not finished."""
        return {
            "folders": [str(folder) for folder in self._folders],
            "absent": [str(folder) for folder in self._folders if not folder.is_dir()],
            "unfinished": [path.name for path in self._unsettled],
        }

    def scan(self, now: float) -> None:
        """Look once. `now` is on a monotonic clock, since a vehicle's own may be wrong or may jump."""
        unsettled = {}
        for path, stamp in self._stamps().items():
            if self._offered.get(str(path)) == stamp:
                continue
            before, since = self._unsettled.get(path, (None, now))
            if before != stamp or now - since < QUIET:
                unsettled[path] = stamp, since if before == stamp else now
                continue
            self._offered[str(path)] = stamp
            self._jobs.submit(Job("follow", path.name, {"path": str(path), "stamp": stamp}, is_background=True))
        self._unsettled = unsettled

    def _follow(self) -> None:
        self.scan(time.monotonic())
        while not self._stopping.wait(POLL):
            self.scan(time.monotonic())

    def _stamps(self) -> dict[Path, Stamp]:
        stamps = {}
        for folder in self._folders:
            with suppress(ReadError):  # it holds no logs yet
                for path in filter(self._is_wanted, find_logs([folder])):
                    with suppress(OSError):  # it went, or its card was taken out
                        parts = [file.stat() for file in (path.iterdir() if path.is_dir() else [path])]  # a ROS bag
                        if size := sum(part.st_size for part in parts):
                            stamps[path] = size, max(part.st_mtime_ns for part in parts)
        return stamps

    def _is_wanted(self, path: Path) -> bool:
        name = path.name.lower()
        return path != self._book and not name.endswith(_UNFINISHED) and fnmatchcase(name, self._pattern)
