"""A fleet's outcomes as tables."""

from collections.abc import Sequence

import polars as pl

from keelwatch.fleet.task import Outcome


def summary_table(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    """One row per log. The last four columns describe its highest event."""
    rows = []
    for outcome in outcomes:
        result, events = outcome.result, outcome.result["events"]
        row = result | {"path": str(outcome.path), "missing": ", ".join(result["missing"]), "events": len(events)}
        if main := max(events, key=lambda event: event["peak"], default=None):
            row |= {"onset": main["start"], "channels": ", ".join(main["channels"])}
            row |= {"diagnosis": main["diagnosis"]["label"], "severity": main["diagnosis"]["severity"]}
        rows.append(row)
    text, number = pl.String(), pl.Float64()
    schema = {
        **dict.fromkeys(("log", "path", "verdict", "advice", "reason", "start"), text),
        **dict.fromkeys(("duration", "coverage", "peak"), number),
        **{"missing": text, "events": pl.Int64(), "onset": number, "channels": text},
        **{"diagnosis": text, "severity": number},
    }
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema=schema)


def timeline_table(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    """Every row of every log's timeline: time, score, alarm and log."""
    parts = [pl.DataFrame(schema={"time": pl.Float64, "score": pl.Float64, "alarm": pl.Boolean, "log": pl.String})]
    for outcome in outcomes:
        if outcome.timeline and len(outcome.timeline.time):
            rows = pl.DataFrame(vars(outcome.timeline), nan_to_null=True)
            parts.append(rows.with_columns(log=pl.lit(outcome.result["log"])))
    return pl.concat(parts, how="vertical_relaxed")
