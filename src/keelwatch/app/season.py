"""The book as the pages need it, worked out once for each change to it."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from keelwatch.alarms.events import Event
from keelwatch.app.jobs import Jobs
from keelwatch.errors import KeelwatchError, LogbookError
from keelwatch.logbook import Change, Logbook, Mark, Mission, queries
from keelwatch.logbook.database import Database
from keelwatch.logbook.marks import OVERHAUL, REPAIR
from keelwatch.logbook.trends import Trends
from keelwatch.report import wording
from keelwatch.report.style import VERDICTS


class NoSuchPage(KeelwatchError):
    """An address names something that is not there."""


@dataclass(frozen=True)
class Season:
    """One view of the book."""

    version: str
    trends: Trends
    status: str
    main_events: dict[str, Event | None]
    """By id, for the missions that stand as faults."""
    worst_first: list[Mission]
    """Of missions that rank alike, the later comes first."""

    @property
    def counts(self) -> dict[str, int]:
        """Missions by verdict, worst first."""
        counts = Counter(mission.verdict for mission in self.trends.missions)
        return {verdict: counts[verdict] for verdict in VERDICTS if verdict != "error"}

    @cached_property
    def headline(self) -> Mission | None:
        """The worst fault that the user has not dealt with, or else the latest mission."""
        missions = self.trends.missions
        numbers = {mission.id: mission.number for mission in missions}
        work = [(numbers[mark.mission], mark) for mark in self.trends.marks]

        def stands(mission: Mission) -> bool:
            part = event.part if (event := self.main_events.get(mission.id)) else ""
            is_mended = any(number > mission.number and _mends(mark, part) for number, mark in work)
            return mission is missions[-1] or not (mission.fault or is_mended)

        faults = (mission for mission in self.worst_first if mission.verdict == "fault")
        return next(filter(stands, faults), missions[-1] if missions else None)

    @cached_property
    def concerns(self) -> list[Change]:
        """The changes for the worse that no mark accounts for and that go on, the nearest to its limit first."""
        changes = [each for each in self.trends.changes[::-1] if each.worse and not each.mark and not each.until]
        return sorted(changes, key=lambda each: each.forecast.missions if each.forecast else float("inf"))

    @property
    def grouped_concerns(self) -> list[list[Change]]:
        """`concerns`, with the steps of one part at one mission together, since they have one cause."""
        groups: dict[object, list[Change]] = {}
        for each in self.concerns:
            groups.setdefault((each.mission, each.part) if each.kind == "step" else each, []).append(each)
        return list(groups.values())

    def find(self, key: str) -> Mission:
        """The mission with this id."""
        if found := next((mission for mission in self.trends.missions if mission.id == key), None):
            return found
        raise NoSuchPage("The logbook has no such mission. It may have been removed, or its log may have grown.")


def _mends(mark: Mark, part: str) -> bool:
    """Whether a mark records work on the part that a fault lay in."""
    is_part = mark.name == part or (mark.name == "thrusters" and part.startswith(("thruster", "propulsion")))
    return mark.kind == OVERHAUL or (mark.kind == REPAIR and is_part)


class Seasons:
    """Gives the latest `Season` to any thread."""

    def __init__(self, book: Logbook, jobs: Jobs) -> None:
        self.book, self._jobs, self._file = book, jobs, Database(book.path)
        self._lock = threading.Lock()
        self._latest: Season | None = None
        self._main_events: dict[Mission, Event | None] = {}
        """Kept while a mission's row stays the same, since findings are slow to parse."""

    def version(self) -> str:
        """It changes with the book, whoever changes it.

        The file is not opened, since closing it would drop the locks that SQLite holds on it in other threads.
        """
        try:
            file = self.book.path.stat()
        except OSError as error:
            raise LogbookError(f"Cannot find the logbook {self.book.path}: {error.strerror}. Put it back.") from error
        return f"{file.st_mtime_ns}-{file.st_size}-{self._jobs.succeeded}"

    def latest(self) -> Season:
        """The book as it is now."""
        with self._lock:
            version = self.version()
            if not self._latest or self._latest.version != version:
                self._latest = self._read(version)
            return self._latest

    def _read(self, version: str) -> Season:
        trends = self.book.trends()
        with self._file.reading() as db:
            faults = [each for each in queries.missions(db) if each.verdict == "fault"]
            for mission in faults:
                if mission not in self._main_events:
                    self._main_events[mission] = wording.main_event(queries.findings(db, mission.id))
        self._main_events = {mission: self._main_events[mission] for mission in faults}
        main = {mission.id: event for mission, event in self._main_events.items()}
        latest_first = trends.missions[::-1]
        ranked = sorted(latest_first, key=lambda each: wording.mission_rank(each.verdict, main.get(each.id)))
        return Season(version, trends, self.book.status(), main, ranked)
