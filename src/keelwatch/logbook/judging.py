"""Keeping every verdict in step with the missions and the marks, inside one transaction."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from keelwatch.alarms.events import ANOMALY
from keelwatch.checks.signals import sample
from keelwatch.logbook.database import remember, setting
from keelwatch.logbook.marks import ACCEPT, CONFIRM
from keelwatch.logbook.measuring import measure
from keelwatch.logbook.models import ModelCache, Models
from keelwatch.logbook.packing import unpack
from keelwatch.logbook.recipes import LAST, STAGES, Planner
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.model.checker import Checker
from keelwatch.support.types import Progress, no_progress
from keelwatch.support.words import count
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.translation import translate

__all__ = ["Judge", "ModelCache"]


class Judge:
    """Works on one open transaction."""

    def __init__(
        self,
        db: sqlite3.Connection,
        cache: ModelCache,
        progress: Progress = no_progress,
        fresh: Mapping[str, Recording] | None = None,
    ) -> None:
        self._db, self._cache, self._progress, self._fresh = db, cache, progress, fresh or {}

    @cached_property
    def _plain(self) -> Checker:
        vehicle = setting(self._db, "vehicle")
        options = ReadOptions(**setting(self._db, "reading", {}))
        return Checker(options=options, vehicle=vehicle and Vehicle.from_state(vehicle))

    @cached_property
    def models(self) -> Models:
        """The book's models."""
        return Models(self._db, self._cache, self._plain.vehicle, self.recording, self._progress)

    def checker(self, model: str | None) -> Checker:
        """The model with this id, or physics alone."""
        return (self.models.load(model) if model else None) or self._plain

    def recording(self, mission: str) -> Recording:
        """What the book keeps of a log."""
        if mission in self._fresh:
            return self._fresh[mission]
        return unpack(self._db.execute("SELECT data FROM recordings WHERE mission = ?", (mission,)).fetchone()[0])

    def describe(self, vehicle: Vehicle) -> None:
        """Remember a vehicle file. If it says anything new, all is measured and judged again."""
        known = self._plain.vehicle
        if known and replace(known, path="") == replace(vehicle, path=""):
            return
        remember(self._db, "vehicle", vehicle.state())
        del self._plain
        self._db.execute("UPDATE missions SET model = NULL, measures = NULL")
        self.settle("")

    def settle(self, since: str) -> None:
        """Judge each mission from a place on, unless the model that is due to judge it already has."""
        db, planner = self._db, Planner(self._db, setting(self._db, "sister", ""))
        said = {mark["mission"]: mark["kind"] for mark in planner.marks if mark["kind"] in (ACCEPT, CONFIRM)}
        query = "SELECT id, place, model, measures IS NULL, sound, stands FROM missions WHERE place >= ? ORDER BY place"
        rows = db.execute(query, (since,)).fetchall()
        for done, (mission, place, judged_by, unmeasured, *flags) in enumerate(rows):
            due = self.models.make(planner.recipe(place))
            if unmeasured:
                measures = measure(sample(translate(self.recording(mission), self._plain.vehicle)))
                db.execute("UPDATE missions SET measures = ? WHERE id = ?", (json.dumps(measures), mission))
            if due != judged_by:
                self._progress("Judging", done / len(rows))
                self._judge(mission, due)
            if due != judged_by or place == since or mission in said:
                self._stand(mission, said.get(mission))
        latest = self.models.make(planner.recipe(LAST))
        if latest != setting(db, "latest", ""):
            remember(db, "latest", latest)
        self._progress("Judging", 1.0)

    def _judge(self, mission: str, model: str) -> None:
        result = self.checker(model).check(self.recording(mission))
        findings = result.to_dict()
        self._db.execute("INSERT OR REPLACE INTO findings VALUES (?, ?)", (mission, json.dumps(findings)))
        self._db.execute(
            "UPDATE missions SET model = ?, verdict = ?, reason = ?, advice = ?, action = ? WHERE id = ?",
            (model, result.verdict, result.reason, result.advice, result.action, mission),
        )

    def _stand(self, mission: str, said: str | None) -> None:
        findings = json.loads(
            self._db.execute("SELECT result FROM findings WHERE mission = ?", (mission,)).fetchone()[0]
        )
        kinds = {event["kind"] for event in findings["events"]}
        sound = said == ACCEPT or (said is None and kinds <= {ANOMALY})
        stands = sound and (said == ACCEPT or not kinds)
        self._db.execute("UPDATE missions SET sound = ?, stands = ? WHERE id = ?", (sound, stands, mission))

    def status(self) -> str:
        """What the book judges by."""
        planner = Planner(self._db, setting(self._db, "sister", ""))
        standing = len(planner.standing(planner.era(LAST), LAST))
        return f"{count(standing, 'mission')} of {STAGES[-1]} for the baseline stand as healthy."
