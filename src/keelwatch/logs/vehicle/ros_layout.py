"""Where the numbers lie in a serialised ROS message, so that all the messages like it can be decoded in bulk."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from keelwatch.logs.vehicle.assembly import LONGEST_ARRAY
from keelwatch.logs.vehicle.binary import Bytes, at_every_byte, records
from keelwatch.logs.vehicle.ros_types import Member
from keelwatch.support.types import Bools, Ints

type Column = tuple[str, str, str]
"""A number's name within the message, its NumPy type and its unit."""

_CDR = {0: (">", 1), 1: ("<", 1), 6: (">", 2), 7: ("<", 2)}
"""By the second byte of a ROS 2 message: its byte order, and the version of extended CDR."""
_OTHER_CDR = {2: "PL_CDR", 8: "delimited XCDR2", 10: "PL_CDR2"}
_CDR_HEADER = 4
_LENGTH = np.dtype("u4")


class EncodingError(ValueError):
    """A message is in an encoding that is not read. The argument is its name."""


@dataclass(frozen=True, eq=False)
class Layout:
    """That of all the messages of a type whose strings and lists have the same lengths."""

    columns: tuple[Column, ...]
    spans: list[list[int]]
    """The first and the end of each run of bytes that holds numbers."""
    length_offsets: Ints
    lengths: Ints
    """The four bytes, at each of those offsets, that decide the layout."""
    bulky: bool
    """It has a list that is too long to be signals."""

    def fits(self, buffer: Bytes, starts: Ints) -> Bools:
        """Which of some messages, of the right size, have this layout."""
        found = at_every_byte(buffer, "<u4")[starts[:, None] + self.length_offsets]
        fitting: Bools = (found == self.lengths).all(axis=1)
        return fitting

    def numbers(self, buffer: Bytes, starts: Ints) -> Bytes:
        """The bytes of the columns of some messages, side by side, with a row for each message."""
        parts = [records(buffer, starts + first, end - first) for first, end in self.spans]
        return parts[0] if len(parts) == 1 else np.hstack([np.empty((len(starts), 0), np.uint8), *parts])


def layout_of(members: tuple[Member, ...], data: bytes, encoding: str) -> Layout | None:
    """The layout of one message, or None if it does not fit its type."""
    try:
        walk = _Walk(data, encoding)
        walk.members(members, "")
    except struct.error, IndexError, RecursionError:
        return None
    # CDR may pad a message to a multiple of four bytes.
    if not 0 <= len(data) - walk.at <= (3 if walk.version else 0):
        return None
    offsets = np.array(walk.length_offsets, dtype=np.intp)
    lengths = np.array([int.from_bytes(data[at : at + 4], "little") for at in walk.length_offsets], dtype=np.uint32)
    return Layout(tuple(walk.columns), walk.spans, offsets, lengths, walk.bulky)


class _Walk:
    """Goes through a message's members in order. A name of None stands for something that is only passed over."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self._data, self._order, self.version, self.at = data, "<", 0, 0
        self.columns: list[Column] = []
        self.spans: list[list[int]] = []
        self.length_offsets: list[int] = []
        self.bulky = False
        if encoding == "cdr":
            if not data[0] and data[1] & ~1 in _OTHER_CDR:
                raise EncodingError(_OTHER_CDR[data[1] & ~1])
            if data[0] or data[1] not in _CDR or len(data) < _CDR_HEADER:
                raise IndexError
            (self._order, self.version), self.at = _CDR[data[1]], _CDR_HEADER
            self.length_offsets.append(0)

    def members(self, members: tuple[Member, ...], prefix: str | None) -> None:
        for member in members:
            name = None if prefix is None or not member.wanted else f"{prefix}.{member.name}"
            if member.length is None:
                self._item(member, name)
            else:
                self._list(member, name)

    def _list(self, member: Member, name: str | None) -> None:
        is_number = isinstance(member.kind, np.dtype)
        if self.version == 2 and not is_number:
            self._length()  # XCDR2 gives the size of such a list in bytes too
        length = member.length or self._length()
        if length > len(self._data) - self.at:
            raise IndexError
        if name is not None and length > LONGEST_ARRAY:
            name, self.bulky = None, True
        if name is None and is_number:
            self._numbers(member.kind, length)
            return
        for index in range(length):
            self._item(member, name and f"{name}[{index}]")

    def _item(self, member: Member, name: str | None) -> None:
        if isinstance(member.kind, tuple):
            self.members(member.kind, name)
        elif isinstance(member.kind, int):  # a string, with this many bytes to a character
            length = self._length()
            self.at += length * member.kind
        else:
            first = self._numbers(member.kind, 1)
            if name is not None:
                self.columns.append((name, self._order + member.kind.str[1:], member.unit))
                if self.spans and self.spans[-1][1] == first:
                    self.spans[-1][1] = self.at
                else:
                    self.spans.append([first, self.at])

    def _numbers(self, kind: Any, length: int) -> int:
        """Pass over some numbers, and say where they began. CDR aligns each to its size, and XCDR2 to at most 4."""
        if self.version and length:
            self.at += -(self.at - _CDR_HEADER) % min(kind.itemsize, 8 // self.version)
        first, self.at = self.at, self.at + length * kind.itemsize
        return first

    def _length(self) -> int:
        self.length_offsets.append(at := self._numbers(_LENGTH, 1))
        length: int = struct.unpack_from(f"{self._order}I", self._data, at)[0]
        return length
