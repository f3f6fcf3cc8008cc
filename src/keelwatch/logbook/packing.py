"""What the book keeps of a log: the channels that are judged, at their own rates, in single precision."""

import hashlib
import json
import zlib
from dataclasses import asdict, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from keelwatch.logs.recording import Channel, Message, Recording, name_key
from keelwatch.support.types import Floats
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.translation import translate

_RESOLVED = 100.0
"""Single precision is kept for a channel whose size is at most this many times its range. A latitude's is more."""
_OPENING = 5.0005
"""Seconds. It is no round number, so that rounding cannot move a sample across it."""


def compact(log: Recording, vehicle: Vehicle | None) -> Recording:
    """The log as it will come back from the book, so that it is judged alike now and later."""
    seen = translate(log, vehicle)
    needed = {*seen.aliases, *seen.channels.values()}
    kept = [name for name in log.channels if name in needed or seen.log.hints.get(name) != Role.IGNORED]
    channels = {name: log.channels[name] for name in kept or log.channels}
    return replace(log, channels={name: Channel(c.time, _rounded(c.values), c.unit) for name, c in channels.items()})


def _rounded(values: Floats) -> Floats:
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    size = max(abs(low), abs(high))
    fits = size < 1e30 and (high == low or size <= _RESOLVED * (high - low))
    return values.astype(np.float32).astype(float) if fits else values


def digest(log: Recording) -> str:
    """The same for the same data, whatever the file's name, its table format and the order of its columns."""
    total = hashlib.sha256(str(log.start and log.start.replace(microsecond=0, tzinfo=None)).encode())
    for name in sorted(log.channels, key=name_key):
        total.update(name_key(name).encode(errors="replace") + _single(log.channels[name].values))
    return total.hexdigest()[:16]


def opening(log: Recording) -> str:
    """A digest of how a log begins. It stays as the file grows, and whichever channels the book keeps."""
    channels = (log.channels[name] for name in sorted(log.channels, key=name_key))
    early = (c.values[: c.time.searchsorted(_OPENING)] for c in channels if len(c.time) > 1 and c.time[1] < _OPENING)
    moving = (values for values in early if np.fmax.reduce(values) > np.fmin.reduce(values))
    return hashlib.sha256(b"".join(map(_single, islice(moving, 3)))).hexdigest()[:16]


def is_part(short: Recording, long: Recording) -> bool:
    """Whether `long` holds all that `short` does, in the channels that both have. A cut last sample may differ."""
    others = {name_key(name): channel for name, channel in long.channels.items()}
    pairs = [(c.values, others[key].values) for name, c in short.channels.items() if (key := name_key(name)) in others]
    return 2 * len(pairs) > len(short.channels) and all(
        len(own) <= len(other) and _single(own[:-1]) == _single(other[: len(own)][:-1]) for own, other in pairs
    )


def _single(values: Floats) -> bytes:
    """Single precision hides a file format's rounding."""
    return bytes((values[~np.isnan(values)].clip(-1e30, 1e30).astype("<f4") + 0).tobytes())


def pack(log: Recording) -> bytes:
    """A line of JSON, and then each array with its bytes grouped by significance, which deflates far better."""
    clocks = {id(channel.time): channel.time for channel in log.channels.values()}
    places = {key: place for place, key in enumerate(clocks)}
    arrays = [_narrowest(array) for array in (*clocks.values(), *(c.values for c in log.channels.values()))]
    header = {
        "arrays": [(array.dtype.str, len(array)) for array in arrays],
        "channels": [(name, c.unit, places[id(c.time)]) for name, c in log.channels.items()],
        "start": log.start and log.start.isoformat(),
        "messages": [asdict(message) for message in log.messages],
        "paths": [str(path.absolute()) for path in log.paths],
        "plain": {"name": log.name, "origin": log.origin, "platform": log.platform},
        "mappings": {"hints": dict(log.hints), "parameters": dict(log.parameters), "clocks": dict(log.clocks)},
        "notes": log.notes,
    }
    planes = (array.view(np.uint8).reshape(-1, array.itemsize).T.tobytes() for array in arrays)
    deflater = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return deflater.compress(b"".join([json.dumps(header, default=float).encode(), b"\n", *planes])) + deflater.flush()


def _narrowest(array: Floats) -> Floats:
    with np.errstate(over="ignore"):
        single = array.astype("<f4")
    return single if np.array_equal(single, array, equal_nan=True) else array.astype("<f8")


def unpack(packed: bytes) -> Recording:
    """The inverse of `pack`."""
    line, _, body = zlib.decompress(packed).partition(b"\n")
    header: dict[str, Any] = json.loads(line)
    arrays, offset = [], 0
    for code, length in header["arrays"]:
        width = np.dtype(code).itemsize
        planes = np.frombuffer(body, np.uint8, width * length, offset).reshape(width, length)
        arrays.append(planes.T.copy().view(code).ravel().astype(float))
        offset += width * length
    named = zip(header["channels"], arrays[len(arrays) - len(header["channels"]) :], strict=True)
    return Recording(
        {name: Channel(arrays[clock], values, unit) for (name, unit, clock), values in named},
        start=header["start"] and datetime.fromisoformat(header["start"]),
        messages=tuple(Message(**message) for message in header["messages"]),
        paths=tuple(map(Path, header["paths"])),
        notes=tuple(header["notes"]),
        **header["plain"],
        **header["mappings"],
    )
