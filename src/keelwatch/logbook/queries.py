"""Reading the book's rows."""

import json
import os
import sqlite3
from datetime import datetime
from pathlib import PurePath

from keelwatch.errors import UsageError
from keelwatch.logbook.marks import ACCEPT, CONFIRM, cost_of
from keelwatch.logbook.records import Mark, Mission
from keelwatch.support.types import State
from keelwatch.support.words import listing

_COLUMNS = "id, log, path, start, duration, verdict, reason, advice, action, model"


def missions(db: sqlite3.Connection) -> list[Mission]:
    """All of them, in order."""
    said = _said(db)
    rows = db.execute(f"SELECT {_COLUMNS} FROM missions ORDER BY place")
    return [_mission(row, number, said) for number, row in enumerate(rows, 1)]


def mission(db: sqlite3.Connection, key: str) -> Mission | None:
    """The mission with this id."""
    row = db.execute(f"SELECT {_COLUMNS} FROM missions WHERE id = ?", (key,)).fetchone()
    if not row:
        return None
    number = db.execute("SELECT count(*) FROM missions WHERE place <= ?", (place_of(db, key),)).fetchone()[0]
    return _mission(row, number, _said(db))


def _said(db: sqlite3.Connection) -> dict[str, tuple[str, str]]:
    rows = db.execute("SELECT mission, kind, name FROM marks WHERE kind IN (?, ?)", (ACCEPT, CONFIRM))
    return {key: (kind, name) for key, kind, name in rows}


def _mission(row: sqlite3.Row, number: int, said: dict[str, tuple[str, str]]) -> Mission:
    key, log, path, start, duration, verdict, reason, advice, action, model = row
    kind, name = said.get(key, ("", ""))
    if kind == ACCEPT and verdict == "fault":
        verdict, reason, advice, action = "healthy", f"Accepted as fine: {reason}", "continue", ""
    elif kind == CONFIRM:
        reason = f"Confirmed as {name}. {reason if verdict == 'fault' else 'It raised no alarm.'}"
        verdict, advice = "fault", advice if verdict == "fault" else "repair"
    start = start and datetime.fromisoformat(start)
    outcome = verdict, reason, advice, action, model or None
    return Mission(key, number, log, path, start, duration, *outcome, kind == ACCEPT, name or None)


def find(db: sqlite3.Connection, name: Mission | str | int | os.PathLike[str]) -> Mission:
    """A mission by its id, its log's name with or without the suffix, its number, or "last"."""
    text = name.id if isinstance(name, Mission) else str(name) if isinstance(name, int) else os.fspath(name)
    if text.isascii() and (found := mission(db, text)):
        return found
    held = missions(db)
    rules = (
        lambda each: each.path == str(PurePath(os.path.abspath(text))),  # noqa: PTH100 (links are not followed)
        lambda each: each.log in (text, PurePath(text).name),
        lambda each: each.log.rpartition(".")[0] == text,
        lambda each: str(each.number) == text or (text == "last" and each.number == len(held)),
    )
    for rule in rules[-1:] if isinstance(name, int) else rules:
        matches = list(filter(rule, held))
        if len(matches) > 1:
            numbers = listing(str(each.number) for each in matches)
            raise UsageError(f"Several missions are called {text}. Give the number of one: {numbers}.")
        if matches:
            return matches[0]
    known = f"Its latest are {listing((each.log for each in held[::-1]), 4)}." if held else "Add its log first."
    raise UsageError(f"The logbook has no mission {text}. {known}")


def place_of(db: sqlite3.Connection, key: str) -> str:
    """The text by which a mission sorts."""
    return str(db.execute("SELECT place FROM missions WHERE id = ?", (key,)).fetchone()[0])


def findings(db: sqlite3.Connection, key: str) -> State:
    """A mission's stored result."""
    result: State = json.loads(db.execute("SELECT result FROM findings WHERE mission = ?", (key,)).fetchone()[0])
    return result


def measures(db: sqlite3.Connection) -> list[tuple[bool, State]]:
    """For each mission in order, whether physics found it sound, and what was measured in it."""
    rows = db.execute("SELECT sound, measures FROM missions ORDER BY place")
    return [(bool(sound), json.loads(text)) for sound, text in rows]


def marks(db: sqlite3.Connection) -> list[Mark]:
    """All of them, in the order of their missions."""
    rows = db.execute(
        "SELECT marks.id, kind, mission, log, name, note, cost FROM marks JOIN missions ON mission = missions.id "
        "ORDER BY place, kind, name"
    )
    return [
        Mark(number, kind, key, log, name, note, cost_of(kind, name, measured))
        for number, kind, key, log, name, note, measured in rows
    ]
