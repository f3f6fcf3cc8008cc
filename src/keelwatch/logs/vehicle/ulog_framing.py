"""Cutting the damage out of a ULog file. Left to itself, pyulog skips records, or stops, without a word."""

import re
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.vehicle.binary import checked_size, damage_notes

_MAGIC, _FILE_HEADER = b"ULog\x01\x12\x35", 16
_HEADER = 3
"""A record's size in two bytes, and a letter for its type."""
_KNOWN = frozenset(b"BFIMPQARDLCSO")
_LETTERS = frozenset(range(ord("A"), ord("Z") + 1))
_LIKELY_HEADER = re.compile(rb"(?=[^\0][\0-\x0f][BFIMPQARDLCSO]|\0[\x01-\x0f][FMD])")
_CONFIRMATIONS = 4
"""Records in a row that show the damage has ended."""
_APPENDED = _FILE_HEADER + _HEADER + 8
"""The flag byte that says that a crash report follows the data, which may then stop in mid-record."""


def sound_bytes(path: Path, notes: list[str]) -> bytes:
    """The file without its damaged and cut records."""
    size = checked_size(path)
    data = path.read_bytes()
    if not data.startswith(_MAGIC) or size < _FILE_HEADER:
        raise ReadError(f"{path.name} does not start as a ULog file does. Check that it is a PX4 log, and not empty.")
    spans, start = [(0, _FILE_HEADER)], _FILE_HEADER
    while start < size:
        if (end := _sound_until(data, start)) > start:
            spans.append((start, end))
        likely = (match.start() for match in _LIKELY_HEADER.finditer(data, end + 1))
        start = next((at for at in likely if _leads_on(data, at)), size)
    starts, ends = np.array(spans).T
    notes += damage_notes(starts, ends, size, "damage, or records of an unknown type")
    if size > _APPENDED and data[_FILE_HEADER + 2] == ord("B") and data[_APPENDED] & 1:
        notes.append("The autopilot appended a report to this log, as it does after a crash of its own software.")
        data = b"".join([data[:_APPENDED], bytes([data[_APPENDED] & ~1]), memoryview(data)[_APPENDED + 1 :]])
    if (ends - starts).sum() == size:
        return data
    return b"".join(memoryview(data)[first:last] for first, last in spans)


def _sound_until(data: bytes, at: int) -> int:
    """The end of the run of whole records that starts here. A record is whole if a header follows it."""
    before, last_header = at, len(data) - _HEADER
    while at <= last_header and data[at + 2] in _KNOWN:
        before, at = at, at + _HEADER + data[at] + 256 * data[at + 1]
    return at if at <= len(data) and (at > last_header or data[at + 2] in _LETTERS) else before


def _leads_on(data: bytes, at: int) -> bool:
    for _ in range(_CONFIRMATIONS):
        if at + _HEADER > len(data) or data[at + 2] not in _KNOWN:
            return at == len(data)
        at += _HEADER + data[at] + 256 * data[at + 1]
    return True
