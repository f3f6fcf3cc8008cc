"""What to do about an event. Keelwatch advises and never actuates."""

from collections.abc import Mapping

from keelwatch.alarms.events import Event
from keelwatch.errors import UsageError
from keelwatch.methods.finding import UNKNOWN
from keelwatch.signals.roles import name_words, names_a_leak

ADVICE = ("continue", "repair", "return")
"""In rising order of urgency."""
LEAK = "leak"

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
    flagged = any(item.kind == "flag" and names_a_leak(item.channel) for item in event.evidence)
    if flagged or names_a_leak(label):
        # What the user chose for some other fault must not hide a leak that comes with it.
        own = advice.get(label) if names_a_leak(label) else None
        return own or advice.get(LEAK, "return")
    if label in advice:
        return advice[label]
    if finding and label != UNKNOWN:
        return "return" if name_words(label) & _CAUGHT or (finding.severe and seconds >= _BRIEF) else "repair"
    if event.peak >= _FAR and seconds >= _LASTING:
        return "return"
    return "repair" if seconds >= _BRIEF or event.peak >= _FAR else "continue"
