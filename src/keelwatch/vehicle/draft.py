"""A first draft of a vehicle file, from a table's column names and values."""

import json
import re
from collections.abc import Iterator

import numpy as np

from keelwatch.logs.recording import Recording, name_key
from keelwatch.support.words import series
from keelwatch.vehicle.frames import FRAMES, RUDDER, SKID
from keelwatch.vehicle.guesses import guess_role
from keelwatch.vehicle.names import name_words
from keelwatch.vehicle.quantities import quantity_named
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.units import conversion

_HEADING = "# A vehicle file for Keelwatch, drafted by `keelwatch inspect`."
_FRAME_OF = {2: SKID, 3: "simplerov-3", 4: "simplerov-4", 5: "simplerov-5", 6: "vectored", 8: "vectored-6dof"}
_STEERS = {"steering", "steer", "rudder", "helm"}
_COLUMNS = {
    "surge": "surge u vx",
    "sway": "sway v vy",
    "heave": "heave w vz",
    "speed": "speed sog groundspeed",
    "roll_rate": "rollrate rollspeed gyrox p",
    "pitch_rate": "pitchrate pitchspeed gyroy q",
    "yaw_rate": "yawrate yawspeed turnrate gyroz r",
    "roll": "roll",
    "pitch": "pitch",
    "heading": "heading yaw hdg",
    "depth": "depth",
    "current": "current batterycurrent amps",
    "voltage": "voltage batteryvoltage volts",
}
"""By quantity, the usual names of its column, as `name_key` gives them."""
_MOST_RADIANS = 2 * np.pi + 0.1


def draft(log: Recording) -> str:
    """TOML that the user should read and correct. What cannot be guessed is left as a comment."""
    lines = [
        _HEADING,
        "# Each line is a guess from a column's name: correct it, then run `keelwatch inspect LOG --vehicle FILE`.",
    ]
    return "\n".join([*lines, "", *_thrusters(log), "", *_channels(log), ""])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _commands(log: Recording) -> list[str]:
    """Columns that are named like commands and vary: left before right, throttle before helm, then by number."""
    varying = [name for name, channel in log.channels.items() if len(np.unique(channel.values[:100_000])) > 2]
    names = [name for name in varying if (guess_role(name) or [None])[0] is Role.COMMAND]
    names = names or [name for name in varying if name_words(name) & {"thruster", "motor", "output", "thrust"}]

    def order(name: str) -> tuple[bool, list[int]]:
        is_second = bool(name_words(name) & {"right", "starboard", "stbd", *_STEERS})
        return is_second, [int(digits) for digits in re.findall(r"\d{1,4}", name)]

    return sorted(names, key=order)


def _thrusters(log: Recording) -> Iterator[str]:
    commands = _commands(log)
    frame = RUDDER if len(commands) == 2 and name_words(commands[1]) & _STEERS else _FRAME_OF.get(len(commands))
    yield f"# One of {series(FRAMES, 'or')}."
    yield f'frame = "{frame}"' if frame else '# frame = "vectored"'
    yield ""
    off = "" if frame else "# "
    size = max((float(np.nanmax(np.abs(log.channels[name].values))) for name in commands), default=1900)
    neutral, full = (1500, 1900) if size > 800 else (0, 100) if size > 2 else (0, 1)
    yield f"{off}[thrusters]"
    yield "# In the order of the frame's motors. For skid: left, then right. For rudder: throttle, then steering."
    yield f"{off}commands = [{', '.join(map(_quoted, commands))}]"
    yield f"{off}neutral = {neutral}"
    yield f"{off}full = {full}"
    yield "# The numbers of the thrusters whose command runs the other way."
    yield f"{off}reversed = []"


def _channels(log: Recording) -> Iterator[str]:
    yield "# Axes are forward, right and down. Put a minus before a channel that counts the other way."
    yield "[channels]"
    by_key = {name_key(name): name for name in log.channels}
    for name, columns in _COLUMNS.items():
        quantity, column = quantity_named(name), next((by_key[key] for key in columns.split() if key in by_key), None)
        assert quantity
        if column is None:
            yield f'# {name} = "column [{quantity.unit}]"'
        elif conversion(unit := log.channels[column].unit, quantity.unit):
            yield f"{name} = {_quoted(f'{column} [{unit}]')}"
        else:
            in_degrees = "rad" in quantity.unit and bool((np.abs(log.channels[column].values) > _MOST_RADIANS).any())
            unit = quantity.shown_unit if in_degrees else quantity.unit
            yield f"{name} = {_quoted(f'{column} [{unit}]')}  # the unit is a guess"
