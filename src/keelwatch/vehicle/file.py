"""The vehicle file: TOML that says what a table's columns measure, and how the thrusters are laid out."""

import math
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from keelwatch.errors import UsageError
from keelwatch.support.words import count, listing, series
from keelwatch.vehicle.description import AXES, FILE, Actuator, Vehicle
from keelwatch.vehicle.frames import CUSTOM, FRAMES, assembled, placed, wired
from keelwatch.vehicle.quantities import QUANTITIES, quantity_named
from keelwatch.vehicle.sources import parse_source
from keelwatch.vehicle.units import conversion, units_like

_MOST_BYTES = 1 << 20
_MOST_THRUSTERS = 32
_THRUSTER_KEYS = ("commands", "neutral", "full", "reversed", "names", *AXES)


class _MistakeError(Exception):
    """Something in the file is wrong. The message says what, and how to mend it."""


def load_vehicle(source: Vehicle | str | os.PathLike[str] | None) -> Vehicle | None:
    """Read a vehicle file. A `Vehicle`, or None, passes through."""
    if source is None or isinstance(source, Vehicle):
        return source
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise _MistakeError("it is far too large for one. Give the TOML file that describes the vehicle")
        return replace(_vehicle(tomllib.loads(path.read_text(encoding="utf-8-sig"))), path=path.name)
    except OSError as error:
        raise UsageError(f"Cannot read the vehicle file {source}: {error.strerror}. Check its path.") from error
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"The vehicle file {source} is not TOML in UTF-8: {error}. Correct it there.") from error
    except _MistakeError as error:
        raise UsageError(f"The vehicle file {source} cannot be used: {error}.") from None


def suggestion(word: str, choices: Collection[str]) -> str:
    """The remedy for a word that is none of the choices, as a sentence without its full stop."""
    by_case = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_case, n=1)
    return f"Perhaps `{by_case[close[0]]}` was meant" if close else f"Choose from {listing(choices, 30)}"


def _vehicle(document: Mapping[str, Any]) -> Vehicle:
    _only(document, ("frame", "thrusters", "channels"), "at the top")
    table = _table(document, "thrusters")
    _only(table, _THRUSTER_KEYS, "under [thrusters]")
    channels = {name: _channel(name, text) for name, text in _table(document, "channels").items()}
    if "frame" not in document and not table:
        if not channels:
            raise _MistakeError("it is empty. `keelwatch inspect LOG --draft FILE` writes a first draft")
        return _distinct(Vehicle(channels, origin=FILE))
    frame, layout = _layout(document.get("frame", CUSTOM), table)
    commands = _each(table, "commands", str, len(layout), frame)
    if signed := [command for command in commands if parse_source(command).sign < 0]:
        raise _MistakeError(f"the command `{signed[0]}` has a sign. List that thruster's number in `reversed` instead")
    outputs = {f"output_{number}": command for number, command in enumerate(commands, 1)}
    vehicle = assembled(frame, _actuators(table, layout, frame), FILE)
    return _distinct(replace(vehicle, channels=outputs | channels))


def _layout(frame: object, table: Mapping[str, Any]) -> tuple[str, tuple[Actuator, ...]]:
    name = str(frame).strip().casefold().replace("_", "-")
    axes = [axis for axis in AXES if axis in table]
    if name in FRAMES and not axes:
        return name, FRAMES[name]
    if name in FRAMES:
        raise _MistakeError(f"it gives both the frame `{name}` and factors for {series(axes)}. Keep one or the other")
    if name != CUSTOM:
        raise _MistakeError(f"there is no frame `{frame}`. {suggestion(name, [*FRAMES, CUSTOM])}")
    if not axes:
        raise _MistakeError(
            f"it does not say how the thrusters are laid out. Set `frame` to {series(FRAMES, 'or')}, "
            f"or give lists of factors under [thrusters] for {series(AXES, 'or')}"
        )
    first = table.get("commands", table[axes[0]])
    size = len(first) if isinstance(first, list) else 1
    if not 0 < size <= _MOST_THRUSTERS:
        raise _MistakeError(f"it has {count(size, 'thruster')}. Give from 1 to {_MOST_THRUSTERS}")
    rows = list(zip(*(_each(table, axis, float, size, CUSTOM) or [0.0] * size for axis in AXES), strict=True))
    if idle := [number for number, row in enumerate(rows, 1) if not any(row)]:
        raise _MistakeError(f"every factor of thruster {idle[0]} is zero. Give it one, or leave it out")
    return CUSTOM, tuple(map(placed, rows))


