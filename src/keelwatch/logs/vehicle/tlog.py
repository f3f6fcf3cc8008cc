"""MAVLink telemetry logs: packets, each after the recorder's time in microseconds since 1970."""

from collections import Counter
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.timing.jumps import Clock
from keelwatch.logs.timing.strays import last_before
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.assembly import Selection, assemble
from keelwatch.logs.vehicle.binary import PADDING, Bytes, at_every_byte, damage_notes, load
from keelwatch.logs.vehicle.mavlink import Decoder, unused_types
from keelwatch.logs.vehicle.mavlink_messages import definitions
from keelwatch.logs.vehicle.mavlink_packets import Packets, find_packets, message_ids, packet_ends
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import count, listing

_STAMP = 8
_LONGEST_UNKNOWN_RUN = 1000
_DISORDER = 2.0
"""Seconds by which a stamp may be out of step with its place in the file."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a telemetry log."""
    buffer = load(path)
    packets = find_packets(buffer, unused_types(Selection(path.name, options.channels)), _STAMP)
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
    decoder = _decoder(path.name, buffer, packets, options)
    time = _clock(buffer, packets, stamps, decoder, notes)
    channels = decoder.decode(buffer, packets, time)
    notes += _other_vehicles(decoder)
    profile = decoder.profile or profiles.OTHER
    notes += profiles.remarks(profile, channels, decoder.parameters)
    return assemble(
        path,
        channels,
        decoder.selection,
        notes,
        platform=profile,
        parameters=decoder.parameters,
        messages=decoder.texts.take(last=True),
        epoch=0.0,
        origin=float(time[0]),
    )


def _decoder(name: str, buffer: Bytes, packets: Packets, options: ReadOptions) -> Decoder:
    """A decoder for the chosen vehicle. The choice that a model remembers gives way to a log's only vehicle."""
    decoder = Decoder(options.channels, name, options.system)
    if decoder.vehicle(buffer, packets) is not None or options.system is None:
        return decoder
    if options.clocks is not None and len(decoder.senders.systems) <= 1:
        return Decoder(options.channels, name)
    systems = listing(map(str, decoder.senders.systems)) or "none"
    raise ReadError(f"{name} has no vehicle with the system ID {options.system}. It has: {systems}. Correct --system.")


def _other_vehicles(decoder: Decoder) -> list[str]:
    if decoder.senders.autopilot is None or len(decoder.senders.systems) < 2:
        return []
    judged = decoder.senders.autopilot // 256
    others = [system for system in decoder.senders.systems if system != judged]
    leaks = "".join(f" System {system} reports a leak." for system in others if system in decoder.leaking)
    suggested = min(others, key=lambda system: system not in decoder.leaking)
    return [
        f"Several vehicles were heard. Only system {judged} is judged, and not {listing(map(str, others))}.{leaks} "
        f"Choose another with --system {suggested}."
    ]


def _damage(buffer: Bytes, packets: Packets) -> list[str]:
    """What was skipped, naming the types of packet where their headers survive."""
    size, known = len(buffer) - PADDING, definitions()
    # The holes between packets, and the one after the last.
    first, stop = np.append(0, packets.end), np.append(packets.start - _STAMP, size)
    holes = np.flatnonzero(stop > first)
    first, stop = first[holes], stop[holes]
    unknown = _pass_unknown(buffer, first, stop)
    first, stop = first[stop > first], stop[stop > first]
    skipped = Counter(message_ids(buffer, first[stop < size] + _STAMP).tolist())
    names = [known[key].msgname for key, _ in skipped.most_common() if key in known]
    cause = "damage, or packets with a bad checksum" + (f" ({listing(names, 3)})" if names else "")
    begins, ends = np.append(0, stop[stop < size]), np.append(first, size)
    notes = damage_notes(begins, ends[: len(begins)], size, cause)
    if unknown:
        types = listing((f"ID {key}" for key, _ in unknown.most_common()), 3)
        notes.append(f"Passed over {count(unknown.total(), 'packet')} of a type that MAVLink's dialect lacks: {types}.")
    return notes


def _pass_unknown(buffer: Bytes, first: Ints, stop: Ints) -> Counter[int]:
    """Move the start of each hole past whole packets of unknown types, which are no damage, and count them."""
    unknown, known, holes = Counter[int](), list(definitions()), np.arange(len(first))
    for _ in range(_LONGEST_UNKNOWN_RUN):
        at = first[holes] + _STAMP
        kinds, ends = message_ids(buffer, at), packet_ends(buffer, at)
        followed = (ends == stop[holes]) | ((ends < stop[holes]) & (message_ids(buffer, ends + _STAMP) >= 0))
        whole = (kinds >= 0) & ~np.isin(kinds, known) & followed
        unknown.update(kinds[whole].tolist())
        first[holes[whole]] = ends[whole]
        if not len(holes := holes[whole & (ends < stop[holes])]):
            break
    return unknown


def _clock(buffer: Bytes, packets: Packets, time: Floats, decoder: Decoder, notes: list[str]) -> Floats:
    """Each packet's time, never decreasing. No checksum covers the stamps, and the recorder's clock may be reset."""
    clock = Clock(_DISORDER)
    if len(wrong := clock.sift(time, last=True)[1]):
        before = last_before(wrong)
        time[wrong] = time[np.where(before < 0, np.count_nonzero(before < 0), before)]
        notes.append(f"Replaced {count(len(wrong), 'damaged time stamp')} with the time of the packet before.")
    time, _ = clock.follow(time, passed=lambda leaps: _passed(decoder.uptimes(buffer, packets), leaps))
    notes += clock.notes()
    time += clock.set_by
    return np.maximum.accumulate(time, out=time)


def _passed(uptimes: Floats, packets: Ints) -> Floats:
    """The seconds that the vehicle's own clock shows between each of these packets and the one before."""
    timed = np.flatnonzero(~np.isnan(uptimes))
    return np.diff(uptimes[timed], prepend=np.nan, append=np.nan)[np.searchsorted(timed, packets)]
