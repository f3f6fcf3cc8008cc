"""The kinds of mark, and what each touches."""

import re

from keelwatch.errors import UsageError
from keelwatch.logbook.indicators import Definition
from keelwatch.logbook.records import Mark
from keelwatch.methods.finding import RESERVED

ACCEPT, CONFIRM, PAYLOAD, REPAIR, OVERHAUL = KINDS = ("accept", "confirm", "payload", "repair", "overhaul")
"""The first two are about a mission's alarm. The others record what was done before the mission."""
PARTS = ("hull", "battery", "thrusters", "thruster N")
"""What a repair can name."""


def checked_name(kind: str, name: str) -> str:
    """The mark's name in its one spelling."""
    name = " ".join(name.split())
    if kind not in KINDS:
        raise UsageError(f"A mark is one of {', '.join(KINDS)}, not {kind!r}.")
    if kind == CONFIRM and (not name or name.lower() in RESERVED):
        raise UsageError(f"Confirming an alarm needs the fault's name, such as 'fouled propeller', not {name!r}.")
    if kind != REPAIR:
        return name if kind == CONFIRM else ""
    if numbered := re.fullmatch(r"(?:thruster|thrust|motor|propeller)[ _-]?0*(\d{1,2})", name.lower()):
        return f"thruster {numbered[1]}"
    if name.lower() not in PARTS[:-1]:
        raise UsageError(
            f"A repair names its part: hull, battery, thrusters, or one such as 'thruster 1', not {name!r}."
        )
    return name.lower()


def touches(mark: Mark, indicator: Definition) -> bool:
    """Whether a mark starts a new baseline for an indicator. An alarm that is accepted or confirmed moves none."""
    if mark.kind == PAYLOAD:
        return indicator.payload
    if mark.kind != REPAIR:
        return mark.kind == OVERHAUL
    if indicator.name == "vibration":
        return mark.name.startswith("thruster")
    return indicator.part == mark.name or (mark.name == "thrusters" and indicator.part.startswith("thruster"))
