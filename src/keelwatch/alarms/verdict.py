"""The three verdicts, and the sentences that explain each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from keelwatch.alarms.events import ANOMALY, Event, most_urgent, worst_first
from keelwatch.support.words import clock, count

NEAR_MISS = 0.9
"""A healthy mission whose score came this close to the threshold is told so."""


@dataclass(frozen=True)
class Verdict:
    """The answer for a mission."""

    verdict: str
    reason: str
    advice: str | None
    action: str


def conclude(
    events: Sequence[Event], *, doubt: str | None, cleared: str, remarks: Iterable[str | None] = ()
) -> Verdict:
    """An alarm outranks doubt, and doubt outranks health.

    Args:
        events: All the mission's events.
        doubt: Why the mission cannot be called healthy, if it cannot.
        cleared: What was found sound, should it be healthy.
        remarks: Sentences that go with any verdict.
    """

    def told(*sentences: str | None) -> str:
        return " ".join(dict.fromkeys(filter(None, [*sentences, *remarks])))

    if events:
        advice, action = standing_advice(events, in_doubt=doubt is not None)
        return Verdict("fault", told(headline(events)), advice, action)
    if doubt:
        return Verdict("inconclusive", told(doubt), None, "Do not take this log as a sign of health.")
    return Verdict("healthy", told(cleared), "continue", "")


def standing_advice(events: Sequence[Event], *, in_doubt: bool) -> tuple[str, str]:
    """The most urgent advice of some events, and its sentence. Nobody is told to continue on what was not judged."""
    advice = most_urgent(event.advice for event in events)
    source = next(event for event in worst_first(events) if event.advice == advice)
    if advice == "continue" and in_doubt:
        return "repair", "Too little else could be judged to call it harmless, so have it looked at."
    return source.advice, source.action


def headline(events: Sequence[Event]) -> str:
    """The main event, from the first time that its fault showed, and how many others there were."""
    main, *others = worst_first(events)
    same = [event for event in others if _same_fault(event, main)]
    first = min(event.start for event in (main, *same))
    text = main.summary
    if first < main.start and main.kind == ANOMALY:
        text = f"From {clock(first)} on, in {len(same) + 1:,} separate alarms, {departure(main)}."
        others = [event for event in others if event not in same]
    elif first < main.start:
        text += f" It first alarmed at {clock(first)}."
    if name := _name_from_examples(main, others):
        text += f" It is like the examples of {name}."
    if not others:
        return text
    earliest = min(event.start for event in others)
    rest = "is one other event" if len(others) == 1 else f"are {count(len(others), 'other event')}"
    began = f", and the first alarm was at {clock(earliest)}" if earliest < first else ""
    return f"{text} There {rest}{began}."


def departure(event: Event) -> str:
    """What a model saw in an event, as a clause. A diagnosis that is only a guess is worded as one."""
    named = f" ({'' if event.diagnosis.sure else 'perhaps '}{event.fault})" if event.diagnosis and event.fault else ""
    return f"{event.evidence[0]}{named}"


def near_miss(score: float, time: float) -> str | None:
    """A sentence for a mission that stayed only just under the threshold."""
    if not NEAR_MISS <= score <= 1:
        return None
    return f"It came close to an alarm at {clock(time)} ({int(100 * score)}% of the threshold), which is worth a look."


def _name_from_examples(main: Event, others: Sequence[Event]) -> str | None:
    """The sure name of an anomaly that came with a thruster's fault. A check knows the part, and examples the cause."""
    beside = (each for each in others if each.kind == ANOMALY and each.start <= main.end and main.start <= each.end)
    return next(filter(None, (each.title for each in beside)), None) if main.kind.endswith(" thruster") else None


def _same_fault(event: Event, main: Event) -> bool:
    if (event.kind, event.part) != (main.kind, main.part):
        return False
    return event.kind != ANOMALY or event.channels[0] in main.channels or main.channels[0] in event.channels
