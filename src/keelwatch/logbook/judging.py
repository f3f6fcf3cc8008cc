"""Keeping every verdict in step with the missions and the marks, inside one transaction."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from keelwatch.alarms.events import ANOMALY
from keelwatch.checks.signals import sample
from keelwatch.errors import KeelwatchError
from keelwatch.logbook import queries
from keelwatch.logbook.database import remember, setting
from keelwatch.logbook.indicators import BASELINE
from keelwatch.logbook.marks import ACCEPT, CONFIRM
from keelwatch.logbook.measuring import measure
from keelwatch.logbook.models import ModelCache, Models, keep_sister
from keelwatch.logbook.packing import unpack
from keelwatch.logbook.recipes import ADAPTING, LAST, SISTER, Planner
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.model.checker import Checker
from keelwatch.model.model import Model
from keelwatch.model.result import Result
from keelwatch.support.types import Progress, State, no_progress
from keelwatch.support.words import count
from keelwatch.vehicle.description import FILE, Vehicle
from keelwatch.vehicle.translation import translate

_SHORTEST = 10.0
"""Seconds of armed running. With less, a log is a test on the bench, and must not become the baseline."""


class Judge:
    """Works on one open transaction."""

    def __init__(
        self,
        db: sqlite3.Connection,
        cache: ModelCache,
        progress: Progress = no_progress,
        fresh: Mapping[str, Recording] | None = None,
    ) -> None:
        self._db, self._cache, self._progress, self._fresh = db, cache, progress, {} if fresh is None else fresh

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
        self._db.execute("DELETE FROM models WHERE id != ?", (setting(self._db, SISTER, ""),))
        self.settle("")

    def borrow(self, model: Model | None) -> None:
        """Start from a sister's model, and from its vehicle file if the book has none."""
        remember(self._db, SISTER, keep_sister(self._db, model) if model else "")
        if model and model.vehicle and model.vehicle.origin == FILE and not self._plain.vehicle:
            self.describe(model.vehicle)
        else:
            self.settle("")

    def settle(self, since: str) -> None:
        """Judge each mission from a place on, unless the model that is due to judge it already has."""
        db, planner = self._db, Planner(self._db, setting(self._db, SISTER, ""))
        said = {mark["mission"]: mark["kind"] for mark in planner.marks if mark["kind"] in (ACCEPT, CONFIRM)}
        query = "SELECT id, place, model, measures IS NULL FROM missions WHERE place >= ? ORDER BY place"
        rows = db.execute(query, (since,)).fetchall()
        for done, (mission, place, judged_by, is_unmeasured) in enumerate(rows):
            due = self.models.make(planner.recipe(place))
            if is_unmeasured:
                self._measure(mission)
            if due != judged_by:
                self._progress("Judging", done / len(rows))
                self._stand(mission, self._judge(mission, due), said.get(mission))
            elif place == since:  # where a mark was made or undone
                self._stand(mission, queries.findings(db, mission), said.get(mission))
        recipe = planner.recipe(LAST)
        latest = self.models.make(recipe)
        if latest != setting(db, "latest", "") or self.models.has_made:
            remember(db, "latest", latest)
            self.models.tidy(latest, recipe.id, setting(db, SISTER, ""))
        self._progress("Judging", 1.0)

    def _measure(self, mission: str) -> None:
        log = self.recording(mission)
        signals = sample(translate(log, self._plain.vehicle))
        running = int(signals.armed.sum()) * signals.step if signals and "armed" in signals else log.duration
        measures = json.dumps(measure(signals), separators=(",", ":"))
        query = "UPDATE missions SET measures = ?, usable = ? WHERE id = ?"
        self._db.execute(query, (measures, running >= _SHORTEST, mission))

    def _judge(self, mission: str, model: str) -> State:
        result, fits = checked(self.checker(model), self.recording(mission))
        findings = result.to_dict() | {"fits": fits and not result.missing}
        self._db.execute("INSERT OR REPLACE INTO findings VALUES (?, ?)", (mission, json.dumps(findings)))
        self._db.execute(
            "UPDATE missions SET model = ?, verdict = ?, reason = ?, advice = ?, action = ? WHERE id = ?",
            (model, result.verdict, result.reason, result.advice, result.action, mission),
        )
        return findings

    def _stand(self, mission: str, findings: State, said: str | None) -> None:
        kinds = set() if said == ACCEPT else {event["kind"] for event in findings["events"]}
        sound = said != CONFIRM and kinds <= {ANOMALY}
        stands = sound and not kinds and findings["fits"]
        self._db.execute("UPDATE missions SET sound = ?, stands = ? WHERE id = ?", (sound, stands, mission))

    def status(self) -> str:
        """What the book judges by, and what it is still learning."""
        planner = Planner(self._db, setting(self._db, SISTER, ""))
        recipe, standing = planner.recipe(LAST), len(planner.standing(planner.era(LAST), LAST))
        if not setting(self._db, "latest"):
            if problem := self.models.note(replace(recipe, steps=recipe.steps[: bool(recipe.sister)], examples=()).id):
                return f"Physics alone judges the missions, since no model could be made. {problem}"
            more = (ADAPTING - 1 if setting(self._db, SISTER) else BASELINE) - standing
            return f"Physics alone judges the missions so far. There will be a model after {_more(more)}."
        if not recipe.sister:
            return f"A model of the first {BASELINE} healthy missions judges new ones. Only a mark changes it."
        return (
            f"A sister vehicle's model judges new missions, adapted on {len(recipe.steps[0].missions)} of these. "
            f"The book will have its own after {_more(BASELINE - standing)}."
        )


def _more(missions: int) -> str:
    return count(missions, "more healthy mission")


def checked(checker: Checker, log: Recording) -> tuple[Result, bool]:
    """The result, and whether the log suits the checker. One that does not is never healthy, but still checked."""
    try:
        return checker.check(log), True
    except KeelwatchError as error:
        problem = str(error)
        if not (isinstance(checker, Model) or checker.vehicle):
            raise
    result, _ = checked(Checker(vehicle=checker.vehicle if isinstance(checker, Model) else None), log)
    if result.events:
        return replace(result, reason=f"{result.reason} {problem}"), False
    return replace(result, verdict="inconclusive", reason=problem, advice=None, action=""), False
