"""What one log holds, and in plain words what it can and cannot reveal."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from keelwatch.checks.signals import known_quantity, sample
from keelwatch.checks.thrusters.axes import axes_of
from keelwatch.checks.verification import verify
from keelwatch.logs import Source, read
from keelwatch.logs.recording import Channel, Recording
from keelwatch.logs.vehicle.profiles import NO_LEAK_DETECTOR
from keelwatch.model.checker import VehicleSource
from keelwatch.signals.layout import WINDOW
from keelwatch.signals.roles import assign_roles
from keelwatch.signals.survey import Survey, survey
from keelwatch.support.types import Floats, State
from keelwatch.support.words import count, duration, listing, series
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.file import load_vehicle
from keelwatch.vehicle.identity import glides
from keelwatch.vehicle.names import CURRENT, SHAKING, VIBRATION, name_words, names_a_leak
from keelwatch.vehicle.roles import JUDGED, USED, Role
from keelwatch.vehicle.translation import translate

_GAP_PERIODS = 5
_WAVEFORM_RATE = 200.0
"""Hz. A propeller's blades pass at 50 to 200 Hz, and slower sampling shows little of that."""

_BATTERY = {"bat", "batt", "battery", "sys", "total"}


@dataclass(frozen=True)
class ChannelFacts:
    """One channel, as `fit` would see it if this were the only log."""

    name: str
    unit: str
    role: Role
    why: str
    rate: float | None
    """Samples a second; None for a state that is logged when it changes, and for a lone sample."""
    samples: int
    """Those that hold a measurement."""
    low: float | None
    high: float | None
    gaps: int
    longest_gap: float
    known_as: str = ""
    """What a model calls it, where that is not the log's own name."""


@dataclass(frozen=True)
class VehicleFacts:
    """The frame, and how each thruster or rudder is wired."""

    frame: str
    origin: str
    """Where it is known from, as a phrase."""
    actuators: list[State]
    """Each with its number, name, command, neutral and whether it is reversed."""


@dataclass(frozen=True)
class Inspection:
    """What `keelwatch inspect` shows."""

    log: str
    start: str | None
    duration: float
    armed: float | None
    """Seconds, if the log says when the vehicle is armed."""
    channels: list[ChannelFacts]
    vehicle: VehicleFacts | None
    """None if the frame is not known."""
    gaps: list[tuple[float, float]]
    """Spans in which none of the judged channels has data."""
    can_reveal: list[str]
    cannot_reveal: list[str]
    notes: list[str]

    def to_dict(self) -> State:
        """Plain JSON values."""
        return asdict(self)


def inspect(source: Source, *, vehicle: VehicleSource = None, **reading: Any) -> Inspection:
    """Look a log over, and hold any vehicle file against it. `reading` takes the options of `read`."""
    recording, given = read(source, **reading), load_vehicle(vehicle)
    verify(recording, given)
    translation = translate(recording, given)
    log, signals = translation.noted, sample(translation)
    known = signals.vehicle if signals else translation.vehicle
    surveys = {entry.name: entry for entry in survey([log])}
    roles = assign_roles(list(surveys.values()))
    facts = [_facts(surveys[name], channel, *roles[name]) for name, channel in log.channels.items()]
    armed = next(
        (_seconds_on(log.channels[each.name], log.duration) for each in facts if each.role is Role.ARMED), None
    )
    is_glider = glides(log, translation.quantities) and not known.thrusters
    used = [each for each in facts if each.role in USED]
    drive = [_actuators(translation.quantities)] if is_glider else _propulsion(used, known, translation.quantities)
    findings = list(_findings(used, armed, log.notes, drive))
    return Inspection(
        log=log.name,
        start=log.start.isoformat() if log.start else None,
        duration=log.duration,
        armed=armed,
        channels=_as_logged(facts, translation.aliases),
        vehicle=_vehicle_facts(known, translation.channels) if known.thrusters else None,
        gaps=_silences(log, facts),
        can_reveal=[words for can, words in findings if can],
        cannot_reveal=[words for can, words in findings if not can],
        notes=list(log.notes),
    )


