"""Which model judges a mission. That follows from the missions before it and the marks, and from nothing else."""

import hashlib
import json
import sqlite3
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import NamedTuple

from keelwatch.logbook.indicators import BASELINE
from keelwatch.logbook.marks import ACCEPT, CONFIRM, OVERHAUL, PAYLOAD

ADAPTING = 3
"""Missions on which a model adapts to a payload, or to a sister vehicle."""
SISTER = "sister"
LAST = "~"
"""A place after every mission's."""


class Step(NamedTuple):
    """One adjustment of a fitted model: "accept", "payload" or "sister"."""

    kind: str
    marked: str
    """The mission that has the mark; empty for a sister."""
    missions: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    """The missions that make a model."""

    healthy: tuple[str, ...] = ()
    examples: tuple[tuple[str, str], ...] = ()
    """Each mission with its fault's name."""
    steps: tuple[Step, ...] = ()
    sister: str = ""
    """The id of another vehicle's model, which stands in while there are no healthy missions to fit."""

    @cached_property
    def text(self) -> str:
        """As JSON."""
        return json.dumps(asdict(self))

    @cached_property
    def id(self) -> str:
        """Empty if there is nothing to make a model from."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:12] if self.healthy or self.sister else ""

    @property
    def parent(self) -> Recipe:
        """The same without its last step, or else without its last example."""
        return replace(self, steps=self.steps[:-1]) if self.steps else replace(self, examples=self.examples[:-1])


class Planner:
    """Gives recipes while the missions are settled in order. Each costs a few short queries, however long the book."""

    def __init__(self, db: sqlite3.Connection, sister: str) -> None:
        self._db, self._sister = db, sister
        self.marks = db.execute(
            "SELECT marks.id, kind, mission, name, place FROM marks JOIN missions ON mission = missions.id "
            "ORDER BY place, kind, name"
        ).fetchall()

    def recipe(self, place: str) -> Recipe:
        """For the mission at a place, all before which must have been judged."""
        since = self.era(place)
        standing = self.standing(since, place)
        # A model of fewer missions may alarm on all that follow, and then never get to learn from them.
        is_whole = len(standing) == BASELINE
        borrows, healthy = bool(self._sister) and not is_whole, standing if is_whole else ()
        steps = [Step(SISTER, "", standing[:ADAPTING])] if borrows else []
        if borrows and len(standing) < ADAPTING - 1:
            return Recipe()
        examples = []
        for mark in self.marks:
            if mark["kind"] == CONFIRM and since <= mark["place"] < place and not borrows:
                examples.append((mark["mission"], mark["name"]))
            elif mark["kind"] == ACCEPT and since <= mark["place"] < place:
                steps.append(Step(ACCEPT, mark["mission"], (mark["mission"],)))
            elif mark["kind"] == PAYLOAD and since < mark["place"] <= place:
                steps.append(Step(PAYLOAD, mark["mission"], self._adapting(mark, place)))
        return Recipe(healthy, tuple(examples), tuple(steps), self._sister if borrows else "")

    def era(self, place: str) -> str:
        """Where the learning began: at an overhaul, or at a payload that came before the baseline was whole."""
        since = ""
        for mark in self.marks:
            if mark["place"] > place or mark["kind"] not in (PAYLOAD, OVERHAUL):
                continue
            if mark["kind"] == OVERHAUL or len(self.standing(since, mark["place"])) < BASELINE:
                since = mark["place"]
        return since

    def standing(self, since: str, until: str) -> tuple[str, ...]:
        """The first missions between two places that stand as healthy."""
        return self._first("stands", since, until, BASELINE)

    def _adapting(self, mark: sqlite3.Row, place: str) -> tuple[str, ...]:
        """The first sound missions with a payload. Until there is one, the marked mission has to do."""
        later = [each["place"] for each in self.marks if each["kind"] == PAYLOAD and each["place"] > mark["place"]]
        return self._first("sound", mark["place"], min([place, *later]), ADAPTING) or (mark["mission"],)

    def _first(self, flag: str, since: str, until: str, most: int) -> tuple[str, ...]:
        query = f"SELECT id FROM missions WHERE usable AND {flag} AND place >= ? AND place < ? ORDER BY place LIMIT ?"
        return tuple(row[0] for row in self._db.execute(query, (since, until, most)))
