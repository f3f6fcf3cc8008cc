"""The messages of a ROS 2 SQLite file, going on past damaged pages."""

import shutil
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from keelwatch.logs.vehicle.ros_batch import MOST_BYTES, MOST_MESSAGES, Batch
from keelwatch.logs.vehicle.ros_topics import Topics

_LAST_ROW = 2**40
_BATCH = """
    SELECT max(id), group_concat(topic_id), group_concat(timestamp), group_concat(length(data)),
        CAST(group_concat(data, '') AS BLOB)
    FROM (SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT ?)
"""
"""SQLite joins the rows up in a fraction of the time that it takes to hand each one to Python."""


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
    """Whether every row could be read. Damage is closed in on by ever fewer rows, and left by ever longer strides."""
    row, most, stride, whole = 0, 1, 1, True
    while row < _LAST_ROW:
        try:
            last, *numbers, data = database.execute(_BATCH, (row, most)).fetchone()
            if last is None:
                break
            keys, nanoseconds, sizes = (np.fromstring(column or "?", np.int64, sep=",") for column in numbers)
            sound = last > row and len(keys) == len(nanoseconds) == len(sizes) and sizes.sum() == len(data or b"")
        except sqlite3.DatabaseError, ValueError, OverflowError:
            sound = False
        if sound:
            ends = np.cumsum(sizes)
            topics.add_many(Batch(keys, nanoseconds / 1e9, ends - sizes, ends, data or b""))
            row, stride, most = last, 1, min(4 * most, MOST_MESSAGES, MOST_BYTES * most // int(ends[-1] + 1) + 1)
        elif most > 1:
            most = max(most // 4, 1)
        else:
            row, stride, whole = row + stride, stride + 1 + stride // 8, False
    return whole
