"""Adds a small logbook in the present format to `stored/`, with what it says.

python tests/release/stored_logbook.py

Files that exist are never replaced: they stand for what users have saved.
"""

import json
from pathlib import Path

import keelwatch
from keelwatch.logbook.database import SCHEMA_VERSION
from keelwatch.simulate import boat

STORED = Path(__file__).with_name("stored")


def answers(book):
    return {
        "missions": [[each.id, each.log, each.verdict, each.reason, each.model] for each in book.rows()],
        "marks": [[each.id, each.kind, each.log, each.name, each.note] for each in book.marks()],
        "limit": book.limits()["thrust_1"],
        "hours": next(each.values for each in book.indicators() if each.name == "hours_1"),
    }


def store(folder):
    book = keelwatch.Logbook(folder / "boat.db")
    book.add([boat(seed=seed, duration=60, fault="leak" if seed == 9 else None) for seed in range(10)])
    book.mark("boat-4", "repair", "thruster 1", note="A new propeller")
    book.set_limit("thrust_1", 0.85)
    (folder / "answers.json").write_text(json.dumps(answers(book), indent=1) + "\n")


if __name__ == "__main__" and not (place := STORED / f"logbook-{SCHEMA_VERSION}").exists():
    store(place)
