"""Models and results, laid out for a terminal."""

from typing import TYPE_CHECKING, Any

from keelwatch.cli.terminal import VERDICT_STYLES, note, print_table, say
from keelwatch.support.words import clock, count, duration, listing

if TYPE_CHECKING:
    from keelwatch.alarms.events import Event
    from keelwatch.model.summary import Summary

_MOST_EVENTS = 20
_TREATMENT = {
    "command": "explain the responses",
    "response": "judged against commands and each other",
    "angle": "judged by rate of turn",
    "wanderer": "judged by change",
    "flag": "alarm on a new value",
    "armed": "marks idle time",
}


def show_summary(summary: Summary) -> None:
    """Print the roles, the known faults and the calibration."""
    groups = summary.by_role().items()
    rows = [(role.word, _TREATMENT.get(role, "left out"), listing(names, 12)) for role, names in groups]
    print_table(("Role", "Treatment", "Channels"), rows)
    if unused := summary.unused:
        say(f"Also left out: {count(len(unused), 'other channel')}. `keelwatch inspect --all LOG` lists them.")
    say()
    if summary.faults:
        say("Known faults: " + ", ".join(f"{name} ({count(n, 'example')})" for name, n in summary.faults.items()))
    say(summary.calibration.statement)
    for text in summary.notes:
        note(f"note: {text}")


def show_result(result: dict[str, Any]) -> None:
    """Print a verdict, what it leaves open and its events, from `Result.to_dict()`."""
    from keelwatch.alarms.events import Event, worst_first
    from keelwatch.checks.thrusters import ThrusterHealth
    from keelwatch.report.wording import thrusters_in_brief

    is_minor = (result["verdict"], result["advice"]) == ("fault", "continue")
    lead = result["verdict"].upper() + " (minor)" * is_minor
    say(f"  {_found(result)}", lead=lead, style=VERDICT_STYLES[result["verdict"]])
    if result["action"]:
        say(f" {result['action']}", lead="  Advice:")
    if result["thrusters"]:
        say(f" {thrusters_in_brief(ThrusterHealth(**each) for each in result['thrusters'])}.", lead="  Thrusters:")
    for text in result["notes"]:
        say(f" {text}", lead="  Note:")
    if result["unchecked"]:
        say(f" {'; '.join(result['unchecked'])}.", lead="  Not ruled out:")
    if events := worst_first(map(Event.from_dict, result["events"])):
        say()
        rows = map(_event_row, events[:_MOST_EVENTS])
        print_table(("Alarmed", "Length", "Finding", "Evidence", "Advice"), rows, right=("Alarmed", "Length"))
        if len(events) > _MOST_EVENTS:
            say(f"These are the {_MOST_EVENTS} worst of {len(events):,} events; --json lists them all.")
        say()


def verdict_sentence(result: dict[str, Any]) -> str:
    """The log's name, what was found in it and what to do."""
    return f"{_found(result)} {result['action']}".rstrip()


def _found(result: dict[str, Any]) -> str:
    named = "" if result["reason"].startswith(f"{result['log']} ") else f"{result['log']}: "
    return f"{named}{result['reason']}"


def _event_row(event: Event) -> tuple[str, ...]:
    from keelwatch.report import wording

    confidence, severity = wording.confidence(event), wording.severity(event)
    finding = [
        wording.event_name(event) + (f" ({confidence} likely)" if confidence else ""),
        severity and f"severity {severity} {wording.severity_scale(event)}",
        f"hint: {event.diagnosis.hint}" if event.diagnosis and event.diagnosis.hint else "",
    ]
    return (
        clock(event.start),
        duration(event.end - event.start),
        "\n".join(filter(None, finding)),
        "\n".join(map(str, event.evidence[:3])),
        wording.advice_label("fault", event.advice).lower(),
    )