def _as_logged(facts: Sequence[ChannelFacts], aliases: Mapping[str, str]) -> list[ChannelFacts]:
    """Each channel once, under the log's own name, with the role that it has under the model's."""
    by_name = {each.name: each for each in facts}
    for own, name in aliases.items():
        if own != name:
            judged = by_name.pop(name)
            by_name[own] = replace(by_name[own], role=judged.role, why=judged.why, known_as=name)
    return list(by_name.values())


def _vehicle_facts(vehicle: Vehicle, channels: Mapping[str, str]) -> VehicleFacts:
    actuators = [
        {"number": each.number, "name": each.name, "command": channels.get(each.command, each.command)}
        | {"neutral": each.neutral, "reversed": each.span < 0}
        for each in vehicle.actuators
    ]
    return VehicleFacts(vehicle.frame, vehicle.origin, actuators)


def _facts(entry: Survey, channel: Channel, role: Role, why: str) -> ChannelFacts:
    if not entry.runs:
        return ChannelFacts(entry.name, entry.unit, role, why, None, 0, None, None, 0, 0.0)
    values = entry.runs[0]
    regular = bool(entry.periods) and (role not in (Role.FLAG, Role.ARMED) or len(values) >= 10)
    lengths = np.diff(_gaps(_measured(channel), entry.period)) if regular else np.empty(0)
    rate = 1 / entry.period if regular else None
    low, high, longest = float(values.min()), float(values.max()), float(lengths.max(initial=0))
    return ChannelFacts(entry.name, entry.unit, role, why, rate, len(values), low, high, len(lengths), longest)


def _measured(channel: Channel) -> Floats:
    finite = np.isfinite(channel.values)
    return channel.time if finite.all() else channel.time[finite]


def _gaps(time: Floats, period: float) -> Floats:
    """Shape (gaps, 2). Fast channels arrive in bursts, so theirs must be longer to count."""
    at = np.flatnonzero(np.diff(time) > max(_GAP_PERIODS * period, min(0.5, 100 * period)))
    return np.column_stack([time[at], time[at + 1]])


def _silences(log: Recording, facts: Sequence[ChannelFacts]) -> list[tuple[float, float]]:
    rates = {each.name: each.rate for each in facts if each.rate and each.role in JUDGED}
    if not rates:
        return []
    clocks = {id(time): time for time in (_measured(log.channels[name]) for name in rates)}
    merged = np.sort(np.concatenate(list(clocks.values())), kind="stable")
    return [(start, end) for start, end in _gaps(merged, 1 / max(rates.values())).tolist()]


def _seconds_on(channel: Channel, end: float) -> float:
    return float(np.diff(channel.time, append=end)[channel.values > 0].sum())


def _findings(
    used: Sequence[ChannelFacts], armed: float | None, notes: Sequence[str], drive: Iterable[tuple[bool, str]]
) -> Iterator[tuple[bool, str]]:
    """Whether the log can reveal each kind of trouble, and why. The channels' names say what they measure."""
    judged = [each for each in used if each.role in JUDGED and each.rate]
    if not judged:
        yield False, "Anything but a change of state: it has no varying measurement to judge."
    else:
        yield True, f"A sensor that sticks, drops out or jumps, among {count(len(judged), 'judged channel')}."
        yield from drive
        period = 1 / float(np.median([each.rate or 0 for each in judged]))
        yield (
            False,
            f"Most events shorter than {duration(round(3 * max(period, WINDOW), 1))}: too few samples show them.",
        )
    if NO_LEAK_DETECTOR in notes:
        yield False, "A leak: the vehicle's leak detection is off."
    elif leaks := [each.name for each in used if each.role is Role.FLAG and names_a_leak(each.name)]:
        yield True, f"A leak that a detector reports, even while disarmed ({listing(leaks, 3)})."
    else:
        yield False, "A leak: it has no leak flag."
    if armed == 0:
        yield False, "How the vehicle runs: it is never armed, and disarmed time is not judged."


