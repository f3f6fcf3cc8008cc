"""Taking logs in. They are read with the book unlocked, and then judged in date order, a batch to a transaction."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

from keelwatch.errors import KeelwatchError, LimitError
from keelwatch.logbook import queries
from keelwatch.logbook.database import Database, is_logbook, storable
from keelwatch.logbook.judging import Judge
from keelwatch.logbook.marks import ACCEPT
from keelwatch.logbook.models import ModelCache
from keelwatch.logbook.packing import compact, digest, is_part, opening, pack
from keelwatch.logbook.records import Added
from keelwatch.logs import Source, find_logs, read_chosen
from keelwatch.logs.recording import Recording
from keelwatch.logs.sources import each_log
from keelwatch.model.checker import Checker
from keelwatch.support.types import Progress
from keelwatch.vehicle.agreement import require_channels
from keelwatch.vehicle.description import FILE

_BATCH_LOGS, _BATCH_SAMPLES = 100, 8_000_000
"""These bound the memory, and the work that an interruption undoes."""
_MOST_BYTES = 900_000_000
"""SQLite takes no value above a thousand million bytes."""


@dataclass(frozen=True, eq=False)
class _Read:
    log: Recording
    key: str
    opening: str
    packed: bytes


def add(file: Database, models: ModelCache, logs: Iterable[Source] | Source, progress: Progress) -> list[Added]:
    """What became of each log, in the order given."""
    sources, batch, samples = list(_missions(logs, file.path)), list[_Read | Added](), 0
    with file.reading() as db:
        plain = Judge(db, models).checker(None)
    outcomes: list[Added] = []
    for done, source in enumerate(sources, 1):
        progress("Reading", (done - 1) / len(sources))
        try:
            batch.append(read := _read(source, plain))
            samples += sum(len(channel.time) for channel in read.log.channels.values())
        except KeelwatchError as error:
            name = storable(Path(source).name) if isinstance(source, str | os.PathLike) else f"log {done}"
            batch.append(Added(name, "failed", error=str(error)))
        if done == len(sources) or len(batch) >= _BATCH_LOGS or samples >= _BATCH_SAMPLES:
            progress("Reading", done / len(sources))
            outcomes += _keep(file, models, batch, progress)
            batch, samples = [], 0
    return outcomes


def _missions(logs: Iterable[Source] | Source, book: Path) -> Iterator[Source]:
    """A source for each mission. The book may lie among its logs, and so may another."""
    for source in [logs] if isinstance(logs, str | os.PathLike) else each_log(logs):
        if not (isinstance(source, str | os.PathLike) and Path(source).is_dir()):
            yield source
            continue
        try:
            yield from (p for p in find_logs([source]) if not (is_logbook(p) or p.name == f"{book.name}-journal"))
        except KeelwatchError as error:
            yield error


def _read(source: Source, plain: Checker) -> _Read:
    if isinstance(source, KeelwatchError):
        raise source
    whole = read_chosen(source, plain.options)
    if plain.vehicle and plain.vehicle.origin == FILE:
        require_channels(whole, plain.vehicle)
    log = replace(compact(whole, plain.vehicle), name=storable(whole.name))
    if len(packed := pack(log)) > _MOST_BYTES:
        raise LimitError(f"{log.name} is too large for a logbook. Split it, or keep less with --channels.")
    return _Read(log, digest(log), opening(whole), packed)


def _keep(file: Database, models: ModelCache, batch: list[_Read | Added], progress: Progress) -> list[Added]:
    fresh: dict[str, Recording] = {}
    with file.writing() as db:
        judge, places = Judge(db, models, progress, fresh), list[str]()
        holders, successors = dict[_Read, str](), dict[str, str]()
        for read in (each for each in batch if isinstance(each, _Read)):
            holder, shorter = _relatives(db, judge, read)
            holders[read] = key = holder or _insert(db, read)
            if not holder:
                fresh[key] = read.log
                places += [queries.place_of(db, mission) for mission in (key, *shorter)]
                successors |= {old: _supersede(db, old, key) for old in shorter}
        if places:
            judge.settle(min(places))

        def outcome(read: _Read) -> Added:
            key = holders[read]
            while key in successors:
                key = successors[key]
            return Added(
                read.log.name, "added" if fresh.get(key) is read.log else "duplicate", queries.mission(db, key)
            )

        return [outcome(each) if isinstance(each, _Read) else each for each in batch]


def _relatives(db: sqlite3.Connection, judge: Judge, read: _Read) -> tuple[str, list[str]]:
    """The mission that already holds this log, and those that were an earlier part of it.

    ArduPilot adds to the same file when it is armed again, and may only then learn the date.
    """
    log, shorter = read.log, []
    if db.execute("SELECT 1 FROM missions WHERE id = ?", (read.key,)).fetchone():
        return read.key, []
    query = "SELECT id FROM missions WHERE opening = ?"
    if log.start:
        # Dates are compared to the minute, since formats round them and mark their time zones differently.
        minute = log.start.isoformat()[:16]
        query = f"{query} AND start IS NULL UNION ALL {query} AND start BETWEEN ? AND ?"
    values = (read.opening, read.opening, minute, f"{minute}~") if log.start else (read.opening,)
    for (key,) in db.execute(query, values).fetchall():
        if is_part(log, held := judge.recording(key)):
            return key, []
        if is_part(held, log):
            shorter.append(key)
    return "", shorter


def _insert(db: sqlite3.Connection, read: _Read) -> str:
    log, key = read.log, read.key
    path, start = storable(str(log.paths[0].absolute())) if log.paths else "", log.start and log.start.isoformat()
    row = key, read.opening, _place(log, key), log.name, path, start, log.duration
    db.execute(
        "INSERT INTO missions (id, opening, place, log, path, start, duration) VALUES (?, ?, ?, ?, ?, ?, ?)", row
    )
    db.execute("INSERT INTO recordings VALUES (?, ?)", (key, read.packed))
    return key


def _supersede(db: sqlite3.Connection, old: str, new: str) -> str:
    """The marks move over, except an acceptance: the new part of the log may hold an alarm that nobody has seen."""
    db.execute("UPDATE OR IGNORE marks SET mission = ? WHERE mission = ? AND kind != ?", (new, old, ACCEPT))
    db.execute("DELETE FROM missions WHERE id = ?", (old,))
    return new


def _place(log: Recording, key: str) -> str:
    """By date, and then by name with numbers in their order. An undated log goes last, where it moves no baseline."""
    start = log.start and log.start.replace(tzinfo=log.start.tzinfo or UTC).astimezone(UTC)
    name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), log.name.casefold())
    return f"{start.isoformat(timespec='microseconds') if start else 'undated'} {name} {key}"
