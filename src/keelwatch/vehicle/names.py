"""What a channel's name suggests, where neither its format nor a vehicle file says. A name is only a guess."""

import re

CURRENT = frozenset({"current", "curr", "amp", "amps", "amperes"})
VIBRATION = frozenset({"vibration", "vib", "vibe"})
ACCELERATION = frozenset({"acc", "accel", "acceleration", "accelerometer", "xacc", "yacc", "zacc"})
SHAKING = ACCELERATION | {"acoustic", "audio", "sound", "hydrophone", "microphone", "mic"}
"""Raw signals, whose size is their motion and not their value."""


def name_words(name: str) -> set[str]:
    """The lower-case words of a channel's name: `BAT[0].CurrTot` has bat, curr and tot."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def names_a_leak(name: str) -> bool:
    """Whether a channel's or a fault's name speaks of water in the hull."""
    folded = name.casefold()
    if "leak" in folded:
        return True
    if "flood" not in folded and "ingress" not in folded:
        return False
    words = name_words(name)
    return bool(words & {"flood", "flooded", "flooding", "ingress"}) and not words & {"light", "lights", "lamp"}
