"""An event in the few words that a pilot has time for."""

from keelwatch.alarms.events import ANOMALY, Event
from keelwatch.alarms.verdict import departure
from keelwatch.support.words import clock

_TEXT_BYTES = 50
"""The size of MAVLink's STATUSTEXT."""


def sentence(event: Event) -> str:
    """What happened and when. A model's summary names an end, which an open event does not have yet."""
    if event.summary and not (event.kind == ANOMALY and event.state == "open"):
        return event.summary
    return f"From {clock(event.start)} on, {departure(event)}."


def label(event: Event) -> str:
    """The word that heads an event. One that needs no action is not called a fault."""
    return "NOTICE" if event.advice == "continue" else event.advice.upper()


def status_text(lead: str, event: Event) -> str:
    """The fullest wording that fits a STATUSTEXT. A name is given whole or not at all."""
    phrases = [phrase for phrase in (event.brief, event.title, "Unusual readings") if phrase]
    wordings = (f"{sender}{lead}: {phrase}" for phrase in phrases for sender in ("Keelwatch: ", ""))
    return next(text for text in wordings if len(text.encode()) <= _TEXT_BYTES)


def ago(seconds: float | None) -> str:
    """How long ago something was, roughly; empty if that is not known."""
    if seconds is None:
        return ""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
