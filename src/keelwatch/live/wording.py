"""An event in the few words that a pilot has time for."""

from keelwatch.alarms.events import Event


def headline(event: Event) -> str:
    """The leading evidence, after the fault if it has a name."""
    return f"{event.fault}: {event.evidence[0]}" if event.fault else str(event.evidence[0])
