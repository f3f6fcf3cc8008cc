"""Finding the MAVLink packets in a run of bytes, by their checksums, thousands at a time."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from keelwatch.logs.vehicle.binary import PADDING, WINDOW, Bytes, at_every_byte, disjoint
from keelwatch.logs.vehicle.mavlink_messages import definitions
from keelwatch.support.types import Bools, Ints

LONGEST_PACKET = 280
_V2, _V1 = 0xFD, 0xFE
_SIGNATURE = 13


class Packets(NamedTuple):
    """Where sound packets lie in a buffer, and what their headers say. Each array has shape (packets,)."""

    start: Ints
    end: Ints
    payload: Ints
    length: Ints
    """Of the payload. MAVLink 2 leaves off its trailing zeros."""
    message: Ints
    sender: Ints
    """256 times the system's ID, plus the component's."""

    def take(self, rows: Ints) -> Packets:
        """Some of the packets."""
        return Packets(*(column[rows] for column in self))


def find_packets(buffer: Bytes, unused: Collection[int] = (), gap: int = 0) -> Packets:
    """Every whole packet of a known type whose checksum is right, in a padded buffer.

    A packet of an `unused` type needs only to be told from damage. Its checksum is spared where it lies just `gap`
    bytes from the packets on both sides.
    """
    size, spared = len(buffer) - PADDING, np.zeros(2**16, dtype=bool) if unused else None
    if spared is not None:
        spared[list(unused)] = True
    windows = range(0, max(size, 1), WINDOW)
    parts = [_sound(buffer, first, min(first + WINDOW, size), spared, gap) for first in windows]
    packets = Packets(*map(np.concatenate, zip(*parts, strict=True)))
    keep = disjoint(packets.start, packets.end)
    return packets if keep.all() else packets.take(np.flatnonzero(keep))


def message_ids(buffer: Bytes, starts: Ints) -> Ints:
    """The message ID of a packet at each offset; -1 where none can begin."""
    marker = buffer[starts]
    # No dialect uses the third byte of an ID, and signing is the only flag that a reader may meet.
    is_v2 = (marker == _V2) & (buffer[2:][starts] <= 1) & (buffer[9:][starts] == 0)
    ids = np.where(is_v2, at_every_byte(buffer[7:], "<u2")[starts], buffer[5:][starts]).astype(np.int32)
    return np.where(is_v2 | (marker == _V1), ids, -1)


def packet_ends(buffer: Bytes, starts: Ints) -> Ints:
    """Where the packet at each offset ends, by its own header."""
    is_v2 = buffer[starts] == _V2
    signed = is_v2 & (buffer[2:][starts] == 1)
    ends: Ints = starts + np.where(is_v2, 12, 8) + buffer[1:][starts] + _SIGNATURE * signed
    return ends


def _sound(buffer: Bytes, first: int, last: int, spared: Bools | None, gap: int) -> Packets:
    start = np.flatnonzero(buffer[first:last] - np.uint8(_V2) <= 1) + first
    message = message_ids(buffer, start)
    seeds, sizes = _known()
    length, is_v2 = buffer[1:][start], buffer[start] == _V2
    # A newer MAVLink 2 sender may add fields to a message; MAVLink 1 has no extensions.
    likely = np.flatnonzero((seeds[message] >= 0) & (is_v2 | (length <= sizes[message])))
    start, message, length, is_v2 = start[likely], message[likely], length[likely], is_v2[likely]
    payload = start + np.where(is_v2, 10, 6)
    checksum_at = payload + length
    end = packet_ends(buffer, start)
    sound = end <= len(buffer) - PADDING
    checked: Ints | slice = slice(None)
    if spared is not None and len(start):
        linked = start[1:] == end[:-1] + gap
        checked = np.flatnonzero(~(spared[message] & np.append(linked, False) & np.append(False, linked)))
    first_bytes, checksum_at = start[checked] + 1, checksum_at[checked]
    checksums = _checksums(buffer, first_bytes, checksum_at - first_bytes, seeds[message[checked]])
    sound[checked] &= checksums == at_every_byte(buffer, "<u2")[checksum_at]
    sender = at_every_byte(buffer, ">u2")[start + np.where(is_v2, 5, 3)].astype(np.uint16)
    return Packets(start, end, payload, length, message.astype(np.uint16), sender).take(np.flatnonzero(sound))


def _checksums(buffer: Bytes, starts: Ints, lengths: Ints, seeds: Ints) -> Ints:
    """CRC-16/MCRF4XX of each span followed by its seed. All spans advance together, two bytes a step."""
    by_byte, by_word = _crc_tables()
    odd = lengths & 1
    crc = np.where(odd, 0xFF ^ by_byte[0xFF ^ buffer[starts]], np.uint16(0xFFFF))
    words = (lengths >> 1).astype(np.uint8)
    order = np.argsort(words, kind="stable")
    running, at = crc[order], (starts + odd)[order]
    # `take` needs an aligned array, and would otherwise make this copy at every step.
    base = int(starts[0]) if len(starts) else 0
    pairs = at_every_byte(buffer[base : int(starts.max(initial=0)) + LONGEST_PACKET], "<u2").copy()
    at -= base
    for step, done in enumerate(np.cumsum(np.bincount(words))[:-1].tolist()):
        running[done:] = by_word.take(running[done:] ^ pairs[2 * step :].take(at[done:]))
    crc[order] = running
    checksums: Ints = (crc >> 8) ^ by_byte[(crc ^ seeds) & 0xFF]
    return checksums


@cache
def _crc_tables() -> tuple[Ints, Ints]:
    """What 8 and 16 shifts make of each state."""
    table = np.arange(2**16, dtype=np.uint16)
    tables = []
    for _ in range(2):
        for _ in range(8):
            table = (table >> 1) ^ ((table & 1) * np.uint16(0x8408))
        tables.append(table)
    return tables[0][:256], tables[1]


@cache
def _known() -> tuple[Ints, Ints]:
    """By message ID, the checksum's seed and the payload's full size. Unknown IDs, and -1, have the seed -1."""
    seeds, sizes = np.full(2**16 + 1, -1, dtype=np.int16), np.zeros(2**16 + 1, dtype=np.uint8)
    for identifier, definition in definitions().items():
        seeds[identifier], sizes[identifier] = definition.crc_extra, definition.unpacker.size
    return seeds, sizes
