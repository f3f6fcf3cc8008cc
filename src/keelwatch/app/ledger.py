"""What the book has taken from followed folders. A restart then reads no log twice, and brings no removed one back."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from keelwatch.logbook.database import Database, remember, setting

_SETTING = "followed"
_BLOCK = 2**20


class Entry(NamedTuple):
    """A log as it was when it was added."""

    size: int
    modified: int
    """In nanoseconds."""
    digest: str
    mission: str


class Ledger:
    """It is kept in the book's own file."""

    def __init__(self, book: Path) -> None:
        self._file = Database(book)

    def entries(self) -> dict[str, Entry]:
        """By absolute path."""
        with self._file.reading() as db:
            return {path: Entry(*values) for path, values in setting(db, _SETTING, {}).items()}

    def record(self, path: str, entry: Entry) -> None:
        """Note that a log was added."""
        with self._file.writing() as db:
            remember(db, _SETTING, setting(db, _SETTING, {}) | {path: entry})


def files_of(log: Path) -> list[Path]:
    """A log's file, or those in it if it is a ROS bag's folder, oldest first. The bag's description is rewritten."""
    if not log.is_dir():
        return [log]
    parts = (each for each in log.iterdir() if each.is_file() and each.suffix != ".yaml")
    return sorted(parts, key=lambda each: (len(each.name), each.name))


def prefix_digest(log: Path, size: int) -> str:
    """A digest of a log's first `size` bytes."""
    digest = hashlib.sha256()
    for path in files_of(log):
        with path.open("rb") as file:
            while block := file.read(min(size, _BLOCK)):
                digest.update(block)
                size -= len(block)
    return digest.hexdigest()


def has_grown(log: Path, before: Entry) -> bool:
    """Whether a log still begins with all that it held. If not, it is another mission under the same name."""
    return prefix_digest(log, before.size) == before.digest
