"""MAVLink messages in the JSON of mavlink2rest and MAVLink-Server, packed back into their payloads."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from functools import cache, lru_cache, reduce
from operator import itemgetter, or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keelwatch.logs.vehicle.binary import PADDING, Bytes
from keelwatch.logs.vehicle.mavlink_messages import dialect, identifiers, message
from keelwatch.logs.vehicle.mavlink_packets import Packets
from keelwatch.support.types import Ints

_BATCH = 4096
"""Messages parsed at a time. As Python objects they weigh twenty times their payloads."""
_FAULTS = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)
"""What JSON of the wrong shape can raise."""
_decode = json.JSONDecoder(strict=False).decode  # the writer is JSON5, and leaves the NULs in names as they are


class Packer:
    """Takes in messages, and gives the packets that they were."""

    def __init__(self) -> None:
        self.failed: Counter[str] = Counter()
        """How many could not be packed, by type."""
        self._count = 0
        self._waiting: list[bytes] = []
        self._parts: list[tuple[int, Ints, Ints, NDArray[Any]]] = []
        """A type's ID, and some of its messages' numbers, senders and payloads."""

    def add(self, text: bytes) -> None:
        """Take in one message."""
        self._waiting.append(text)
        if len(self._waiting) == _BATCH:
            self._pack()

    def packets(self) -> tuple[Bytes, Packets, Ints]:
        """A buffer of payloads, the packets in their order, and the number of each among all that were added."""
        self._pack()
        parts = self._parts or [(0, np.arange(0), np.arange(0), np.zeros(0, np.uint8))]
        kinds, numbers, senders, payloads = zip(*parts, strict=True)
        counts = list(map(len, numbers))
        length = np.repeat([each.itemsize for each in payloads], counts)
        end, number = np.cumsum(length), np.concatenate(numbers)
        packets = Packets(
            start=end - length,
            end=end,
            payload=end - length,
            length=length,
            message=np.repeat(kinds, counts).astype(np.uint16),
            sender=np.concatenate(senders).astype(np.uint16),
        )
        buffer = np.concatenate([*(each.view(np.uint8) for each in payloads), np.zeros(PADDING, np.uint8)])
        order = np.argsort(number)
        return buffer, packets.take(order), number[order]

    def _pack(self) -> None:
        by_type: dict[str, list[tuple[int, int, dict[str, Any]]]] = defaultdict(list)
        for number, whole in enumerate(_parsed(self._waiting), self._count):
            try:
                header, fields = whole["header"], whole["message"]
                by_type[fields["type"]].append((number, header["system_id"] << 8 | header["component_id"], fields))
            except _FAULTS:
                self.failed["damaged JSON"] += 1
        self._count += len(self._waiting)
        self._waiting = []
        for name, rows in by_type.items():
            self._pack_type(name, rows, rows[len(rows) // 2][2].keys())

    def _pack_type(self, name: str, rows: Sequence[tuple[int, int, dict[str, Any]]], keys: Set[str]) -> None:
        """A writer gives every message of one type the same `keys`."""
        numbers, senders, fields = zip(*rows, strict=True)
        try:
            kind = identifiers()[name]
            self._parts.append((kind, np.array(numbers), np.array(senders, np.uint16), _payloads(kind, fields, keys)))
        except _FAULTS:
            if len(rows) == 1 or name not in identifiers():
                self.failed[str(name)] += len(rows)
            else:  # halving finds the few bad ones at little cost to the rest
                self._pack_type(name, rows[: len(rows) // 2], keys)
                self._pack_type(name, rows[len(rows) // 2 :], keys)


def _parsed(texts: Sequence[bytes]) -> list[Any]:
    """Each text's value, or None."""
    try:
        values: list[Any] = _decode((b"[" + b",".join(texts) + b"]").decode(errors="replace"))
        if len(values) == len(texts):
            return values
    except _FAULTS:
        pass
    return [None] if len(texts) == 1 else _parsed(texts[: len(texts) // 2]) + _parsed(texts[len(texts) // 2 :])


def _payloads(kind: int, rows: Sequence[dict[str, Any]], keys: Set[str]) -> NDArray[Any]:
    """A field that the writer does not know stays zero, as an extension does on the wire."""
    dtype = message(kind).dtype
    payloads = np.zeros(len(rows), dtype)
    for key in keys - {"type"}:
        if (name := _spellings(kind).get(key.lower())) is None:
            continue
        column: list[Any] = list(map(itemgetter(key), rows))
        if dtype[name].kind == "S":
            column = list(map(_text, column))
        elif isinstance(column[0], dict | str):
            column = list(map(_number, column))
        with np.errstate(over="ignore"):
            payloads[name] = np.array(column, dtype[name].base)
    return payloads


@cache
def _spellings(kind: int) -> dict[str, str]:
    """Rust reserves the word `type`."""
    return {"mavtype" if name == "type" else name.lower(): name for name in message(kind).dtype.names or ()}


def _text(value: Any) -> bytes:
    """From a string, a list of characters or a list of their codes."""
    return "".join(value).encode() if isinstance(value, str) or isinstance(value[0], str) else bytes(value)


def _number(value: Any) -> int:
    """From `{"bits": 129}`, `{"type": "MAV_TYPE_SUBMARINE"}` or `"MAV_MODE_FLAG_SAFETY_ARMED | 0x1"`."""
    if isinstance(value, dict):
        value = value["bits"] if "bits" in value else value["type"]
    return named_number(value) if isinstance(value, str) else int(value)


@lru_cache(maxsize=4096)
def named_number(names: str) -> int:
    """An enumeration's entry, or several flags joined by `|`. A name that is newer than pymavlink counts as 0."""
    entries = (
        int(name, 16) if name.startswith("0x") else getattr(dialect(), name, 0)
        for name in names.replace("|", " ").split()
    )
    return reduce(or_, entries, 0)
