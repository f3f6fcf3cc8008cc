"""A fleet's outcomes as tables."""

from collections.abc import Sequence

import polars as pl

from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.fleet.task import Outcome
from keelwatch.report.wording import event_name, main_event, thrusters_in_brief
from keelwatch.support.tables import table_kind
from keelwatch.support.types import State

_TEXT, _NUMBER = pl.String(), pl.Float64()
_SUMMARY = {
    **dict.fromkeys(("log", "path", "verdict", "advice", "reason", "start"), _TEXT),
    **dict.fromkeys(("duration", "coverage", "peak"), _NUMBER),
    **{"missing": _TEXT, "events": pl.Int64(), "onset": _NUMBER, "channels": _TEXT},
    **{"diagnosis": _TEXT, "severity": _NUMBER, "part": _TEXT, "rank": pl.Int64()},
    **dict.fromkeys(("action", "thrusters", "unchecked", "notes"), _TEXT),
}
_TIMELINE = {"time": _NUMBER, "score": _NUMBER, "alarm": pl.Boolean(), "log": _TEXT}
SUMMARY, TIMELINE = table_kind(_SUMMARY), table_kind(_TIMELINE)


def summary_table(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    """One row per log, in the order given. `onset` to `part` describe its main event, and rank 1 is the worst log."""
    rows = [_row(outcome) for outcome in outcomes]
    for rank, place in enumerate(sorted(range(len(rows)), key=lambda place: outcomes[place].rank), 1):
        rows[place]["rank"] = rank
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in _SUMMARY}, schema=_SUMMARY)


def _row(outcome: Outcome) -> State:
    result = outcome.result
    row = result | {
        "path": str(outcome.path),
        "missing": ", ".join(result["missing"]),
        "events": len(result["events"]),
        "thrusters": thrusters_in_brief(ThrusterHealth(**each) for each in result["thrusters"]),
        "unchecked": "; ".join(result["unchecked"]),
        "notes": " ".join(result["notes"]),
    }
    if main := main_event(result):
        row |= {
            "onset": min([main.start, *(item.onset for item in main.evidence)]),
            "channels": ", ".join(main.channels),
            "part": main.part,
        }
        row |= {"diagnosis": event_name(main) if main.title or main.fault else "unknown"}
        row |= {"severity": main.diagnosis and main.diagnosis.severity}
    return row


def timeline_table(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    """Every row of every log's timeline: time, score, alarm and log."""
    parts = [pl.DataFrame(schema=_TIMELINE)]
    for outcome in outcomes:
        if outcome.timeline and len(outcome.timeline.time):
            parts.append(outcome.timeline.to_polars().with_columns(log=pl.lit(outcome.result["log"])))
    return pl.concat(parts, how="vertical_relaxed")
