"""The SQLite file. Every change is one transaction, so the file is whole whenever the work is cut short."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from keelwatch.errors import LogbookError, WriteError
from keelwatch.support.files import opening_bytes

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Keel", "big")
_PATIENCE = 600.0
"""Seconds to wait for another writer, which may be judging a long season again."""
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # `place` sorts the missions. `model` is NULL until the mission is judged, and empty if physics alone judged it.
    # A model can learn from one that is `usable`. No check of physics objects to one that is `sound`, and nothing
    # to one that `stands`.
    """CREATE TABLE missions (
        id TEXT PRIMARY KEY, opening TEXT NOT NULL, place TEXT NOT NULL UNIQUE, log TEXT NOT NULL, path TEXT NOT NULL,
        start TEXT, duration REAL NOT NULL, model TEXT, verdict TEXT, reason TEXT, advice TEXT, action TEXT,
        usable INTEGER NOT NULL DEFAULT 0, sound INTEGER NOT NULL DEFAULT 0, stands INTEGER NOT NULL DEFAULT 0,
        measures TEXT)""",
    "CREATE INDEX missions_by_opening ON missions (opening, start)",
    "CREATE INDEX missions_by_model ON missions (model)",
    "CREATE TABLE findings (mission TEXT PRIMARY KEY REFERENCES missions ON DELETE CASCADE, result TEXT NOT NULL)",
    "CREATE TABLE recordings (mission TEXT PRIMARY KEY REFERENCES missions ON DELETE CASCADE, data BLOB NOT NULL)",
    # A model that could not be made has no data, and its note says why.
    "CREATE TABLE models (id TEXT PRIMARY KEY, parent TEXT, recipe TEXT NOT NULL, note TEXT NOT NULL, data BLOB)",
    """CREATE TABLE marks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL,
        mission TEXT NOT NULL REFERENCES missions ON DELETE CASCADE, name TEXT NOT NULL, note TEXT NOT NULL,
        cost TEXT NOT NULL DEFAULT '', UNIQUE (kind, mission, name))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


def is_logbook(path: Path) -> bool:
    """Whether a file is a logbook, by its header."""
    header = opening_bytes(path, 100)
    return header.startswith(b"SQLite format 3") and header[68:72] == b"Keel"


class Database:
    """It holds no connection between calls, so threads and processes may share a book."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_dir():
            raise LogbookError(f"{path} is a folder. Give the logbook's file name first, such as rov-1.db.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WriteError(f"Cannot make the logbook {path}: {error.strerror}. Choose another place.") from error
        if (header := opening_bytes(path, 100)) and not header.startswith(b"SQLite format 3"):
            raise self._foreign()
        with self.reading() as db:
            is_new = self._is_new(db)
        if is_new:
            with self.writing() as db:
                for statement in _SCHEMA if self._is_new(db) else ():
                    db.execute(statement)

    def _is_new(self, db: sqlite3.Connection) -> bool:
        application, version = (db.execute(f"PRAGMA {x}").fetchone()[0] for x in ("application_id", "user_version"))
        if not application and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return True
        if application != _APPLICATION_ID:
            raise self._foreign()
        if version > SCHEMA_VERSION:
            raise LogbookError(
                f"{self.path} is in logbook format {version}, from a newer Keelwatch; "
                f"this one reads format {SCHEMA_VERSION}. Upgrade Keelwatch."
            )
        return False

    def _foreign(self) -> LogbookError:
        return LogbookError(
            f"{self.path} is not a Keelwatch logbook, so it was left as it is. "
            "Give the logbook's own file name first, such as rov-1.db."
        )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the book."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes or none. Writers take turns."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path.absolute(), timeout=_PATIENCE, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA cache_spill = OFF")  # a spill would lock readers out until the commit
                db.execute(begin)
                yield db
                db.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise WriteError(
                f"Cannot use the logbook {self.path}: {error}. It is as it was before. "
                "Check that the disk has space, and that the file and its folder can be written."
            ) from error
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise LogbookError(
                f"The logbook {self.path} is damaged ({error}). Restore it from a copy, or add the logs to a new one."
            ) from error


def setting(db: sqlite3.Connection, name: str, default: Any = None) -> Any:
    """A JSON value that the book remembers."""
    row = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
    return json.loads(row[0]) if row else default


def remember(db: sqlite3.Connection, name: str, value: Any) -> None:
    """Set what `setting` gives."""
    db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))


def storable(text: str) -> str:
    """A file's name or an argument may hold bytes that are not text, which SQLite refuses."""
    return text.encode(errors="replace").decode()