def _actuators(table: Mapping[str, Any], layout: tuple[Actuator, ...], frame: str) -> list[Actuator]:
    size, flipped = len(layout), table.get("reversed", [])
    if not isinstance(flipped, list) or any(type(each) is not int or not 1 <= each <= size for each in flipped):
        raise _MistakeError(f"`reversed` is {flipped!r}. Give a list of thrusters' numbers from 1 to {size}, as in [1]")
    if ("neutral" in table) != ("full" in table):
        raise _MistakeError("it gives only one of `neutral` and `full`. Give both, such as 1500 and 1900, or 0 and 1")
    neutrals = _each(table, "neutral", float, size, frame) or [1500.0] * size
    fulls = _each(table, "full", float, size, frame) or [1900.0] * size
    names = _each(table, "names", str, size, frame) or [each.name for each in layout]
    actuators = []
    for number, (each, neutral, full, name) in enumerate(zip(layout, neutrals, fulls, names, strict=True), 1):
        if full == neutral:
            raise _MistakeError(f"`full` and `neutral` are both {full:g}. Set `full` to the command for full thrust")
        span = float(neutral - full if number in flipped else full - neutral)
        actuators.append(wired(replace(each, name=name), number, number, float(neutral), span))
    return actuators


def _each(table: Mapping[str, Any], key: str, kind: type, size: int, frame: str) -> list[Any]:
    """One value for each thruster, or none if the key is absent. One `neutral` or `full` serves them all."""
    if key not in table:
        return []
    values = [table[key]] * size if key in ("neutral", "full") and not isinstance(table[key], list) else table[key]
    if not isinstance(values, list) or not all(map(_is_number if kind is float else _is_text, values)):
        wanted = "numbers, without quotes" if kind is float else "names, each in quotes"
        raise _MistakeError(f"`{key}` is {table[key]!r}. Give a list of {wanted}")
    if len(values) != size:
        whose = "the vehicle" if frame == CUSTOM else f"the frame `{frame}`"
        raise _MistakeError(f"`{key}` has {count(len(values), 'value')}, but {whose} needs {size}. Give one for each")
    return values


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e12 and math.isfinite(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _channel(name: str, text: Any) -> str:
    if name in ("frame", *_THRUSTER_KEYS) and not quantity_named(name):
        where = "at the top, before any heading" if name == "frame" else "under [thrusters]"
        raise _MistakeError(f"`{name}` is under [channels]. Move it to its place {where}")
    if not (quantity := quantity_named(name)):
        known = [each.name.format(n=1) for each in QUANTITIES]
        raise _MistakeError(f"there is no quantity `{name}` for [channels]. {suggestion(name, known)}")
    if not _is_text(text) or not parse_source(text).channel:
        raise _MistakeError(f'`{name}` is {text!r}. Give a channel in quotes, as in {name} = "my_column"')
    if (unit := parse_source(text).unit) and quantity.unit and not conversion(unit, quantity.unit):
        units = series(units_like(quantity.unit) or [quantity.unit], "or")
        raise _MistakeError(f"`{unit}` is not a unit of {quantity.label} (`{name}`). Use {units}")
    return str(text)


def _distinct(vehicle: Vehicle) -> Vehicle:
    first: dict[str, str] = {}
    for name, text in vehicle.channels.items():
        channel = parse_source(text).channel
        if (other := first.setdefault(channel, name)) != name and {name, other} != {"speed", "surge"}:
            raise _MistakeError(f"the channel `{channel}` is given for both {other} and {name}. Correct one of them")
    return vehicle


def _table(document: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise _MistakeError(f"`{key}` is not a table. Write the heading [{key}] once, with its settings below it")
    return table


def _only(table: Mapping[str, Any], keys: Collection[str], where: str) -> None:
    for key in table:
        if key not in keys:
            remedy = "Move it to the top, before any heading" if key == "frame" else suggestion(key, keys)
            raise _MistakeError(f"`{key}` means nothing {where}. {remedy}")
