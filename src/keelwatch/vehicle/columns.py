"""A table whose column names leave no doubt needs no vehicle file."""

from dataclasses import replace

import numpy as np

from keelwatch.logs.recording import Channel, Recording, name_key
from keelwatch.support.words import series
from keelwatch.vehicle.description import NAMES, Vehicle
from keelwatch.vehicle.frames import FRAMES, RUDDER, SKID, assembled, wired
from keelwatch.vehicle.quantities import quantity_named
from keelwatch.vehicle.units import conversion

_COMMANDS = {SKID: ("throttle_left", "throttle_right"), RUDDER: ("throttle", "steering")}
_MEASURED = {
    **{name: name for name in ("surge", "sway", "heave", "speed", "roll", "pitch", "heading", "depth", "current")},
    **{f"{axis}_rate": f"{axis}_rate" for axis in ("roll", "pitch", "yaw")},
    **{f"{part}_temperature": f"{part}_temperature" for part in ("hull", "battery", "esc")},
    **{name: name for n in range(1, 9) for name in (f"esc_current_{n}", f"esc_rpm_{n}", f"esc_temperature_{n}")},
    "hull_pressure": "hull_pressure",
    "voltage": "battery_voltage",
}
"""By quantity, the column that is taken for it if its unit agrees."""
_PULSES = range(800, 2201)
_OUTPUTS = {n: f"output_{n}" for n in range(1, 17)}
KNOWN_COLUMNS = (*(name for pair in _COMMANDS.values() for name in pair), *_MEASURED.values(), *_OUTPUTS.values())
"""All that `from_names` looks at."""


def from_names(log: Recording) -> Vehicle | None:
    """The vehicle of a table with `throttle_left` and `throttle_right`, `throttle` and `steering`, or `output_1` on."""
    named = {name_key(name): name for name in log.channels}
    measured = {
        quantity: f"{name} [{log.channels[name].unit}]"  # a model remembers it, for streams that send no units
        for quantity, column in _MEASURED.items()
        if (name := named.get(name_key(column))) and _has_unit(log.channels[name], quantity)
    }
    if outputs := {
        n: name
        for n, column in _OUTPUTS.items()
        if (name := named.get(name_key(column))) and _is_pulse(log.channels[name])
    }:
        return Vehicle({f"output_{n}": name for n, name in outputs.items()} | measured, tuple(outputs), origin=NAMES)
    for frame, columns in _COMMANDS.items():
        commands = [name for column in columns if (name := named.get(name_key(column)))]
        # A pulse may be reversed or off centre, and only a vehicle file can say.
        if len(commands) < len(columns) or any(_is_pulse(log.channels[name]) for name in commands):
            continue
        if frame == RUDDER:  # its check learns the scale, and in degrees no rate of turn can seem impossible
            guessed = {"speed": "{}", "yaw_rate": "{} [deg/s]"}
            bare = {
                each: name for each in guessed if (name := named.get(name_key(each))) and not log.channels[name].unit
            }
            measured |= {each: guessed[each].format(name) for each, name in bare.items()}
        spans = [100.0 if log.channels[name].unit == "%" else 1.0 for name in commands]
        actuators = [
            wired(each, n, n, 0.0, span) for n, (each, span) in enumerate(zip(FRAMES[frame], spans, strict=True), 1)
        ]
        channels = {f"output_{n}": name for n, name in enumerate(commands, 1)} | measured
        return replace(assembled(frame, actuators, NAMES), channels=channels)
    return None


def lacking_units(log: Recording, vehicle: Vehicle) -> list[str]:
    """A note on the columns that `from_names` would have taken but for their units, if there are any."""
    if vehicle.origin != NAMES:
        return []
    named = {name_key(name): name for name, channel in log.channels.items() if not channel.unit}
    unused = (column for quantity, column in _MEASURED.items() if quantity not in vehicle.channels)
    if not (bare := [name for column in unused if (name := named.get(name_key(column)))]):
        return []
    return [
        f"The physical checks cannot use {series(bare, 'or')} without a unit. "
        "Give it in the header, as in `yaw_rate [deg/s]`, or in a vehicle file."
    ]


def _has_unit(channel: Channel, name: str) -> bool:
    quantity = quantity_named(name)
    return bool(quantity and conversion(channel.unit, quantity.unit))


def _is_pulse(channel: Channel) -> bool:
    """By its first value, which is the same however a log is cut."""
    known = channel.values[np.isfinite(channel.values)]
    return bool(len(known)) and round(known[0]) in _PULSES
