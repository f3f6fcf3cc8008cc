"""The models that a book has made, each kept under the id of its recipe."""

import hashlib
import io
import sqlite3
import threading
from collections.abc import Callable

from keelwatch.alarms.events import ANOMALY, Event, worst_first
from keelwatch.errors import KeelwatchError, LogbookError, ModelFileError, UsageError
from keelwatch.logbook import queries
from keelwatch.logbook.marks import ACCEPT, CONFIRM, moved_by_payload
from keelwatch.logbook.recipes import SISTER, Recipe
from keelwatch.logs.recording import Recording
from keelwatch.model.model import Model, load
from keelwatch.support.extras import surprise
from keelwatch.support.types import Progress
from keelwatch.support.words import series
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.roles import JUDGED
from keelwatch.vehicle.translation import translate

_CACHED = 4


class ModelCache:
    """The models that were last opened, by their bytes. Threads may share it."""

    def __init__(self) -> None:
        self._models: dict[bytes, Model] = {}
        self._lock = threading.Lock()

    def open(self, data: bytes) -> Model:
        """The model that these bytes hold."""
        with self._lock:
            try:
                model = self._models.pop(data, None) or load(io.BytesIO(data))
            except ModelFileError as error:
                raise LogbookError(
                    "A model in the logbook is damaged, or is from a newer Keelwatch. "
                    "Upgrade Keelwatch, restore the logbook from a copy, or add the logs to a new one."
                ) from error
            self._models = dict([*self._models.items(), (data, model)][-_CACHED:])
            return model


def _bytes(model: Model) -> bytes:
    model.save(file := io.BytesIO())
    return file.getvalue()


def keep_sister(db: sqlite3.Connection, model: Model) -> str:
    """Store another vehicle's model, and give its id."""
    if model.summary.method != "residual":
        raise UsageError(f"A {model.summary.method} model cannot be adapted. Fit the sister with the default method.")
    key = hashlib.sha256(data := _bytes(model)).hexdigest()[:12]
    db.execute("INSERT OR IGNORE INTO models VALUES (?, NULL, '{}', '', ?)", (key, data))
    return key


