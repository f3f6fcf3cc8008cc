"""MAVLink telemetry logs: packets, each after the recorder's time in microseconds since 1970."""

from collections import Counter
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.assembly import assemble
from keelwatch.logs.vehicle.binary import PADDING, Bytes, at_every_byte, damage_notes, load
from keelwatch.logs.vehicle.clocks import strays
from keelwatch.logs.vehicle.mavlink import Decoder
from keelwatch.logs.vehicle.mavlink_messages import dialect
from keelwatch.logs.vehicle.mavlink_packets import Packets, find_packets, message_ids
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import count, duration, listing

_STAMP = 8
_JUMP = 2.0
"""Seconds. A longer step of the recorder's clock is checked against the vehicle's."""
_LONGEST_DELAY = 30.0
"""Seconds for which a link may stall and then deliver everything. A step forward must be longer to be a jump."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a telemetry log."""
    buffer = load(path)
    packets = find_packets(buffer)
    if len(packets.start) and packets.start[0] < _STAMP:
        packets = packets.take(np.arange(1, len(packets.start)))
    stamped = packets.start - _STAMP >= np.append(0, packets.end[:-1])
    if 2 * np.count_nonzero(stamped) <= len(stamped):
        raise ReadError(
            f"{path.name} holds no MAVLink packets with time stamps. "
            "Check that it is a telemetry log, not an empty file or a raw capture of the link."
        )
    stamps = at_every_byte(buffer, ">u8")[packets.start - _STAMP] / 1e6
    return decode(path, buffer, packets, stamps, options, _damage(buffer, packets))


def decode(
    path: Path, buffer: Bytes, packets: Packets, stamps: Floats, options: ReadOptions, notes: list[str]
) -> Recording:
    """A recording of packets, each with its recorder's time in seconds since 1970."""
    decoder = Decoder(options.channels, path.name)
    time = _clock(buffer, packets, stamps, decoder, notes)
    channels = decoder.decode(buffer, packets, time)
    if len({system for system, _ in decoder.autopilots}) > 1:
        first, *others = (f"{system}:{component}" for system, component in decoder.autopilots)
        notes.append(f"Several vehicles were heard. {first} came first and is the one judged, not {listing(others)}.")
    profile = decoder.profile or profiles.OTHER
    hints = profiles.hints(profile, channels, decoder.parameters)
    notes += profiles.remarks(profile, channels, decoder.parameters)
    return assemble(
        path,
        channels,
        decoder.selection,
        notes,
        hints=hints,
        platform=profile.name,
        parameters=decoder.parameters,
        messages=decoder.texts.take(last=True),
        epoch=0.0,
        origin=float(time[0]),
    )


def _damage(buffer: Bytes, packets: Packets) -> list[str]:
    """What was skipped, naming the types of packet where their headers survive."""
    begins, after = packets.start - _STAMP, np.append(0, packets.end[:-1])
    begins = np.maximum(begins, after)
    types = dialect().mavlink_map
    skipped = Counter(message_ids(buffer, after[begins > after] + _STAMP).tolist())
    names = [types[key].msgname if key in types else f"ID {key}" for key, _ in skipped.most_common() if key >= 0]
    cause = "damage, or packets with a bad checksum or an unknown type" + (f" ({listing(names, 3)})" if names else "")
    return damage_notes(begins, packets.end, len(buffer) - PADDING, cause)


def _clock(buffer: Bytes, packets: Packets, time: Floats, decoder: Decoder, notes: list[str]) -> Floats:
    """Each packet's time, never decreasing. No checksum covers the stamps, and the recorder's clock may be reset."""
    if len(wrong := strays(time, _JUMP)):
        sound = np.delete(np.arange(len(time)), wrong)
        time[wrong] = time[sound[np.maximum(np.searchsorted(sound, wrong) - 1, 0)]]
        notes.append(f"Replaced {count(len(wrong), 'damaged time stamp')} with the time of the packet before.")
    step = np.diff(time)
    suspects = np.flatnonzero((step < -_JUMP) | (step > _LONGEST_DELAY))
    if len(suspects):
        error = _clock_errors(decoder.uptimes(buffer, packets), suspects, step[suspects])
        if error.any():
            # Counted from the end, since a clock that was set during the log is right afterwards.
            shifts = np.zeros(len(time))
            shifts[suspects] = error
            time += np.cumsum(shifts[::-1])[::-1]
            notes.append(
                f"The recorder's clock jumped {count(int(np.count_nonzero(error)), 'time')}, "
                f"by up to {duration(np.abs(error).max())}. The jumps were taken out."
            )
    return np.maximum.accumulate(time, out=time)


def _clock_errors(uptimes: Floats, after: Ints, step: Floats) -> Floats:
    """How much of each step, from packet `after` to the next, did not pass on the vehicle's own clock."""
    timed = np.flatnonzero(~np.isnan(uptimes))
    passed = np.diff(uptimes[timed], prepend=np.nan, append=np.nan)[np.searchsorted(timed, after, side="right")]
    # Where the uptime falls, the vehicle restarted, and the gap is real.
    return np.where((passed >= 0) & (step - passed > _LONGEST_DELAY), step - passed, np.minimum(step, 0.0))
