"""What to do about an event that a model raised. Keelwatch advises and never actuates."""

from collections.abc import Mapping
from dataclasses import replace

from keelwatch.alarms.events import ACTIONS, ADVICE, Event
from keelwatch.alarms.verdict import departure
from keelwatch.checks.leak import LEAK
from keelwatch.errors import UsageError
from keelwatch.methods.evidence import Evidence
from keelwatch.methods.finding import UNKNOWN
from keelwatch.support.words import clock
from keelwatch.vehicle.names import name_words, names_a_leak

_CAUGHT = {"entanglement", "entangled", "rope", "net"}
"""A thruster that has caught something overheats, and can hold the vehicle down."""
_BRIEF, _LASTING = 5.0, 30.0
"""Seconds."""
_FAR = 5.0
"""A peak score, where 1 is the threshold."""


def checked_advice(advice: Mapping[str, str]) -> dict[str, str]:
    """The user's mapping from fault to advice, or an error."""
    for fault, action in advice.items():
        if action not in ADVICE:
            raise UsageError(f"The advice for {fault} must be one of {', '.join(ADVICE)}, not {action!r}.")
    return dict(advice)


def advise(event: Event, advice: Mapping[str, str]) -> str:
    """Continue, repair or return. The user's mapping, by fault, "unknown" or "leak", outranks the rules."""
    finding, seconds = event.diagnosis, event.end - event.start
    label = finding.label if finding else UNKNOWN
    if _shows_water(event) or names_a_leak(label):
        # What the user chose for some other fault must not hide a leak that comes with it.
        own = advice.get(label) if names_a_leak(label) else None
        return own or advice.get(LEAK, "return")
    if label in advice:
        return advice[label]
    # These hold whatever the name, so that adding examples never softens the advice.
    if event.peak >= _FAR and seconds >= _LASTING:
        return "return"
    if finding and label != UNKNOWN:
        return "return" if name_words(label) & _CAUGHT or (finding.severe and seconds >= _BRIEF) else "repair"
    # An alarm that is on for most of the log so far is not brief, however short the log.
    return "repair" if seconds >= min(_BRIEF, event.end / 2) or event.peak >= _FAR else "continue"


def advised(event: Event, advice: Mapping[str, str]) -> Event:
    """A diagnosed event, with its advice and its sentences."""
    given = advise(event, advice)
    is_sure = event.diagnosis is not None and event.diagnosis.sure
    subject = _led_by_water(event).evidence[0].subject
    return replace(
        event,
        kind=LEAK if _shows_water(event) else event.kind,
        advice=given,
        summary=f"From {clock(event.start)} to {clock(event.end)}, {departure(_led_by_water(event))}.",
        action=ACTIONS[given],
        brief=(is_sure and event.fault) or f"Unusual {subject.removeprefix('the ')}",
    )


def _shows_water(event: Event) -> bool:
    """An analogue leak probe has no flag to raise, so it is the model that sees it move."""
    return bool(_probes(event))


def _probes(event: Event) -> list[Evidence]:
    return [item for item in event.evidence if item.shows_water]


def _led_by_water(event: Event) -> Event:
    return replace(event, evidence=tuple(_probes(event)), diagnosis=None) if _shows_water(event) else event
