"""Which vehicle wrote a log, from whatever says so best."""

from collections.abc import Container
from dataclasses import replace

from keelwatch.logs.recording import Recording
from keelwatch.vehicle.columns import from_names
from keelwatch.vehicle.description import FILE, Vehicle
from keelwatch.vehicle.parameters import from_parameters

_GLIDERS = "SeaExplorer", "Seaglider", "Slocum"


def glides(log: Recording, quantities: Container[str]) -> bool:
    """Whether a glider wrote it. NetCDF serves every kind of platform, so there it takes a buoyancy engine to tell."""
    return log.platform in _GLIDERS or (log.platform == "NetCDF" and "ballast" in quantities)


def identify(log: Recording, given: Vehicle | None) -> Vehicle:
    """A vehicle file outranks the log's parameters, which outrank what a model remembers from other logs."""
    told = from_parameters(log)
    if given and given.origin == FILE:
        return given if given.thrusters else replace(told, channels=given.channels, path=given.path)
    if told.frame:
        return told
    return given or (None if log.platform else from_names(log)) or told
