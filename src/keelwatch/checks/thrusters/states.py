"""Each thruster's state as the mission stands, and what keeps the mission from being called healthy."""

import math
from dataclasses import replace

import numpy as np

from keelwatch.checks.thrusters import words
from keelwatch.checks.thrusters.faults import ASSUMED, LEAST_LOSS, Fault, shares
from keelwatch.checks.thrusters.health import ThrusterHealth
from keelwatch.checks.thrusters.mission import Mission
from keelwatch.vehicle.description import Actuator

_HALF = 0.5
"""A thruster is called sound only if its interval rules out so small a share."""
_WORTH_A_WORD = 0.82
"""A share below this is mentioned, though it raises no alarm."""


def health(mission: Mission) -> tuple[ThrusterHealth, ...]:
    """Every thruster's state."""
    found = [_unknown(thruster) for thruster in mission.vehicle.thrusters]
    if stop := mission.stoppage.stop:
        return tuple(replace(each, state="dead", share=0.0, interval=(0.0, 0.0), since=stop.since) for each in found)
    if mission.latest:
        now = (each[-1].tolist() for each in shares(mission.latest, [group.members for group in mission.groups]))
        for place, (share, low, high) in enumerate(zip(*now, strict=True)):
            if not np.isnan(share):
                is_sound = low > _HALF and share > 1 - LEAST_LOSS
                found[place] = _measured(found[place], "ok" if is_sound else "unknown", share, low, high)
    for group in mission.groups:
        for place in group.members if any(fault.suspects[0] in group.members for fault in mission.faults) else ():
            found[place] = _measured(found[place], "ok", 1, 1 - ASSUMED, 1 + ASSUMED)
    for fault in mission.faults:
        for place in fault.suspects:
            found[place] = _faulty(found[place], fault)
    return tuple(found)


def _unknown(thruster: Actuator) -> ThrusterHealth:
    size = math.hypot(*thruster.factors[:3]) or 1.0
    forward, right, down = (factor / size for factor in thruster.factors[:3])
    return ThrusterHealth(
        thruster.number, thruster.name, "unknown", None, None, None, thruster.position, (forward, right, down)
    )


def _measured(thruster: ThrusterHealth, state: str, share: float, low: float, high: float) -> ThrusterHealth:
    return replace(thruster, state=state, share=round(float(share), 3), interval=(round(low, 3), round(high, 3)))


def _faulty(thruster: ThrusterHealth, fault: Fault) -> ThrusterHealth:
    (low, high), is_sure = fault.interval, len(fault.suspects) == 1
    high = high if is_sure else max(high, 1.0)
    measured = _measured(thruster, fault.state if is_sure else "suspect", fault.share, low, high)
    return replace(measured, since=round(fault.since, 3))


def _lowest(mission: Mission, now: tuple[ThrusterHealth, ...], below: float) -> tuple[list[Actuator], float]:
    """The thruster with the lowest share, if it is `below`, with any in its group that read about as low."""
    read = {place: each.share for place, each in enumerate(now) if each.share is not None and each.share < below}
    if not read:
        return [], 1.0
    worst = min(read, key=read.__getitem__)
    members = next((group.members for group in mission.groups if worst in group.members), [worst])
    return [mission.vehicle.thrusters[place] for place in members if place in read], read[worst]


def doubt(mission: Mission, now: tuple[ThrusterHealth, ...]) -> str | None:
    """Why the thrusters that balance each other cannot all be called sound."""
    if not mission.groups:
        return (
            "No thruster has a partner to be compared with, so lost thrust shows only with a model of healthy missions."
        )
    unknown = [place for place, each in enumerate(now) if each.state == "unknown"]
    # No manoeuvre could clear a thruster with little leverage, or none, so it counts only if it reads low.
    unknown = [place for place in unknown if not mission.faint[place] or (now[place].interval or (0, 1))[1] < 1]
    if not unknown:
        return None
    thrusters, share = _lowest(mission, now, 1 - LEAST_LOSS)
    if thrusters:
        return words.unconfirmed(thrusters, share)
    return words.unjudged([mission.vehicle.thrusters[place] for place in unknown])


def remarks(mission: Mission, now: tuple[ThrusterHealth, ...]) -> list[str]:
    """Sentences on what is worth knowing, but is no fault of a thruster."""
    said = [f"ESC {number} does not report its current." for number in mission.escs.unreported()]
    thrusters, share = _lowest(mission, now, _WORTH_A_WORD)
    if (
        thrusters
        and not mission.knows_trim
        and all(now[place].state == "ok" for g in mission.groups for place in g.members)
    ):
        said.append(words.small_loss(thrusters, share))
    return said
