"""The kinds of mark, and what each touches."""

import re
from collections.abc import Sequence

from keelwatch.errors import UsageError
from keelwatch.logbook.indicators import Definition, thrusters_of
from keelwatch.logbook.records import Mark
from keelwatch.methods.finding import RESERVED
from keelwatch.support.types import State
from keelwatch.support.words import series
from keelwatch.vehicle.quantities import quantity_named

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


def check_part(name: str, measures: Sequence[State]) -> None:
    """Refuse a thruster that the vehicle does not have, if its thrusters are known."""
    numbers = thrusters_of(measures)
    if numbers and name.startswith("thruster ") and name.removeprefix("thruster ") not in numbers:
        raise UsageError(f"This vehicle has no {name}. It has {series(numbers)}.")


def touches(mark: Mark, indicator: Definition) -> bool:
    """Whether a mark starts a new baseline for an indicator. An alarm that is accepted or confirmed moves none."""
    if mark.kind == PAYLOAD:
        return indicator.payload
    if mark.kind != REPAIR:
        return mark.kind == OVERHAUL
    if indicator.name == "vibration":
        return mark.name.startswith("thruster")
    return indicator.part == mark.name or (mark.name == "thrusters" and indicator.part.startswith("thruster"))


def moved_by_payload(name: str) -> bool:
    """Whether a payload changes how a quantity answers the commands. It leaves the rates of turn alone."""
    quantity = quantity_named(name)
    return bool(quantity and (quantity.part in ("motion", "battery") or name == "speed"))


_COSTS = {
    ACCEPT: "No baseline moves, and the checks of physics keep their limits.",
    CONFIRM: "No baseline moves, and the mission never counts as healthy.",
    PAYLOAD: (
        "Any step in drag, power, buoyancy or trim at this mission is put down to the payload, even one from a fault. "
        "Wear and fouling so far still count, and the thrusters' balance is judged as before."
    ),
    REPAIR: (
        "The baseline of {part} starts again here, so a poor repair shows as a step and is then the new normal. "
        "Alarms are as sensitive as before."
    ),
    OVERHAUL: (
        "Every baseline starts again here, and any wear that is left becomes the new normal. "
        "Physics alone judges the next missions, until there are enough for a new model."
    ),
}


def cost_of(kind: str, name: str, measured: str) -> str:
    """What a mark costs in sensitivity, after what it was `measured` to do to the model."""
    part = name if name.startswith("thruster ") else f"the {name}"
    return f"{measured} {_COSTS[kind].format(part=part)}".lstrip()
