"""An event in the few words that a pilot has time for."""

from keelwatch.alarms.events import Event
from keelwatch.finding import RESERVED


def fault_name(event: Event) -> str | None:
    """The known fault that an event was diagnosed as."""
    return event.diagnosis.label if event.diagnosis and event.diagnosis.label not in RESERVED else None


def headline(event: Event) -> str:
    """The leading evidence, after the fault if it has a name."""
    name = fault_name(event)
    return f"{name}: {event.evidence[0]}" if name else str(event.evidence[0])
