"""What a channel's name suggests, where neither its format nor a vehicle file says. A name is only a guess."""

import re
from functools import lru_cache

from keelwatch.vehicle.units import conversion

CURRENT = frozenset({"current", "curr", "amp", "amps", "amperes"})
VIBRATION = frozenset({"vibration", "vib", "vibe"})
ACCELERATION = frozenset({"acc", "accel", "acceleration", "accelerometer", "xacc", "yacc", "zacc"})
SHAKING = ACCELERATION | {"acoustic", "audio", "sound", "hydrophone", "microphone", "mic"}
"""Raw signals, whose size is their motion and not their value."""
RPM = frozenset({"rpm", "erpm", "rps", "tacho", "tach", "tachometer", "rotation", "rotational", "revs"})
VOLTAGE = frozenset({"voltage", "volt", "volts", "vin", "vbat", "vbatt"})
BATTERY = frozenset({"battery", "batt", "bat", "vbat", "vbatt", "pack", "bus", "supply"})
_DETECTED = frozenset({"alarm", "alert", "detect", "detected", "detector", "intrusion"})
_IN_THE_HULL = frozenset({"water", "bilge", "hull", "high", "in", "sensor", "fore", "aft", "front", "rear"})
"""With any other word, as in `water_temp_alarm`, an alarm is about something else."""
_OF_A_DRIVE = {
    "vibration": (VIBRATION | ACCELERATION | {"ax", "ay", "az"}, "g"),
    "current": (CURRENT, "A"),
    "rpm": (RPM, "rpm"),
    "voltage": (VOLTAGE, "V"),
}


def name_words(name: str) -> set[str]:
    """The lower-case words of a channel's name: `BAT[0].CurrTot` has bat, curr and tot."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def drive_quantity(name: str, unit: str) -> str | None:
    """Which of "vibration", "current", "rpm" and "voltage" a channel's name suggests, or else its unit."""
    words = name_words(name)
    if "water" in words:
        words -= CURRENT
    by_name = (quantity for quantity, (known, _) in _OF_A_DRIVE.items() if words & known)
    by_unit = (quantity for quantity, (_, usual) in _OF_A_DRIVE.items() if conversion(unit, usual))
    return next(by_name, None) or next(by_unit, None)


@lru_cache(maxsize=2**15)
def names_a_leak(name: str) -> bool:
    """Whether a channel's or a fault's name speaks of water in the hull."""
    folded = name.casefold()
    if "leak" in folded:
        return True
    if not any(word in folded for word in ("flood", "ingress", "water", "bilge")):
        return False
    words = name_words(name)
    if words & {"water", "bilge"} and words & _DETECTED and words <= _DETECTED | _IN_THE_HULL:
        return True
    return bool(words & {"flood", "flooded", "flooding", "ingress"}) and not words & {"light", "lights", "lamp"}
