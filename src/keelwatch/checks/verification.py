"""Holding a vehicle file against a whole log, before anything is judged by it."""

from keelwatch.checks.signals import sample
from keelwatch.logs.recording import Recording
from keelwatch.vehicle.agreement import require_agreement, require_channels
from keelwatch.vehicle.description import FILE, Vehicle
from keelwatch.vehicle.translation import Translator


def verify(log: Recording, vehicle: Vehicle | None) -> None:
    """Raise an error with the remedy if the log lacks a channel that the file names, or contradicts its signs."""
    if not vehicle or vehicle.origin != FILE:
        return
    translation = Translator(vehicle).push(log)
    require_channels(translation.log, vehicle)
    if signals := sample(translation):
        require_agreement(signals, signals.step, vehicle, log.name)