class Models:
    """Makes, stores and opens them, inside one transaction."""

    def __init__(
        self,
        db: sqlite3.Connection,
        cache: ModelCache,
        vehicle: Vehicle | None,
        recording: Callable[[str], Recording],
        progress: Progress,
    ) -> None:
        self._db, self._cache, self._vehicle, self._recording, self._progress = db, cache, vehicle, recording, progress
        self._made: dict[Recipe, str] = {}
        self.has_made = False
        """Whether any model is new."""

    def load(self, key: str) -> Model | None:
        """The model with this id."""
        row = self._db.execute("SELECT data FROM models WHERE id = ?", (key,)).fetchone()
        return self._cache.open(row[0]) if row and row[0] else None

    def note(self, key: str) -> str:
        """What its last step cost, or why it could not be made."""
        row = self._db.execute("SELECT note FROM models WHERE id = ?", (key,)).fetchone()
        return row[0] if row else ""

    def make(self, recipe: Recipe) -> str:
        """The id of the recipe's model. A step that cannot be taken is skipped, and with no model the id is empty."""
        if recipe not in self._made:
            lineage = [recipe]
            while lineage[-1].steps or lineage[-1].examples:
                lineage.append(lineage[-1].parent)
            key = ""
            for each in lineage[::-1]:
                # Each example means a whole fit, so only the last two are made: one to use, and one to compare.
                if each is lineage[-1] or len(each.examples) >= len(recipe.examples) - 1:
                    key = self._made[each] = self._made[each] if each in self._made else self._one(each, key)
        return self._made[recipe]

    def _one(self, recipe: Recipe, parent: str) -> str:
        """From its parent's model, which it falls back on. A sister's model does not judge until it is adapted."""
        is_first = not recipe.examples and len(recipe.steps) == bool(recipe.sister)
        if not recipe.id or not (is_first or parent):
            return ""
        query = "SELECT data IS NOT NULL, note FROM models WHERE id = ?"
        if not (row := self._db.execute(query, (recipe.id,)).fetchone()):
            try:
                model, note = self._built(recipe, self.load(recipe.sister if is_first else parent))
            except KeelwatchError as error:
                model, note = None, str(error)
            except ModuleNotFoundError as error:
                model, note = None, surprise("Learning a fault", error)
            values = recipe.id, recipe.parent.id, recipe.text, note, model and _bytes(model)
            self._db.execute("INSERT INTO models VALUES (?, ?, ?, ?, ?)", values)
            row, self.has_made = (model is not None, note), True
        if not is_first:
            kind, marked = recipe.steps[-1][:2] if recipe.steps else (CONFIRM, recipe.examples[-1][0])
            cost = row[1] if row[0] else f"The model is as it was. {row[1]}"
            query = "UPDATE marks SET cost = ? WHERE kind = ? AND mission = ? AND cost != ?"
            self._db.execute(query, (cost, kind, marked, cost))
        return recipe.id if row[0] else parent

    def _built(self, recipe: Recipe, parent: Model | None) -> tuple[Model, str]:
        """The model, and what its last step costs."""
        from keelwatch import adaptation  # here, so that judging waits for no training code

        if not (recipe.steps and parent):
            return self._fitted(recipe, parent)
        kind, marked, missions = recipe.steps[-1]
        logs = list(map(self._recording, missions))
        if kind == SISTER:
            model = adaptation.adapt(parent, logs, vehicle=self._vehicle)
            return model, adaptation.widening(parent, model)
        if kind == ACCEPT:
            # The model may have changed since the mission was judged, so it is asked what it now objects to.
            events = [event for event in parent.check(logs[0]).events if event.kind == ANOMALY]
            channels = {name for event in events for name in event.channels}
            model = adaptation.tolerate(parent, logs[0], channels) if events else parent
            return model, adaptation.widening(parent, model)
        sources = translate(self._recording(marked), parent.vehicle).channels
        names = {channel: name for name, channel in sources.items()}
        judged = [parent.layout.names[column] for column in parent.layout.having(*JUDGED)]
        # What the vocabulary does not know may well be moved by a payload.
        moved = [name for name in judged if name not in names or moved_by_payload(names[name])]
        model = adaptation.rebase(parent, logs, moved)
        relearned = f"The model learned anew the level of {series(moved)}. " if moved else ""
        return model, relearned + adaptation.widening(parent, model)

    def _fitted(self, recipe: Recipe, parent: Model | None) -> tuple[Model, str]:
        from keelwatch.examples import Example
        from keelwatch.fitting import fit

        examples = []
        for mission, fault in recipe.examples:
            events = worst_first(map(Event.from_dict, queries.findings(self._db, mission)["events"]))
            start, end = next(((each.start, each.end) for each in events if each.end > each.start), (None, None))
            examples.append(Example(self._recording(mission), fault, start=start, end=end))
        healthy = list(map(self._recording, recipe.healthy))
        model = fit(healthy, faults=examples or None, vehicle=self._vehicle, progress=self._progress)
        if not parent:
            return model, ""
        before, after = (each.summary.calibration.thresholds["method"] for each in (parent, model))
        cost = f"makes the threshold {after / before:.1f} times as high" if after > 1.05 * before else "costs nothing"
        note = f"Later alarms like this one can be named {recipe.examples[-1][1]}, which {cost}."
        return model, note

    def tidy(self, *wanted: str) -> None:
        """Forget the models that judged no mission, are not wanted, and led to none that is."""
        self._db.execute(
            f"""WITH RECURSIVE kept (id) AS (
                SELECT DISTINCT model FROM missions UNION VALUES {", ".join(["(?)"] * len(wanted))}
                UNION SELECT parent FROM models JOIN kept USING (id))
            DELETE FROM models WHERE data IS NOT NULL AND id NOT IN (SELECT id FROM kept WHERE id IS NOT NULL)""",
            wanted,
        )
