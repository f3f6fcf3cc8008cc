"""The messages of a ROS 2 SQLite file, going on past damaged pages."""

import shutil
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from keelwatch.logs.vehicle.ros_topics import Topics

_LAST_ROW = 2**40


def read_db3(path: Path, topics: Topics) -> list[str]:
    """Add a database's messages to `topics`, and say what was lost."""
    with ExitStack() as stack:
        address = f"{path.resolve().as_uri()}?immutable=1"
        # After a power cut the newest messages are in the write-ahead log. Reading it writes to the database.
        if (pending := path.with_name(f"{path.name}-wal")).is_file() and pending.stat().st_size:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            for file in (path, pending):
                shutil.copyfile(file, folder / file.name)
            address = (folder / path.name).as_uri()
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        database.text_factory = lambda raw: raw.decode(errors="replace")
        try:
            database.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file shorter than its header says
            _define(database, topics)
        except (sqlite3.DatabaseError, UnicodeError) as error:
            return [f"Its list of topics cannot be read ({error})."]
        if _add_messages(database, topics):
            return []
    return ["The database is cut short or damaged, as by a power cut. The messages on its lost pages are missing."]


def _define(database: sqlite3.Connection, topics: Topics) -> None:
    definitions = {}
    with suppress(sqlite3.DatabaseError):  # releases before Iron store none
        definitions = dict(database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions"))
    for key, name, kind, encoding in database.execute("SELECT id, name, type, serialization_format FROM topics"):
        topics.define(key, str(name), str(kind), str(definitions.get(kind, "")), str(encoding))


def _add_messages(database: sqlite3.Connection, topics: Topics) -> bool:
    """Whether every row could be read. After a failure, the search for the next sound row takes ever longer strides."""
    row, stride, whole = 0, 1, True
    while row < _LAST_ROW:
        try:
            query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id"
            for number, key, nanoseconds, data in database.execute(query, (row,)):
                if number > row and isinstance(nanoseconds, int) and isinstance(data, bytes):
                    topics.add(key, nanoseconds / 1e9, data)
                    row, stride = number, 1
                else:
                    whole = False
            break
        except (sqlite3.DatabaseError, UnicodeError):
            row, stride, whole = row + stride, stride + 1 + stride // 8, False
    return whole
