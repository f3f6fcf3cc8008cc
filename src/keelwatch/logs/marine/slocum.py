"""Slocum gliders' binary files (.dbd and its kin): cycles, each with two bits a sensor and the values that changed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.marine.slocum_files import contents, sensors
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size
from keelwatch.logs.timing.strays import strays
from keelwatch.logs.vehicle.assembly import Selection, assemble, steps
from keelwatch.logs.vehicle.binary import Bytes, at_every_byte, damage_notes, records
from keelwatch.logs.vehicle.profiles import LEAK
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import count

CLOCKS = ("m_present_time", "sci_m_present_time")
"""Those of the flight computer and of the science computer, in seconds since 1970."""
_CYCLE, _END = b"dX"
_BYTE_ORDERS = {b"sa\x12\x34": ">", b"sa\x34\x12": "<"}
_KNOWN_BYTES = 16
"""The cycle of known values that shows the byte order."""
_TYPES = {1: "i1", 2: "i2", 4: "f4", 8: "f8"}
_NEW = 2
"""A sensor's state: 0 is not updated, 1 is updated to the same value, and 2 is updated to a value that follows."""
_STATES = (np.arange(256, dtype=np.uint8)[:, None] >> np.array([6, 4, 2, 0], dtype=np.uint8)) & 3
_NO_FIX = 69_696_969
_SETTINGS = ("u_", "f_")
"""How the names of the user's and the factory's settings begin."""
_LEAK_PROBES = {f"m_leakdetect_voltage{place}" for place in ("", "_forward", "_science")}
_LEAK_THRESHOLD = 2.0
"""Volts: the factory's `f_leakdetect_threshold`, for files that do not hold it. A dry probe reads about 2.5."""
_DISORDER = 60.0
"""Seconds by which a cycle's stamp may be out of step with its neighbours'."""
_UNITS = {"nodim": "", "enum": "", "bool": "", "X": "", "volts": "V", "volt": "V", "amp": "A", "amp-hrs": "Ah"}
_UNITS |= {"degc": "degC", "c": "degC", "sec": "s", "timestamp": "s", "lat": "ddmm", "lon": "ddmm"}


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a binary file of the flight or the science computer."""
    notes: list[str] = []
    data = contents(path, notes)
    listed, at = sensors(path, data)
    if (order := _BYTE_ORDERS.get(data[at : at + 4])) is None:
        raise ReadError(f"{path.name} is a Slocum file that is cut or damaged before its first cycle. Fetch it again.")
    starts, ends = _cycles(data, at + _KNOWN_BYTES, listed.sizes)
    end = int(ends.max(initial=at + _KNOWN_BYTES))
    # Newer gliders write no end tag, and a transfer by modem pads the file.
    size = end if data[end:].rstrip(b"\0\x1a") in (b"X", b"") else len(data)
    notes += damage_notes(np.append(0, starts), np.append(at + _KNOWN_BYTES, ends), size, "damaged cycles")
    check_size(path.name, 0, len(starts))
    buffer = np.frombuffer(data + bytes(8), dtype=np.uint8)
    stretches = np.cumsum(starts != np.append(at + _KNOWN_BYTES, ends[:-1]))
    cycle, sensor, values = _updates(buffer, starts, stretches, np.array(listed.sizes), order)
    # The first cycle gives every sensor's value from before the file was opened, however long ago that was measured.
    opening = (cycle == 0) & (stretches[:1] == 0).all()
    settings = zip(sensor[opening].tolist(), values[opening].tolist(), strict=True)
    parameters = {listed.names[i]: value for i, value in settings if listed.names[i].startswith(_SETTINGS)}
    measured = ~opening & np.isfinite(values)
    cycle, sensor, values = cycle[measured], sensor[measured], values[measured]
    edges = np.searchsorted(sensor, np.arange(len(listed.names) + 1)).tolist()
    series = {
        name: (cycle[first:last], values[first:last], unit)
        for name, unit, first, last in zip(listed.names, listed.units, edges, edges[1:], strict=False)
        if last > first
    }
    return recording(path, series, len(starts), options, notes, parameters)


def recording(
    path: Path,
    series: Mapping[str, tuple[Ints, Floats, str]],
    cycles: int,
    options: ReadOptions,
    notes: list[str],
    parameters: Mapping[str, float] | None = None,
) -> Recording:
    """A recording of each sensor's updates, which are given as their cycles, their values and their unit."""
    time = np.full(cycles, np.nan)
    for clock in reversed(CLOCKS):
        if clock in series:
            time[series[clock][0]] = series[clock][1]
    timed = np.flatnonzero((time > 0) & (time < 2**32))
    believed: Bools = np.zeros(cycles, dtype=bool)
    believed[np.delete(timed, strays(time[timed], _DISORDER))] = True
    if lost := int(np.count_nonzero(~believed[1:])):
        notes.append(f"Left out {count(lost, 'cycle')} with a missing or damaged time stamp.")
    selection = Selection(path.name, options.channels)
    channels: dict[str, Channel] = {}
    times: dict[bytes, Floats] = {}
    for name in selection.choose([name for name in series if name not in CLOCKS]):
        rows, values, unit = series[name]
        if lost or not believed[0]:
            rows, values = rows[believed[rows]], values[believed[rows]]
        if unit in ("lat", "lon") or name.endswith(("_lat", "_lon")):
            values = np.where(np.abs(values) >= _NO_FIX - 8, np.nan, values)  # single precision rounds it
        if len(rows):
            if (key := rows.tobytes()) not in times:
                times[key] = time[rows]
            channels[name] = Channel(times[key], values, _UNITS.get(unit, unit))
    if (leak := _leak(series, time, believed, parameters or {})) and selection.choose([LEAK]):
        channels[LEAK] = leak
    began = float(time.min(where=believed, initial=np.inf))
    return assemble(path, channels, selection, notes, platform="Slocum", parameters=parameters, epoch=0.0, origin=began)


