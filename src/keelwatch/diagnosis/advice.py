"""What to do about an event. Keelwatch advises and never actuates."""

from collections.abc import Mapping

from keelwatch.alarms.events import Event
from keelwatch.errors import UsageError

ADVICE = ("continue", "repair", "return")
"""In rising order of urgency."""


def checked_advice(advice: Mapping[str, str]) -> dict[str, str]:
    """The user's mapping from fault to advice, or an error."""
    for fault, action in advice.items():
        if action not in ADVICE:
            raise UsageError(f"The advice for {fault} must be one of {', '.join(ADVICE)}, not {action!r}.")
    return dict(advice)


def advise(event: Event, advice: Mapping[str, str]) -> str:
    """Continue, repair or return."""
    if any(item.kind == "flag" and "leak" in item.channel.casefold() for item in event.evidence):
        return "return"
    if event.diagnosis and event.diagnosis.label in advice:
        return advice[event.diagnosis.label]
    return "repair" if event.end - event.start >= 5 else "continue"
