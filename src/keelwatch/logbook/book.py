"""`Logbook`: the one entrance to a vehicle's book."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keelwatch.errors import ReadError, UsageError
from keelwatch.logbook import intake, queries
from keelwatch.logbook.database import Database, is_logbook, remember, setting, storable
from keelwatch.logbook.indicators import check_limit
from keelwatch.logbook.judging import Judge, checked
from keelwatch.logbook.marks import ACCEPT, CONFIRM, REPAIR, check_part, checked_name
from keelwatch.logbook.models import ModelCache
from keelwatch.logbook.records import Added, Change, Indicator, Mark, Mission
from keelwatch.logbook.trends import Trends, analyse
from keelwatch.logs import Source
from keelwatch.logs.options import ReadOptions
from keelwatch.model.checker import Checker, VehicleSource
from keelwatch.model.model import Model, load
from keelwatch.model.result import Result
from keelwatch.support.types import Progress, State, no_progress
from keelwatch.vehicle.file import load_vehicle

if TYPE_CHECKING:
    import polars as pl

MissionName = Mission | str | int | os.PathLike[str]
"""A mission, or its id, its number, or its log's name with or without the suffix."""


class Logbook:
    """One vehicle's missions, in one SQLite file that is made if it is absent.

    What it says depends only on the logs and the marks that it holds, and not on the order in which they came.

    Args:
        path: The file.
        vehicle: A vehicle file, for logs that do not come from an autopilot. The book remembers it.
        reading: The options of `read`. The book remembers them too.
    """

    def __init__(self, path: str | os.PathLike[str], vehicle: VehicleSource = None, **reading: Any) -> None:
        described, options = load_vehicle(vehicle), ReadOptions(**reading)
        self.path = Path(path)
        self._file, self._models = Database(self.path), ModelCache()
        if described or options != ReadOptions():
            with self._file.writing() as db:
                if options != ReadOptions():
                    remember(db, "reading", asdict(options))
                if described:
                    self._judge(db).describe(described)

    def __repr__(self) -> str:
        return f"<Logbook {self.path}>"

    def __len__(self) -> int:
        with self._file.reading() as db:
            return int(db.execute("SELECT count(*) FROM missions").fetchone()[0])

    def _judge(self, db: sqlite3.Connection, progress: Progress = no_progress) -> Judge:
        return Judge(db, self._models, progress)

    def add(
        self, logs: Iterable[Source] | Source, *, strict: bool = True, progress: Progress = no_progress
    ) -> list[Added]:
        """Judge and keep each log that the book does not hold yet. The logs' files are only read.

        Args:
            logs: Paths, folders, recordings or frames, each one mission. A list within the list is one mission's files.
            strict: Whether a log that cannot be read raises, once the others are in. If not, it comes back as "failed".
            progress: Called with a stage and its share done.
        """
        outcomes = intake.add(self._file, self._models, logs, progress)
        if strict and (errors := [outcome.error for outcome in outcomes if outcome.error]):
            rest = " The other logs are in the book." if len(errors) < len(outcomes) else ""
            raise ReadError("\n".join(errors) + rest)
        return outcomes

    def start_from(
        self, sister: Model | Logbook | str | os.PathLike[str] | None, *, progress: Progress = no_progress
    ) -> None:
        """Judge by a sister vehicle's model, adapted on this one's first missions, until there are enough to fit.

        Args:
            sister: A model or a logbook, or the file of either. None goes back to learning from nothing.
            progress: Called with a stage and its share done.
        """
        if isinstance(sister, str | os.PathLike):
            sister = Logbook(sister) if is_logbook(Path(sister)) else load(sister)
        model = sister.model() if isinstance(sister, Logbook) else sister
        if isinstance(sister, Logbook) and not model:
            raise UsageError(f"{sister.path} has no model yet. {sister.status()}")
        with self._file.writing() as db:
            self._judge(db, progress).borrow(model)

    def remove(self, mission: MissionName, *, progress: Progress = no_progress) -> Mission:
        """Take out a mission, such as another vehicle's, with its marks. Its log's file is not touched."""
        with self._file.writing() as db:
            found = queries.find(db, mission)
            place = queries.place_of(db, found.id)
            db.execute("DELETE FROM missions WHERE id = ?", (found.id,))
            self._judge(db, progress).settle(place)
        return found

    def rows(self) -> list[Mission]:
        """The missions in date order. Those with no date come last, in order of name."""
        with self._file.reading() as db:
            return queries.missions(db)

    def mission(self, mission: MissionName) -> Mission:
        """One mission."""
        with self._file.reading() as db:
            return queries.find(db, mission)

    def findings(self, mission: MissionName) -> State:
        """The mission's `Result.to_dict()`, as it was stored. It keeps an alarm that was accepted."""
        with self._file.reading() as db:
            return queries.findings(db, queries.find(db, mission).id)

    def result(self, mission: MissionName) -> Result:
        """The mission's whole result, for its report: what the book holds of it, checked again by the same model."""
        with self._file.reading() as db:
            judge, found = self._judge(db), queries.find(db, mission)
            checker, log = judge.checker(found.model), judge.recording(found.id)
        return checked(checker, log)[0]

    def model(self) -> Model | None:
        """The model for the next mission, which `watch` can use too; None while there are too few missions."""
        return checker if isinstance(checker := self.checker(), Model) else None

    def checker(self) -> Checker:
        """`model`, or while there is none, the checks alone with the book's vehicle."""
        with self._file.reading() as db:
            return self._judge(db).checker(setting(db, "latest"))

    def status(self) -> str:
        """What the book judges by, and what it is still learning, in sentences."""
        with self._file.reading() as db:
            return self._judge(db).status()

    def trends(self) -> Trends:
        """The missions, the indicators, the changes and the marks, from one view of the book."""
        with self._file.reading() as db:
            held = queries.missions(db), queries.measures(db), queries.marks(db), setting(db, "limits", {})
        return analyse(*held)

    def indicators(self) -> list[Indicator]:
        """Each indicator that any log gave, with an entry for each of `rows`."""
        return self.trends().indicators

    def changes(self) -> list[Change]:
        """The steps and trends, in the order in which they began."""
        return self.trends().changes

    def missions(self) -> pl.DataFrame:
        """A row for each mission, in date order, with each indicator and the ends of its interval."""
        from keelwatch.logbook.export import missions_table

        return missions_table(self.trends())

    def export(self, path: str | os.PathLike[str], table: str = "missions") -> Path:
        """Write "missions", "changes" or "marks": as Parquet if the name says so, and otherwise as CSV."""
        from keelwatch.logbook.export import export

        return export(self.trends(), table, Path(path))

    def marks(self) -> list[Mark]:
        """The marks, in the order of their missions."""
        with self._file.reading() as db:
            return queries.marks(db)

    def accept(self, mission: MissionName, *, note: str = "", progress: Progress = no_progress) -> Mark:
        """Say that a mission's alarm was fine. Later missions may then go as far, in the channels that alarmed."""
        return self.mark(mission, ACCEPT, note=note, progress=progress)

    def mark(
        self, mission: MissionName, kind: str, name: str = "", *, note: str = "", progress: Progress = no_progress
    ) -> Mark:
        """Record what the user knows, and judge the later missions again where that matters.

        Args:
            mission: The mission that alarmed, or the first one after the work was done.
            kind: "accept", "confirm", "payload", "repair" or "overhaul".
            name: For "confirm", the fault's name. For "repair", "hull", "battery", "thrusters" or "thruster 1".
            note: Any text.
            progress: Called with a stage and its share done.
        """
        if kind not in (CONFIRM, REPAIR):
            note = f"{name} {note}".strip()
        name = checked_name(kind, name)
        with self._file.writing() as db:
            found = queries.find(db, mission)
            if kind == ACCEPT and not queries.findings(db, found.id)["events"]:
                raise UsageError(f"{found.log} raised no alarm, so there is nothing to accept.")
            if kind == REPAIR:
                check_part(name, [each for _, each in queries.measures(db)])
            if kind in (ACCEPT, CONFIRM):  # an alarm is fine or has one name, and the latest word stands
                db.execute("DELETE FROM marks WHERE mission = ? AND kind IN (?, ?)", (found.id, ACCEPT, CONFIRM))
            row = (kind, found.id, storable(name), storable(note))
            number = db.execute("INSERT OR REPLACE INTO marks (kind, mission, name, note) VALUES (?, ?, ?, ?)", row)
            self._judge(db, progress).settle(queries.place_of(db, found.id))
            return next(mark for mark in queries.marks(db) if mark.id == number.lastrowid)

    def undo(self, mark: Mark | int | None = None, *, progress: Progress = no_progress) -> Mark:
        """Take back a mark, by default the latest. The book is then as if it had never been made."""
        with self._file.writing() as db:
            marks = {each.id: each for each in queries.marks(db)}
            number = mark.id if isinstance(mark, Mark) else max(marks, default=0) if mark is None else mark
            if number not in marks:
                held = f"Its marks are {', '.join(map(str, sorted(marks)))}." if marks else "It has none."
                raise UsageError(f"{self.path} has no {f'mark {number}' if number else 'mark to undo'}. {held}")
            db.execute("DELETE FROM marks WHERE id = ?", (number,))
            self._judge(db, progress).settle(queries.place_of(db, marks[number].mission))
        return marks[number]

    def limits(self) -> dict[str, float]:
        """By indicator, the value at which it calls for work: the user's, or else the default."""
        return {each.name: each.limit for each in self.indicators() if each.limit is not None}

    def set_limit(self, indicator: str, limit: float | None) -> None:
        """Set the value that the missions left are counted to, in the indicator's unit. None restores the default."""
        check_limit(indicator, limit)
        with self._file.writing() as db:
            limits = setting(db, "limits", {}) | {indicator: limit}
            remember(db, "limits", {name: float(value) for name, value in limits.items() if value is not None})
