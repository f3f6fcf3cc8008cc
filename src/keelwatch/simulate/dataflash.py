"""A simulated recording as an ArduPilot DataFlash log (.BIN), which needs no vehicle file."""

import os
import struct
from collections.abc import Iterator, Sequence

import numpy as np

from keelwatch.logs.recording import Recording
from keelwatch.logs.vehicle.profiles import ARMED
from keelwatch.support.files import Kind, opening_bytes, replacing

_SIGNATURE = b"simulated by Keelwatch"
SIMULATED_LOG = Kind("a log that Keelwatch simulated", lambda path: _SIGNATURE in opening_bytes(path))
_MARKER, _FMT = b"\xa3\x95", 128
_BOOT = 1.0
"""Seconds on the autopilot's clock at the first record. A stamp of 0 would mean that it was not set."""
_PACKING = {"Q": "Q", "f": "f", "B": "B", "N": "16s", "Z": "64s"}
_ARMING_EVENTS = {1: 10, 0: 11}

_Table = tuple[str, str, Sequence[str], Sequence[Sequence[float | bytes]]]
"""A message's name, format codes, columns and rows. Each row starts with its time in seconds."""


def write_dataflash(log: Recording, path: str | os.PathLike[str]) -> None:
    """Write the parameters, texts, arming and `MESSAGE.Field` channels of a log whose channels share one clock."""
    formats, records = [], []
    for kind, (name, codes, columns, rows) in enumerate(_tables(log)):
        layout = struct.Struct("<2sBQ" + "".join(_PACKING[code] for code in codes))
        words = (name.encode(), f"Q{codes}".encode(), ",".join(["TimeUS", *columns]).encode())
        formats.append(struct.pack("<2sBBB4s16s64s", _MARKER, _FMT, kind, layout.size, *words))
        for time, *cells in rows:
            stamp = round((float(time) + _BOOT) * 1e6)
            records.append((stamp, layout.pack(_MARKER, kind, stamp, *cells)))
    records.sort(key=lambda record: record[0])
    own = struct.pack("<2sBBB4s16s64s", _MARKER, _FMT, _FMT, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns")
    with replacing(path, SIMULATED_LOG) as file:
        file.write(b"".join([own, *formats, *(packed for _, packed in records)]))


def _tables(log: Recording) -> Iterator[_Table]:
    texts = [(message.time, message.text.encode()) for message in log.messages]
    yield "MSG", "Z", ["Message"], [(0, log.platform.encode() + b" " + _SIGNATURE), *texts]
    yield "PARM", "Nf", ["Name", "Value"], [(0, name.encode(), value) for name, value in log.parameters.items()]
    time, armed = log.channels[ARMED].time, log.channels[ARMED].values
    changes = np.flatnonzero(np.diff(armed, prepend=0))
    yield "EV", "B", ["Id"], [(time[row], _ARMING_EVENTS[int(armed[row])]) for row in changes]
    fields: dict[str, list[str]] = {}
    for message, _, field in (name.partition(".") for name in log.channels if "." in name):
        fields.setdefault(message, []).append(field)
    for message, names in fields.items():
        values = [log.channels[f"{message}.{name}"].values for name in names]
        yield message, "f" * len(names), names, np.column_stack([time, *values]).tolist()