def _leak(
    series: Mapping[str, tuple[Ints, Floats, str]], time: Floats, believed: Bools, parameters: Mapping[str, float]
) -> Channel | None:
    """0, and then 1 from when a probe's voltage first falls below the glider's own threshold."""
    threshold = parameters.get("f_leakdetect_threshold", _LEAK_THRESHOLD)
    dry, wet = [], []
    for name in _LEAK_PROBES & series.keys():
        rows, volts, _ = series[name]
        read = believed[rows] & (volts > 0)  # a probe that is not fitted, or not yet read, gives 0 or -1
        dry += time[rows[read]][:1].tolist()
        wet += time[rows[read & (volts < threshold)]][:1].tolist()
    return steps([(min(dry), False), *([(min(wet), True)] if wet else [])]) if dry else None


def _cycles(data: bytes, at: int, sizes: Sequence[int]) -> tuple[Ints, Ints]:
    """Where each whole cycle starts and ends. With no checksum, the evidence is another cycle right after it."""
    width = (len(sizes) + 3) // 4
    padded = np.append(sizes, np.zeros(4 * width - len(sizes), dtype=int))
    # With the state bytes as one integer, the high bits of each size's sensors count the values that follow.
    ones, twos, fours, eights = (
        int.from_bytes(np.packbits(np.column_stack([padded == size, padded < 0]))) for size in _TYPES
    )
    low_bits = int.from_bytes(b"\x55" * width)

    def end_of(start: int) -> int:
        """0 unless a cycle can start here."""
        states = int.from_bytes(data[start + 1 : start + 1 + width])
        end = start + 1 + width + (states & ones).bit_count() + 2 * (states & twos).bit_count()
        end += 4 * (states & fours).bit_count() + 8 * (states & eights).bit_count()
        followed = end == len(data) or (end < len(data) and data[end] in (_CYCLE, _END))
        return end if followed and data[start] == _CYCLE and not states & (states >> 1) & low_bits else 0

    def leads_on(start: int) -> bool:
        for _ in range(3):
            if not (start := end_of(start)) or start >= len(data) - 1:
                break
        return start > 0

    starts, ends = [], []
    while 0 <= at < len(data):
        if end := end_of(at):
            starts.append(at)
            ends.append(at := end)
        else:
            while (at := data.find(_CYCLE, at + 1)) >= 0 and not leads_on(at):
                pass
    return np.array(starts, dtype=np.intp), np.array(ends, dtype=np.intp)


def _updates(buffer: Bytes, starts: Ints, stretches: Ints, sizes: Ints, order: str) -> tuple[Ints, Ints, Floats]:
    """The cycle, sensor and value of every update, by sensor. `stretches` counts the damage before each cycle."""
    width = (len(sizes) + 3) // 4
    packed = records(buffer, starts + 1, width).ravel() if len(starts) else buffer[:0]
    filled = np.flatnonzero(packed != 0)
    states = _STATES.take(packed[filled], axis=0).ravel()
    updated = np.flatnonzero(states != 0)
    cycles, places = np.divmod(filled.astype(np.uint32), np.uint32(width))
    cycle, sensor = cycles[updated >> 2], (4 * places[updated >> 2] + (updated & 3)).astype(np.uint16)
    size = np.append(sizes, [0, 0, 0]).astype(np.uint8).take(sensor) * (states[updated] == _NEW)

    new = np.flatnonzero(size != 0)
    new_size, new_cycle = size[new], cycle[new]
    before = np.append(0, np.cumsum(new_size, dtype=np.intp))
    first_of_cycle = before[np.searchsorted(new_cycle, np.arange(len(starts), dtype=np.uint32))]
    offsets = before[:-1] + (starts + 1 + width - first_of_cycle)[new_cycle]
    values = np.full(len(size), np.nan)
    with np.errstate(invalid="ignore"):  # any bits may stand where a float should
        for bytes_, kind in _TYPES.items():
            own = np.flatnonzero(new_size == bytes_)
            values[new[own]] = at_every_byte(buffer, order + kind)[offsets[own]]

    by_sensor = np.argsort(sensor, kind="stable")
    cycle, sensor, values = cycle[by_sensor], sensor[by_sensor], values[by_sensor]
    # "The same value" is unknown after damage, which may have taken a new one.
    fresh = size[by_sensor] != 0
    fresh[1:] |= sensor[1:] != sensor[:-1]
    if stretches.any():
        fresh[1:] |= np.diff(stretches[cycle]) != 0
    return cycle, sensor, values[np.maximum.accumulate(np.arange(len(fresh)) * fresh)]
