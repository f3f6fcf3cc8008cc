"""From a format's own channels to the vocabulary's quantities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from keelwatch.logs.recording import Channel, Recording, matching, name_key
from keelwatch.vehicle.columns import lacking_units
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.dialects import TABLE, dialect_of
from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.identity import identify
from keelwatch.vehicle.names import names_a_leak
from keelwatch.vehicle.quantities import Quantity, quantity_named
from keelwatch.vehicle.roles import JUDGED, Role
from keelwatch.vehicle.sources import ChannelSource, parse_source


@dataclass(frozen=True, eq=False)
class Translation:
    """A log, or a chunk of one, as the vocabulary understands it."""

    log: Recording
    """The same log. Where its dialect renames, it has the quantities too, in everyday units."""
    quantities: Mapping[str, Channel]
    """By the quantity's name, in the quantity's unit."""
    channels: Mapping[str, str]
    """By the quantity's name, the channel of `log` in which users find it."""
    vehicle: Vehicle
    dialect: Dialect
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Where the dialect renames: by the format's own name for a channel, its new one."""

    @property
    def noted(self) -> Recording:
        """`log`, with a note on what could not be understood in it."""
        notes = lacking_units(self.log, self.vehicle)
        return replace(self.log, notes=(*self.log.notes, *notes)) if notes else self.log

    @property
    def labels(self) -> dict[str, str]:
        """Where the dialect renames: by channel, how a sentence names it."""
        known = {channel: quantity_named(name) for name, channel in self.channels.items() if self.dialect.renames}
        driven = {each.command: f"thruster {each.number}" for each in self.vehicle.thrusters}
        driven |= {self.vehicle.rudder.command: "the rudder"} if self.vehicle.rudder else {}
        return {
            channel: f"the command to {driven[quantity.name]}" if quantity.name in driven else quantity.phrase
            for channel, quantity in known.items()
            if quantity
        }


class Translator:
    """Translates one mission, in as many chunks as it comes. A link may take a while to bring every channel."""

    def __init__(self, vehicle: Vehicle | None = None) -> None:
        self._given = vehicle
        self._platform: str | None = None
        self._parameters: Mapping[str, float] = {}
        self._dialect, self._vehicle = TABLE, Vehicle()
        self._heard: dict[str, str] = {}
        self.sources: dict[str, tuple[Quantity, ChannelSource]] = {}
        """By the quantity's name, the best channel for it so far."""

    def push(self, chunk: Recording) -> Translation:
        """Translate the next chunk."""
        self._learn_from(chunk)
        found = [(q, source, chunk.channels[source.channel]) for q, source in self._present(chunk)]
        quantities = {quantity.name: source.convert(channel, quantity.unit) for quantity, source, channel in found}
        if not self._dialect.renames:
            names = {name: source.channel for name, (_, source) in self.sources.items()}
            return Translation(chunk, quantities, names, self._vehicle, self._dialect)
        named = {q.name: (q, source, channel) for q, source, channel in found if q.role is not Role.FLAG}
        shown = {name: source.convert(channel, q.shown_unit) for name, (q, source, channel) in named.items()}
        names = {name: s.channel if q.role is Role.FLAG else name for name, (q, s) in self.sources.items()}
        aliases = {source.channel: name for name, (_, source, _) in named.items()}
        return Translation(_with_channels(chunk, shown), quantities, names, self._vehicle, self._dialect, aliases)

    def _present(self, chunk: Recording) -> Iterable[tuple[Quantity, ChannelSource]]:
        return (pair for pair in self.sources.values() if pair[1].channel in chunk.channels)

    def _learn_from(self, chunk: Recording) -> None:
        new_platform = chunk.platform != self._platform
        if new_platform or chunk.parameters != self._parameters:
            self._platform, self._parameters = chunk.platform, dict(chunk.parameters)
            self._vehicle = identify(chunk, self._given)
        elif all(name in self._heard for name in chunk.channels):
            return
        if new_platform:
            self._dialect = dialect_of(chunk)
        self._heard |= {name: name_key(name) for name in chunk.channels if name not in self._heard}
        self.sources = self._choose_sources()

    def _choose_sources(self) -> dict[str, tuple[Quantity, ChannelSource]]:
        by_key = {key: name for name, key in self._heard.items()}
        chosen: dict[str, ChannelSource] = {}
        listed = {**self._dialect.sources, **{name: [text] for name, text in self._vehicle.channels.items()}}
        for name, candidates in listed.items():
            for source in map(parse_source, candidates):
                if channel := source.channel if source.channel in self._heard else by_key.get(name_key(source.channel)):
                    chosen[name] = replace(source, channel=channel)
                    break
        # Water in the hull is too grave to wait for a vehicle file, so here a name is enough.
        taken = {source.channel for source in chosen.values()}
        leaks = [name for name in self._heard if names_a_leak(name) and name not in taken]
        if self._dialect.others:
            leaks = matching(leaks, self._dialect.roles.get(Role.FLAG, "").split())
        free = [name for name in ("leak", *(f"leak_{n}" for n in range(2, 100))) if name not in chosen]
        chosen |= dict(zip(free, map(ChannelSource, leaks), strict=False))
        return {name: (quantity, source) for name, source in chosen.items() if (quantity := quantity_named(name))}


def _with_channels(log: Recording, added: Mapping[str, Channel]) -> Recording:
    return replace(log, channels={**log.channels, **added})


def translate(log: Recording, vehicle: Vehicle | None = None) -> Translation:
    """A whole log, whose `hints` then give each role that its format or its vehicle file settles."""
    translation = Translator(vehicle).push(log)
    return replace(translation, log=replace(translation.log, hints=_roles(translation) | dict(log.hints)))


def _driving(translation: Translation) -> tuple[int, ...]:
    """The outputs that drive the vehicle. Where the usual ones are only a guess and are unused, those that vary."""
    vehicle = translation.vehicle
    if vehicle.origin:
        return vehicle.outputs
    outputs = {int(name[7:]): each.values for name, each in translation.quantities.items() if name[:7] == "output_"}
    if any(np.nan_to_num(outputs[number]).any() for number in outputs.keys() & set(vehicle.outputs)):
        return vehicle.outputs
    return tuple(number for number, values in outputs.items() if len(np.unique(values[values > 0])) > 1)


def _roles(translation: Translation) -> dict[str, str]:
    log, dialect = translation.log, translation.dialect
    roles: dict[str, Role] = {}
    driving = _driving(translation)
    for name, channel in translation.channels.items():
        quantity = quantity_named(name)
        if quantity is None or (quantity.role is Role.FLAG and not dialect.others):
            continue  # only its values can tell a flag from an analogue probe
        is_spare = name.startswith("output_") and int(name.removeprefix("output_")) not in driving
        roles[channel] = Role.IGNORED if is_spare else quantity.role
    for role, globs in dialect.roles.items():
        roles |= dict.fromkeys(matching(log.channels, globs.split()), role)
    if any(name.startswith("actuator_motors.") for name in roles):  # PX4's outputs are then the same commands again
        roles |= {name: Role.IGNORED for name in roles if name.startswith("output_")}
    # A choice of channels that the dialect does not know is inferred, as a table's are.
    if dialect.others and any(role in JUDGED for role in roles.values()):
        roles = dict.fromkeys(log.channels, dialect.others) | roles
    return dict(roles)
