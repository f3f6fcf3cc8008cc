"""The models that a book has made, each kept under the id of its recipe."""

import sqlite3
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from keelwatch.errors import KeelwatchError
from keelwatch.logbook.recipes import Recipe
from keelwatch.logs.recording import Recording
from keelwatch.model.model import Model, load
from keelwatch.support.types import Progress
from keelwatch.vehicle.description import Vehicle


class ModelCache(dict[bytes, Model]):
    """The models that were last opened, by their bytes."""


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

    def make(self, recipe: Recipe) -> str:
        """The id of the recipe's model, or nothing if there can be none."""
        recipe = replace(recipe, steps=(), examples=())
        if recipe.id and not self._db.execute("SELECT 1 FROM models WHERE id = ?", (recipe.id,)).fetchone():
            from keelwatch.fitting import fit

            data, note = None, ""
            try:
                with tempfile.TemporaryDirectory() as folder:
                    fit(list(map(self._recording, recipe.healthy)), vehicle=self._vehicle).save(Path(folder, "m.kw"))
                    data = Path(folder, "m.kw").read_bytes()
            except KeelwatchError as error:
                note = str(error)
            self._db.execute("INSERT INTO models VALUES (?, ?, ?, ?)", (recipe.id, recipe.text, note, data))
        return recipe.id

    def load(self, key: str) -> Model | None:
        """The model with this id."""
        row = self._db.execute("SELECT data FROM models WHERE id = ?", (key,)).fetchone()
        if not row or not row[0]:
            return None
        if row[0] not in self._cache:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "m.kw").write_bytes(row[0])
                self._cache[row[0]] = load(Path(folder, "m.kw"))
        return self._cache[row[0]]
