"""The records of a ROS 1 bag, front to back. Its index, which rosbags needs, is the first thing a power cut loses."""

import re
import struct
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.vehicle.binary import records, text
from keelwatch.logs.vehicle.ros_batch import MOST_BYTES, MOST_MESSAGES, Batch
from keelwatch.logs.vehicle.ros_inflate import inflate
from keelwatch.logs.vehicle.ros_topics import Losses, Topics

_BAG_HEADER, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = (bytes([code]) for code in range(3, 8))
_FIRST_RECORD = 13
_LONGEST_HEADER = 4096
_MESSAGE = re.compile(rb"&\0{3}(?:\x04\0{3}op=\x02|\t\0{3}conn=(.{4})|\r\0{3}time=(.{8})){3}.{4}", re.DOTALL)
"""A message's header: 38 bytes that hold three fields in any order, and then the length of its data."""
_OPERATION = re.compile(rb"\x04\0\0\0op=[\x02\x05\x07]")
_LENGTHS = struct.Struct("<I38xI")
"""Those of a message's header and of its data."""
_length = struct.Struct("<I").unpack_from


def read_bag(path: Path, topics: Topics) -> list[str]:
    """Add a bag's messages to `topics`, and say what was lost."""
    losses = Losses()
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        _walk(data, _FIRST_RECORD, path.name, topics, losses)
    return losses.notes()


def _walk(data: bytes | mmap, at: int, log: str, topics: Topics, losses: Losses) -> None:
    size = len(data)
    while at < size:
        message = _MESSAGE.match(data, at)
        if message and message[1] and message[2] and (end := _messages(data, message, topics)) > at:
            at = end
            continue
        header, start, end = _record(data, at)
        operation = header.get(b"op")
        if operation == _CHUNK and header.get(b"compression") == b"none":
            end = start  # its records follow in the open, even if its length was never filled in
        elif operation == _CHUNK and isinstance(data, mmap):
            end = size if end == start else min(end, size)
            chunk = inflate(data[start:end], text(header.get(b"compression", b"")), log)
            losses.skipped += 0 if chunk else end - at
            _walk(chunk, 0, log, topics, losses)
        elif end > size or not _take(header, data[start:end], topics):
            end = _next_record(data, at + 1)
            losses.skipped += end - at
        elif operation == _BAG_HEADER:
            if header.get(b"encryptor"):
                raise ReadError(f"{log} is encrypted. Run `rosbag decrypt` on it first.")
            losses.unfinished = not 0 < int.from_bytes(header.get(b"index_pos", b""), "little") <= size
        at = end


def _messages(data: bytes | mmap, model: re.Match[bytes], topics: Topics) -> int:
    """Take in the run of whole messages whose headers are like that of the first, and say where it ends."""
    first = at = model.start()
    size, unpack, head, found = len(data), _LENGTHS.unpack_from, _LENGTHS.size, []
    for _ in range(MOST_MESSAGES):
        if at + head > size or at - first > MOST_BYTES:
            break
        header, length = unpack(data, at)
        if header != head - 8 or (end := at + head + length) > size:
            break
        found.append(at)
        at = end
    if not found:
        return first
    run, bounds = data[first:at], np.array([*found, at]) - first
    key_at, time_at = model.start(1) - first, model.start(2) - first
    headers = records(np.frombuffer(run, np.uint8), bounds[:-1], head - 4)
    fixed = np.delete(headers, np.r_[key_at : key_at + 4, time_at : time_at + 8], axis=1)
    alike = int(np.append((fixed == fixed[0]).all(axis=1), False).argmin())
    keys, stamps = headers[:alike, key_at : key_at + 4].view("<u4"), headers[:alike, time_at : time_at + 8].view("<u4")
    times = stamps[:, 0] + stamps[:, 1] / 1e9
    topics.add_many(Batch(keys[:, 0], times, bounds[:alike] + head, bounds[1 : alike + 1], run))
    return first + int(bounds[alike])


def _take(header: dict[bytes, bytes], body: bytes, topics: Topics) -> bool:
    """Take in a connection, and pass over the index. False if the record makes no sense."""
    if header.get(b"op") != _CONNECTION:
        return header.get(b"op") in (_BAG_HEADER, _INDEX, _CHUNK_INFO)
    details = _fields(body)
    if not (b"type" in details and b"message_definition" in details and b"topic" in header and b"conn" in header):
        return False
    kind, definition = text(details[b"type"]), text(details[b"message_definition"])
    topics.define(int.from_bytes(header[b"conn"], "little"), text(header[b"topic"]), kind, definition, "ros1")
    return True


def _record(data: bytes | mmap, at: int) -> tuple[dict[bytes, bytes], int, int]:
    """A record's header, and where its data starts and ends. The header is empty if none is here."""
    if at + 8 > len(data) or (length := _length(data, at)[0]) > min(_LONGEST_HEADER, len(data) - at - 8):
        return {}, at, at
    start = at + length + 8
    return _fields(data[at + 4 : start - 4]), start, start + _length(data, start - 4)[0]


def _fields(raw: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at + 4 <= len(raw):
        start = at + 4
        at = start + _length(raw, at)[0]
        name, _, fields[name] = raw[start:at].partition(b"=")
    return fields if at == len(raw) else {}


def _next_record(data: bytes | mmap, after: int) -> int:
    """Where records go on after damage. Writers differ in which fields come before `op`."""
    for found in _OPERATION.finditer(data, after):
        for at in range(found.start() - 4, max(found.start() - 40, after - 1), -1):
            if _record(data, at)[0].get(b"op") == found[0][-1:]:
                return at
    return len(data)
