"""A logbook, laid out for a terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from keelwatch.cli.display import show_result
from keelwatch.cli.terminal import VERDICT_STYLES, print_table, say
from keelwatch.logbook import Added, Change, Forecast, Indicator, Mark, Mission
from keelwatch.logbook.trends import Trends
from keelwatch.support.types import State
from keelwatch.support.words import count, duration

_LATEST = 20


def plain_values(record: Any) -> State:
    """A record as JSON values."""
    return asdict(record, dict_factory=lambda pairs: {name: _plain(value) for name, value in pairs})


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value


def show_added(outcome: Added) -> None:
    """One line for a log that was read."""
    mission = outcome.mission
    assert mission
    if outcome.status == "duplicate":
        say(f"{outcome.log}{'' if mission.log == outcome.log else f' (as {mission.log})'}", lead=f"{'ALREADY IN':<14}")
        return
    why = "" if mission.verdict == "healthy" else f": {mission.reason} {mission.action}".rstrip()
    say(f"{mission.log}{why}", lead=f"{mission.verdict.upper():<14}", style=VERDICT_STYLES[mission.verdict])


def show_book(trends: Trends, status: str, *, everything: bool) -> None:
    """The missions come first, so that what they add up to is still on the screen."""
    missions = trends.missions
    shown = missions if everything else missions[-_LATEST:]
    if shown:
        print_table(("No.", "Log", "Start", "Length", "Verdict", "Finding"), map(_row, shown), right=("No.", "Length"))
        say()
    verdicts = Counter(mission.verdict for mission in missions)
    tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICT_STYLES if verdicts[verdict])
    rest = f" These are the latest {len(shown)}; --all lists all." if len(shown) < len(missions) else ""
    say(f"{count(len(missions), 'mission')}{f': {tally}' if tally else ''}.{rest} {status}")
    if trends.indicators:
        say()
        show_indicators(trends.indicators)
    show_changes(trends.changes)
    for mark in trends.marks:
        say()
        show_mark(mark)


def _row(mission: Mission) -> tuple[str, ...]:
    start = f"{mission.start:%Y-%m-%d %H:%M}" if mission.start else ""
    finding = "" if mission.verdict == "healthy" else mission.reason.partition(". ")[0].rstrip(".")
    verdict = "accepted" if mission.accepted else mission.verdict
    return str(mission.number), mission.log, start, duration(mission.duration), verdict, finding


def show_indicators(indicators: Sequence[Indicator], place: int | None = None) -> None:
    """Each one in the mission at a place, or else in the latest that gave it."""
    rows = []
    for each in indicators:
        places = [at for at, value in enumerate(each.values) if value is not None and place in (None, at)]
        if not places:
            continue
        value, low, high = (_number(ends[places[-1]], each) for ends in (each.values, each.low, each.high))
        row = [each.name, f"{value} {each.unit}".rstrip(), "" if each.baseline is None else f"{low} to {high}"]
        rows.append(
            [*row, "" if each.limit is None else f"{each.limit:g}", _left(each.forecast)][
                : 3 if place is not None else 5
            ]
        )
    if not rows:
        say("No log has given an indicator.")
        return
    print_table(
        ("Indicator", "Latest" if place is None else "Value", "90% interval", "Limit", "Missions left")[: len(rows[0])],
        rows,
    )
    say("A value with no unit is a ratio to the baseline, and a signed one is a difference from it.")


def _number(value: float | None, indicator: Indicator) -> str:
    return f"{round(value or 0, 1) + 0:+.1f}" if indicator.baseline == 0 else f"{value:.2f}"


def _left(forecast: Forecast | None) -> str:
    if not forecast or not forecast.missions:
        return "reached" if forecast else ""
    return f"{forecast.missions} ({forecast.low} {'or more' if forecast.high is None else f'to {forecast.high}'})"


def show_news(trends: Trends, added: Sequence[Mission]) -> None:
    """The changes for the worse that go on, or that the new missions have shown. A step takes two to show."""
    recent = {mission.id for mission in trends.missions[max(min(each.number for each in added) - 2, 0) :]}
    worse = [change for change in trends.changes if change.worse and not change.until and not change.mark]
    show_changes([change for change in worse if change.kind == "trend" or change.mission in recent])


def show_changes(changes: Sequence[Change]) -> None:
    """A sentence each."""
    if changes:
        say()
    for change in changes:
        say(change.summary, lead=f"{change.kind.upper():<7}", style="bold yellow" if change.worse else "bold")


def mark_title(mark: Mark) -> str:
    """What it says, in a few words."""
    titles = {
        "accept": "the alarm in {log} was fine",
        "confirm": "{log} showed {name}",
        "payload": "a payload changed before {log}",
        "repair": "repair of {name} before {log}",
        "overhaul": "an overhaul before {log}",
    }
    return titles[mark.kind].format(log=mark.log, name=mark.name) + (f" ({mark.note})" if mark.note else "")


def show_mark(mark: Mark) -> None:
    """What it says, and what it costs."""
    say(f" {mark_title(mark)}.", lead=f"Mark {mark.id}:")
    say(f"  {mark.cost}")


def show_mission(mission: Mission, findings: State, trends: Trends) -> None:
    """Its verdict as `check` prints one, its indicators and its marks."""
    show_result(findings | {name: getattr(mission, name) for name in ("verdict", "reason", "advice", "action")})
    say(f"Mission {mission.number} was judged by {f'model {mission.model}' if mission.model else 'physics alone'}.")
    say()
    show_indicators(trends.indicators, mission.number - 1)
    for mark in trends.marks:
        if mark.mission == mission.id:
            say()
            show_mark(mark)
