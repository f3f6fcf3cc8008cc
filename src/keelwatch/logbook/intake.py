"""Taking logs in. They are read with the book unlocked, and then judged in date order, a batch to a transaction."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

from keelwatch.errors import KeelwatchError, LimitError
from keelwatch.logbook import queries
from keelwatch.logbook.database import Database
from keelwatch.logbook.judging import Judge, ModelCache
from keelwatch.logbook.packing import compact, digest, pack
from keelwatch.logbook.records import Added
from keelwatch.logs import Source, find_logs, read_chosen
from keelwatch.logs.recording import Recording
from keelwatch.logs.sources import each_log
from keelwatch.support.types import Progress

_BATCH_LOGS, _BATCH_SAMPLES = 100, 8_000_000
"""These bound the memory, and the work that an interruption undoes."""
_MOST_BYTES = 900_000_000
"""SQLite takes no value above a thousand million bytes."""


@dataclass(frozen=True, eq=False)
class _Read:
    name: str
    key: str = ""
    log: Recording | None = None
    packed: bytes = b""
    error: str = ""


def add(file: Database, models: ModelCache, logs: Iterable[Source] | Source, progress: Progress) -> list[Added]:
    """What became of each log, in the order given."""
    sources, batch, samples = list(_missions(logs, file.path)), list[_Read](), 0
    with file.reading() as db:
        plain = Judge(db, models).checker(None)
    outcomes: list[Added] = []
    for done, source in enumerate(sources, 1):
        progress("Reading", (done - 1) / len(sources))
        try:
            if isinstance(source, KeelwatchError):
                raise source
            log = compact(read_chosen(source, plain.options), plain.vehicle)
            log = replace(log, name=_text(log.name))
            if len(packed := pack(log)) > _MOST_BYTES:
                raise LimitError(f"{log.name} is too large for a logbook. Split it, or keep less with --channels.")
            batch.append(_Read(log.name, digest(log), log, packed))
            samples += sum(len(channel.time) for channel in log.channels.values())
        except KeelwatchError as error:
            name = Path(source).name if isinstance(source, str | os.PathLike) else f"log {done}"
            batch.append(_Read(name, error=str(error)))
        if done == len(sources) or len(batch) >= _BATCH_LOGS or samples >= _BATCH_SAMPLES:
            progress("Reading", done / len(sources))
            outcomes += _keep(file, models, batch, progress)
            batch, samples = [], 0
    return outcomes


def _missions(logs: Iterable[Source] | Source, book: Path) -> Iterator[Source]:
    """A source for each mission, or the error that a folder gave. The book may lie among its logs."""
    for source in [logs] if isinstance(logs, str | os.PathLike) else each_log(logs):
        if not (isinstance(source, str | os.PathLike) and Path(source).is_dir()):
            yield source
            continue
        try:
            own = str(book.resolve())
            yield from (path for path in find_logs([source]) if str(path.resolve()) not in (own, f"{own}-journal"))
        except KeelwatchError as error:
            yield error


def _keep(file: Database, models: ModelCache, batch: list[_Read], progress: Progress) -> list[Added]:
    fresh: dict[str, Recording] = {}
    places, added = [], []
    with file.writing() as db:
        for read in batch:
            if not (log := read.log):
                continue
            path, start = _text(str(log.paths[0].absolute())) if log.paths else "", log.start and log.start.isoformat()
            row = read.key, _place(log, read.key), log.name, path, start, log.duration
            columns = "id, place, log, path, start, duration"
            if db.execute(f"INSERT OR IGNORE INTO missions ({columns}) VALUES (?, ?, ?, ?, ?, ?)", row).rowcount:
                db.execute("INSERT INTO recordings VALUES (?, ?)", (read.key, read.packed))
                fresh[read.key] = log
                places.append(row[1])
                added.append(read)
        if places:
            Judge(db, models, progress, fresh).settle(min(places))
        return [
            Added(read.name, "added" if read in added else "duplicate", queries.mission(db, read.key))
            if read.log
            else Added(read.name, "failed", error=read.error)
            for read in batch
        ]


def _place(log: Recording, key: str) -> str:
    """By date, and then by name with numbers in their order. An undated log goes last, where it moves no baseline."""
    start = log.start and log.start.replace(tzinfo=log.start.tzinfo or UTC).astimezone(UTC)
    name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), log.name.casefold())
    return f"{start.isoformat(timespec='microseconds') if start else 'undated'} {name} {key}"


def _text(name: str) -> str:
    """A file's name may hold bytes that are not text, which SQLite refuses."""
    return name.encode(errors="replace").decode()
