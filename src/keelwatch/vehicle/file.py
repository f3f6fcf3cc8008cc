"""The vehicle file: TOML that says what a table's columns measure, and how the thrusters are laid out."""

import os
import tomllib
from pathlib import Path

from keelwatch.errors import UsageError
from keelwatch.vehicle.description import Vehicle


def load_vehicle(source: Vehicle | str | os.PathLike[str] | None) -> Vehicle | None:
    """Read a vehicle file. A `Vehicle`, or None, passes through."""
    if source is None or isinstance(source, Vehicle):
        return source
    try:
        document = tomllib.loads(Path(source).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the vehicle file {source}: {error}. Check its path and its TOML.") from error
    commands = document.get("thrusters", {}).get("commands", [])
    outputs = {f"output_{number}": channel for number, channel in enumerate(commands, 1)}
    return Vehicle(outputs | document.get("channels", {}), tuple(range(1, len(commands) + 1)))