def _propulsion(used: Sequence[ChannelFacts], vehicle: Vehicle, logged: Collection[str]) -> Iterator[tuple[bool, str]]:
    judged = [each for each in used if each.role in JUDGED and each.rate]
    yield _thrust([each for each in used if each.role is Role.COMMAND])
    yield from _drive(judged)
    yield _which_thruster(vehicle, logged)
    yield _vibration(judged)


def _thrust(commands: Sequence[ChannelFacts]) -> tuple[bool, str]:
    moving = [each for each in commands if each.low != each.high]
    if not commands:
        return False, "A fault as distinct from a manoeuvre: no channel is known as a command. Name any with --command."
    if not moving:
        return False, "Lost thrust: the commands never change in this log."
    rate = max(each.rate or 0 for each in moving)
    return True, f"Lost thrust or added drag, from the response to {count(len(moving), 'command')} at {rate:.3g} Hz."


def _drive(judged: Sequence[ChannelFacts]) -> Iterator[tuple[bool, str]]:
    currents = _named(judged, CURRENT)
    motors = _named([each for each in judged if each.name != "current"], CURRENT | {"rpm"})  # that one is the total
    own = [each.name for each in motors if not name_words(each.name) & _BATTERY]
    if currents:
        yield True, f"A fouled, jammed or dead motor, from what it draws ({listing((c.name for c in currents), 2)})."
    else:
        yield False, "An electrical fault or an overloaded motor: no current is measured."
    if len(own) > 1:
        yield True, f"Which motor is at fault, from its own current or speed ({listing(own, 2)})."
    else:
        yield False, "Whether a propeller, a motor or its ESC is to blame: there is no current or RPM for each one."


def _which_thruster(vehicle: Vehicle, logged: Collection[str]) -> tuple[bool, str]:
    if not vehicle.thrusters:
        return False, "Which thruster has lost thrust: the frame is not known. Begin a vehicle file with --draft FILE."
    if not (axes := axes_of(vehicle)):
        return False, "Lost thrust, without a model: no thruster has a partner to be compared with."
    if missing := [f"{axis.name}_rate" for axis in axes if f"{axis.name}_rate" not in logged]:
        return False, f"Each thruster's share of its thrust: no {series(missing, 'or')} was recognised."
    return True, "Which thruster has lost thrust, and how much, with no model."


def _actuators(logged: Collection[str]) -> tuple[bool, str]:
    followed = [known_quantity(name).part for name in logged if f"{name}_demand" in logged]
    if not followed:
        return False, "A stuck actuator, without a model: none is logged with both its demand and its position."
    return True, f"A stuck {series(followed, 'or')}, with no model."


def _vibration(judged: Sequence[ChannelFacts]) -> tuple[bool, str]:
    sensors = _named(judged, SHAKING | VIBRATION)
    waves = [each for each in sensors + _named(judged, CURRENT) if (each.rate or 0) >= _WAVEFORM_RATE * 0.98]
    if waves:
        fastest = max(waves, key=lambda each: each.rate or 0)
        return True, f"Propeller or bearing damage, from the waveform of {fastest.name} at {fastest.rate:,.0f} Hz."
    if sensors:
        rate = max(each.rate or 0 for each in sensors)
        return False, f"Slight propeller or bearing damage: at {rate:.3g} Hz, vibration shows only as a level."
    return False, "Propeller or bearing damage, until it costs thrust: no vibration is measured."


def _named(facts: Sequence[ChannelFacts], words: frozenset[str]) -> list[ChannelFacts]:
    return [each for each in facts if name_words(each.name) & words]
