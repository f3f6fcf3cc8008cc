"""The words that the terminal, the pages and the notebook share, so that no two of them disagree."""

from collections.abc import Iterable

from keelwatch.alarms.events import Event, urgency, worst_first
from keelwatch.alarms.verdict import NEAR_MISS
from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.report.style import VERDICTS
from keelwatch.support.types import State
from keelwatch.support.words import series

UNNAMED = "unusual behaviour"


def heading(verdict: str, events: Iterable[Event]) -> str:
    """Such as "Fault: leak". It names the main event or none, since the sentence under it is about that one."""
    title = next((event.title for event in worst_first(events)), None)
    return verdict.capitalize() + (f": {title}" if title else "")


def event_name(event: Event) -> str:
    """What an event was. A guess is worded as one."""
    return event.title or (f"perhaps {event.fault}" if event.fault else UNNAMED)


def confidence(event: Event) -> str:
    """How likely an event's name is, where examples gave it; otherwise empty."""
    if not (event.diagnosis and event.fault) or event.title not in (None, event.fault):
        return ""
    chance = event.diagnosis.probabilities.get(event.fault)
    return "" if chance is None else share(min(chance, 0.999))


def severity(event: Event) -> str:
    """An event's severity with its interval, where examples gave one; otherwise empty."""
    finding = event.diagnosis
    if finding is None or finding.severity is None:
        return ""
    low, high = finding.severity_interval or (0, 0)
    return f"{finding.severity:.3g}" + (f" ({low:.3g} to {high:.3g})" if low < high else "")


def severity_scale(event: Event) -> str:
    """What an event's severity is measured against, as a phrase to follow it."""
    if event.diagnosis is None or event.diagnosis.severity_scale is None:
        return "on your examples' scale"
    return "where your examples run from {:.3g} (mildest) to {:.3g} (worst)".format(*event.diagnosis.severity_scale)


def advice_label(verdict: str, advice: str | None, peak: float | None = None) -> str:
    """The advice in a word or two. After an alarm, a bare "continue" would read as an all-clear."""
    if advice is None:
        return "Not cleared"
    if verdict == "healthy" and (peak or 0) >= NEAR_MISS:
        return "Worth a look"
    return "Keep watching" if verdict == "fault" and advice == "continue" else advice.capitalize()


def main_event(result: State) -> Event | None:
    """The worst news in `Result.to_dict()`."""
    return next(iter(worst_first(map(Event.from_dict, result["events"]))), None)


def mission_rank(verdict: str, main: Event | None) -> list[int]:
    """A key that sorts missions worst first: by verdict, and then as their main events rank."""
    return [list(VERDICTS).index(verdict), *(-level for level in (urgency(main) if main else ()))]


def score(value: float) -> str:
    """A score, where 1 is the threshold. One just under it must not round to it."""
    if value < 10:
        return f"{min(value, 0.99) if value < 1 else value:.2f}"
    return f"{value:,.0f}" if value < 1e6 else f"{value:.1e}"


def percent(value: float) -> str:
    """A share of thrust, which may be negative or over 1."""
    return f"{round(100 * value)}%"


def share(value: float) -> str:
    """A share of a whole. One near an end must not round to certainty."""
    return "over 99%" if 0.995 <= value < 1 else "under 1%" if 0 < value < 0.005 else percent(value)


def thrust(thruster: ThrusterHealth) -> str:
    """Such as "48% (40 to 56)"; empty if it is not known."""
    if thruster.share is None or thruster.interval is None:
        return ""
    low, high = (round(100 * end) for end in thruster.interval)
    return f"{percent(thruster.share)} ({low} to {high})"


def thruster_state(thruster: ThrusterHealth) -> str:
    """Such as "weak, 48% (40 to 56)"."""
    return ", ".join(filter(None, (thruster.state, thrust(thruster))))


def thrusters_in_brief(thrusters: Iterable[ThrusterHealth]) -> str:
    """Such as "5 weak, 48% (40 to 56); 1, 2 and 3 ok; 6 unknown": the faulty ones first, and each of those in full."""
    faulty: list[str] = []
    others: dict[str, list[ThrusterHealth]] = {"ok": [], "unknown": []}
    for each in thrusters:
        if each.state in others:
            others[each.state].append(each)
        else:
            faulty.append(f"{each.number} {thruster_state(each)}")
    groups = {
        state: f"{series(str(each.number) for each in group)} {state}" for state, group in others.items() if group
    }
    # With no model a small loss raises no alarm, since a tether or the trim can mimic it, but it is shown.
    low = [each for each in others["ok"] if each.interval and each.interval[1] < 0.9]
    if low:
        groups["ok"] += ", though " + series(f"{each.number} reads {thrust(each)}" for each in low)
    return "; ".join([*faulty, *groups.values()])
