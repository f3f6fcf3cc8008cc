"""Models and results, laid out for a terminal."""

from typing import TYPE_CHECKING, Any

from keelwatch.cli.terminal import VERDICT_STYLES, note, print_table, say
from keelwatch.support.words import clock, count, duration, listing

if TYPE_CHECKING:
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


def show_summary(summary: "Summary") -> None:
    """Print the roles, the known faults and the calibration."""
    groups: dict[str, list[str]] = {role: [] for role in _TREATMENT}
    for name, role in summary.roles.items():
        groups.setdefault(role, []).append(name)
    rows = [(role, _TREATMENT.get(role, "left out"), listing(names, 12)) for role, names in groups.items() if names]
    print_table(("Role", "Treatment", "Channels"), rows)
    say()
    if summary.faults:
        say("Known faults: " + ", ".join(f"{name} ({count(n, 'example')})" for name, n in summary.faults.items()))
    say(summary.calibration.statement)
    for text in summary.notes:
        note(f"note: {text}")


def show_result(result: dict[str, Any]) -> None:
    """Print a verdict and its events, from `Result.to_dict()`."""
    from keelwatch.methods.evidence import Evidence

    verdict, events = result["verdict"], result["events"]
    advice = f" Advice: {result['advice']}." if verdict == "fault" else ""
    named = "" if result["reason"].startswith(f"{result['log']} ") else f"{result['log']}: "
    say(f"  {named}{result['reason']}{advice}", lead=verdict.upper(), style=VERDICT_STYLES[verdict])
    if not events:
        return
    shown = sorted(sorted(events, key=lambda event: -event["peak"])[:_MOST_EVENTS], key=lambda event: event["id"])
    rows = [
        (
            clock(event["start"]),
            duration(event["end"] - event["start"]),
            f"{event['peak']:.1f}",
            "\n".join(str(Evidence(**item)) for item in event["evidence"][:3]),
            _diagnosis(event["diagnosis"]),
            event["advice"],
        )
        for event in shown
    ]
    say()
    print_table(
        ("Start", "Length", "Peak", "Evidence", "Diagnosis", "Advice"),
        rows,
        right=("Start", "Length", "Peak"),
    )
    if len(events) > len(shown):
        say(f"These are the {len(shown)} highest of {len(events):,} events; --json lists them all.")
    say()


def _diagnosis(finding: dict[str, Any]) -> str:
    text: str = finding["label"]
    if (chance := finding["probabilities"].get(text)) is not None:
        text += f" ({chance:.0%})"
    if finding["severity"] is not None:
        text += f", severity {finding['severity']:.3g}"
        if interval := finding["severity_interval"]:
            text += f" ({interval[0]:.3g} to {interval[1]:.3g})"
    return f"{text}\nhint: {finding['hint']}" if finding["hint"] else text
