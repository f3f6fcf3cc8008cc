"""What the pilot is told about thrusters."""

from collections.abc import Sequence

import numpy as np

from keelwatch.checks.base import Cause
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters.faults import Fault
from keelwatch.checks.thrusters.stoppage import Stop
from keelwatch.support.words import clock, series
from keelwatch.vehicle.description import Actuator, Vehicle

FIRM = 2.0
"""The score of a fault that is either there or not."""
_FRACTIONS = {
    1 / 4: "a quarter of",
    1 / 3: "a third of",
    1 / 2: "half",
    2 / 3: "two thirds of",
    3 / 4: "three quarters of",
    4 / 5: "four fifths of",
}
_MANOEUVRES = ("drive ahead", "slide sideways", "dive and climb")
_READINGS = {
    "silent": ("its ESC reports no current and no speed", "its ESC and its wiring"),
    "loaded": ("its ESC shows a heavy load", "its propeller for weed or line, and its bearings"),
    "unloaded": ("its ESC shows too light a load", "whether its propeller is broken or loose"),
    "slow": ("its ESC shows it turning slowly on little current", "its ESC, its supply and its three motor wires"),
    "usual": ("its ESC's readings are as usual", "its propeller, and whether its duct is blocked"),
}
_TO_CHECK = {"weak": "its propeller", "dead": "its propeller, its ESC and its wiring"}


def numbered(thrusters: Sequence[Actuator], conjunction: str = "or") -> str:
    """`thruster 5`, `thruster 1 or 3`, or `thrusters 5 and 6`."""
    numbers = series(map(str, sorted(each.number for each in thrusters)), conjunction)
    return f"thruster{'s' * (conjunction == 'and' and len(thrusters) > 1)} {numbers}"


def called(thrusters: Sequence[Actuator], conjunction: str = "or") -> str:
    """The same, with its name if there is one thruster: `thruster 5 (vertical, right)`."""
    return numbered(thrusters, conjunction) + f" ({thrusters[0].name})" * (len(thrusters) == 1)


def fraction(share: float) -> str:
    """`about half`, to go before "its thrust"."""
    return f"about {_FRACTIONS[min(_FRACTIONS, key=lambda each: abs(each - share))]}"


def manoeuvre(thrusters: Sequence[Actuator], *, apart: bool = False) -> str:
    """What would put these thrusters to work, or else tell them `apart`, as an order."""
    factors = np.array([each.factors for each in thrusters])
    signs = np.sign(factors[:, :3, None] * factors[:, None, 3:])
    telling = np.ptp(signs, axis=0).any(axis=1) if apart else factors[:, :3].any(axis=0)
    moves = [move for move, tells in zip(_MANOEUVRES, np.ravel(telling), strict=True) if tells]
    return f"{', then '.join(moves)} at half power for 20 s" if moves else "run each alone for a moment"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _go_back(vehicle: Vehicle) -> str:
    return "Surface" if vehicle.dives else "Return"


def thruster_cause(fault: Fault, reading: str, signals: Signals, row: int) -> Cause:
    """`reading` is what its ESC shows, as a key of `_READINGS`, or empty."""
    thrusters, state = [signals.vehicle.thrusters[place] for place in fault.suspects], fault.state
    since = f"since {clock(fault.since)}" if fault.changed else f"since it was first used, at {clock(fault.since)}"
    did = {
        "weak": f"given {fraction(fault.share)} its thrust",
        "dead": "given no thrust",
        "reversed": "pushed backwards",
    }
    shows, to_check = _READINGS.get(reading if len(thrusters) == 1 else "", ("", _TO_CHECK.get(state)))
    if state == "reversed":
        shows, to_check = "", "its direction setting, its propeller's hand and the order of its wires"
    action = f"{_go_back(signals.vehicle)} {'when convenient' if state == 'weak' else 'now'}, and check {to_check}."
    if len(thrusters) > 1:
        action += f" To tell which it is, {manoeuvre(thrusters, apart=True)}."
    part = numbered(thrusters)
    gave = (
        f"gave {100 * fault.share:.0f}% of the thrust that was asked of it" if state == "weak" else f"has {did[state]}"
    )
    evidence = [
        signals.evidence(each.command, "effect", row, score=fault.score, onset=fault.since, text=text)
        for each in thrusters
        if (text := f"thruster {each.number} {gave}{', or another has' * (len(thrusters) > 1)}")
    ]
    return Cause(
        kind=f"{state} thruster",
        part=part,
        summary=f"{_capital(called(thrusters))} has {did[state]} {since}{f', and {shows}' if shows else ''}.",
        brief=f"{_capital(part)[:24]} {f'at {5 * round(20 * fault.share)}%' if state == 'weak' else state}",
        action=action,
        advice="repair" if state == "weak" else "return",
        evidence=tuple(evidence),
        explains=True,
    )


def stop_cause(stop: Stop, signals: Signals, row: int) -> Cause:
    """All the thrusters have stopped."""
    text = "the battery current stayed at its idle level while the thrusters were driven"
    evidence = signals.evidence(
        "current", "relation", row, score=FIRM, onset=stop.since, text=text, expected=stop.expected
    )
    several = len(signals.vehicle.thrusters) > 1
    return Cause(
        kind="lost propulsion",
        part="propulsion",
        summary=f"{'All the thrusters' if several else 'The thruster'} stopped at {clock(stop.since)}: "
        f"no current is drawn, so the power or the signal {'that they share ' * several}has failed.",
        brief=f"No propulsion since {clock(stop.since)}",
        action="Recover the vehicle now, and check the supply to the ESCs, its fuse or switch, and their signal cable.",
        advice="return",
        evidence=(evidence,),
        explains=True,
    )


def steering_cause(since: float, signals: Signals, row: int) -> Cause:
    """The boat does not answer its helm."""
    assert signals.vehicle.rudder
    text = "the helm was hard over, and the boat did not turn with it"
    evidence = signals.evidence(signals.vehicle.rudder.command, "effect", row, score=FIRM, onset=since, text=text)
    return Cause(
        kind="lost steering",
        part="rudder",
        summary=f"The steering has been lost since {clock(since)}: the boat does not turn when the helm is hard over.",
        brief=f"Steering lost at {clock(since)}",
        action="Stop and recover the boat, then check the rudder, its linkage and its servo.",
        advice="return",
        evidence=(evidence,),
        explains=True,
    )


def unjudged(thrusters: Sequence[Actuator]) -> str:
    """Why some thrusters cannot be called sound, and what would decide."""
    verb = "was" if len(thrusters) == 1 else "were"
    return (
        f"{_capital(called(thrusters, 'and'))} {verb} not used enough, or not steadily enough, to be judged. "
        f"To decide, {manoeuvre(thrusters)} on a steady heading."
    )


def unconfirmed(thrusters: Sequence[Actuator], share: float) -> str:
    """A loss that is too uncertain to alarm on, and too large to clear."""
    return (
        f"{_capital(called(thrusters))} may be giving only {fraction(share)} its thrust, but the log cannot decide. "
        f"To do so, {manoeuvre(thrusters)} on a steady heading."
    )


def small_loss(thrusters: Sequence[Actuator], share: float) -> str:
    """A loss that is shown, and not alarmed on."""
    return (
        f"{_capital(called(thrusters))} seems to give {fraction(share)} its thrust. "
        "A tether or the vehicle's trim can do that too, and a model of healthy missions would tell."
    )
