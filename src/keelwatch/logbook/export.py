"""The book as tables. This is the only part of it that needs Polars."""

from collections.abc import Sequence
from datetime import UTC
from pathlib import Path

import polars as pl

from keelwatch.errors import UsageError
from keelwatch.logbook.indicators import ALWAYS_LISTED
from keelwatch.logbook.trends import Trends
from keelwatch.support.tables import write_table


def missions_table(trends: Trends) -> pl.DataFrame:
    """A row for each mission. Dates that have a time zone are given in UTC."""
    rows, columns = trends.missions, list[pl.Series]()
    starts = [m.start and m.start.replace(tzinfo=m.start.tzinfo or UTC).astimezone(UTC) for m in rows]
    columns.append(_texts("log", rows))
    columns.append(pl.Series("start", [start and start.replace(tzinfo=None) for start in starts], pl.Datetime("us")))
    columns.append(_texts("verdict", rows))
    found = {indicator.name: indicator for indicator in trends.indicators}
    for name in dict.fromkeys([*found, *ALWAYS_LISTED]):
        columns.append(pl.Series(name, found[name].values if name in found else [None] * len(rows), pl.Float64))
    for name, indicator in found.items():
        if indicator.baseline is not None:
            columns += [pl.Series(f"{name}_{end}", getattr(indicator, end), pl.Float64) for end in ("low", "high")]
    columns.append(pl.Series("duration", [mission.duration for mission in rows], pl.Float64))
    columns += [_texts(name, rows) for name in ("advice", "reason", "fault")]
    columns.append(pl.Series("accepted", [mission.accepted for mission in rows], pl.Boolean))
    return pl.DataFrame([*columns, *(_texts(name, rows) for name in ("model", "id", "path"))])


def _changes_table(trends: Trends) -> pl.DataFrame:
    rows = trends.changes
    numbers: dict[str, list[float | None]] = {
        "size": [change.size for change in rows],
        "size_low": [change.interval[0] for change in rows],
        "size_high": [change.interval[1] for change in rows],
        "rate": [change.rate for change in rows],
        "limit": [change.forecast.limit if change.forecast else None for change in rows],
    }
    left = {"missions_left": "missions", "missions_left_low": "low", "missions_left_high": "high"}
    return pl.DataFrame(
        [
            *(_texts(name, rows) for name in ("indicator", "kind", "log", "until", "part")),
            *(pl.Series(name, values, pl.Float64) for name, values in numbers.items()),
            *(pl.Series(n, [c.forecast and getattr(c.forecast, f) for c in rows], pl.Int64) for n, f in left.items()),
            _texts("summary", rows),
        ]
    )


def _marks_table(trends: Trends) -> pl.DataFrame:
    texts = (_texts(name, trends.marks) for name in ("kind", "log", "name", "note", "cost"))
    return pl.DataFrame([pl.Series("id", [mark.id for mark in trends.marks], pl.Int64), *texts])


def _texts(field: str, records: Sequence[object]) -> pl.Series:
    return pl.Series(field, [getattr(record, field) for record in records], pl.String)


_TABLES = {"missions": missions_table, "changes": _changes_table, "marks": _marks_table}


def export(trends: Trends, table: str, path: Path) -> Path:
    """Write one of the tables."""
    if table not in _TABLES:
        raise UsageError(f"A logbook's tables are {', '.join(_TABLES)}, not {table!r}.")
    write_table(_TABLES[table](trends), path)
    return path
