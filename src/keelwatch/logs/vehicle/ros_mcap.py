"""The records of an MCAP file, front to back, going on past a bad chunk and into a cut one."""

import re
import struct
import zlib
from io import BytesIO
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from keelwatch.logs.vehicle.binary import at_every_byte, text
from keelwatch.logs.vehicle.ros_batch import MOST_BYTES, Batch
from keelwatch.logs.vehicle.ros_inflate import inflate
from keelwatch.logs.vehicle.ros_topics import Losses
from keelwatch.support.extras import require

_MAGIC = 8
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _LAST_STANDARD, _FIRST_PRIVATE = 2, 3, 4, 5, 6, 15, 128
_RECORD = struct.Struct("<BQ")
_CHANNEL_AT, _TIME_AT, _DATA_AT = 9, 15, 31
"""Offsets in a message's record."""
_CHUNK_HEAD = struct.Struct("<24xII")
"""The checksum, and the length of the compression's name."""
_LIKELY_RECORD = re.compile(rb"[\x03-\x06](?!\0{4}).{4}\0{4}", re.DOTALL)


class Sink(Protocol):
    """What takes in a file's channels and messages."""

    def define(self, key: int, topic: str, kind: str, definition: str, encoding: str) -> None: ...

    def add_many(self, batch: Batch) -> None: ...


def read_mcap(path: Path, topics: Sink) -> list[str]:
    """Add an MCAP file's messages to `topics`, and say what was lost."""
    reader = _Reader(path.name, topics)
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        reader.walk(data, _MAGIC)
    return reader.losses.notes()


class _Reader:
    def __init__(self, log: str, topics: Sink) -> None:
        self.losses = Losses(unfinished=True)
        self._log, self._topics = log, topics
        self._schemas: dict[int, Any] = {}
        self._records, self._streams = (
            require(f"mcap.{module}", extra="ros", purpose="Reading MCAP") for module in ("records", "data_stream")
        )

    def walk(self, data: bytes | mmap, at: int) -> None:
        """Read the records of the file, or of one chunk."""
        size, in_file = len(data), isinstance(data, mmap)
        while at < size:
            opcode, length = _RECORD.unpack_from(data, at) if at + _RECORD.size <= size else (0, 0)
            start = at + _RECORD.size
            end = start + length
            if opcode == _MESSAGE and at + _DATA_AT <= end <= size:
                end = self._messages(data, at)
            elif opcode == _FOOTER and in_file and end + _MAGIC == size:
                self.losses.unfinished = False
                return
            elif opcode == _CHUNK and in_file and (end <= size or _next_record(data, start, _CHUNK) == size):
                self._chunk(data[start:end], whole=end <= size)
            elif not (end <= size and self._other(opcode, data, start, end, in_file)):
                end = _next_record(data, at + 1)
                self.losses.skipped += end - at
            at = end

    def _messages(self, data: bytes | mmap, first: int) -> int:
        """Take in the run of whole messages that begins here, and say where it ends."""
        size, at, unpack, found = len(data), first, _RECORD.unpack_from, []
        stop, head = min(size - _DATA_AT + 1, first + MOST_BYTES), _RECORD.size
        while at < stop:
            opcode, length = unpack(data, at)
            if opcode != _MESSAGE or not at + _DATA_AT <= (end := at + head + length) <= size:
                break
            found.append(at)
            at = end
        run, bounds = data[first:at], np.array([*found, at]) - first
        buffer, starts = np.frombuffer(run, np.uint8), bounds[:-1]
        keys, times = (
            at_every_byte(buffer, "<u2")[starts + _CHANNEL_AT],
            at_every_byte(buffer, "<u8")[starts + _TIME_AT],
        )
        self._topics.add_many(Batch(keys, times / 1e9, starts + _DATA_AT, bounds[1:], run))
        return at

    def _chunk(self, raw: bytes, *, whole: bool) -> None:
        checksum, name_length = _CHUNK_HEAD.unpack_from(raw.ljust(_CHUNK_HEAD.size, b"\0"))
        name_end = _CHUNK_HEAD.size + name_length
        records = raw[name_end + 8 :][: int.from_bytes(raw[name_end : name_end + 8], "little")]
        if name_length:
            records = inflate(records, text(raw[_CHUNK_HEAD.size : name_end]), self._log)
        if (name_length and not records) or (whole and checksum and zlib.crc32(records) != checksum):
            self.losses.skipped += len(raw)
        else:
            self.walk(records, 0)

    def _other(self, opcode: int, data: bytes | mmap, start: int, end: int, in_file: bool) -> bool:
        """Take in a schema or a channel, and pass over indexes and the like. False if the record makes no sense."""
        if opcode not in (_SCHEMA, _CHANNEL):
            known = 0 < opcode <= _LAST_STANDARD and opcode not in (_FOOTER, _MESSAGE, _CHUNK)
            return in_file and (known or (opcode >= _FIRST_PRIVATE and _leads_on(data, end)))
        kind = self._records.Schema if opcode == _SCHEMA else self._records.Channel
        try:
            record = kind.read(self._streams.ReadDataStream(BytesIO(data[start:end])))
        except Exception:  # mcap's own errors, and those of struct and of decoding
            return False
        if opcode == _SCHEMA:
            self._schemas.setdefault(record.id, record)
        elif schema := self._schemas.get(record.schema_id):
            self._topics.define(record.id, record.topic, schema.name, text(schema.data), record.message_encoding)
        elif not record.schema_id:  # raw bytes need no schema
            self._topics.define(record.id, record.topic, "", "", record.message_encoding)
        return True


def _next_record(data: bytes | mmap, after: int, opcode: int | None = None) -> int:
    """Where records go on after damage: at one that leads on to others."""
    while found := _LIKELY_RECORD.search(data, after):
        if opcode in (None, found[0][0]) and _leads_on(data, found.start()):
            return found.start()
        after = found.start() + 1
    return len(data)


def _leads_on(data: bytes | mmap, at: int) -> bool:
    for _ in range(3):
        if at + _RECORD.size > len(data):
            return at in (len(data), len(data) - _MAGIC)
        opcode, length = _RECORD.unpack_from(data, at)
        if not (0 < opcode <= _LAST_STANDARD or opcode >= _FIRST_PRIVATE) or not 0 < length < 2**32:
            return False
        at += _RECORD.size + length
    return True
