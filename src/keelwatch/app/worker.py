"""The process that changes the book. It takes a job on each line of its input, and answers in lines of JSON."""

import json
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from keelwatch.app.follower import Stamp, record_taken
from keelwatch.errors import KeelwatchError
from keelwatch.logbook import Added, Logbook
from keelwatch.logbook.database import Database, setting
from keelwatch.logs import read_chosen
from keelwatch.logs.options import ReadOptions
from keelwatch.support.extras import surprise
from keelwatch.support.types import Progress, State


def _upload(book: Logbook, progress: Progress, path: str, name: str) -> State:
    """Add a dropped log under its own name. A dropped vehicle file describes the vehicle."""
    try:
        if name.lower().endswith(".toml"):
            progress("Judging", 0)
            Logbook(book.path, vehicle=path)
            return {"message": "The logbook now knows the vehicle from this file."}
        progress("Reading", 0)
        with Database(book.path).reading() as db:
            options = ReadOptions(**setting(db, "reading", {}))
        log = read_chosen(path, options)
        notes = tuple(_renamed(note, path, name) for note in log.notes)
        return _outcome(book.add(replace(log, name=name, paths=(), notes=notes), progress=progress)[0])
    except KeelwatchError as error:
        raise KeelwatchError(_renamed(str(error), path, name)) from error


def _renamed(text: str, path: str, name: str) -> str:
    return text.replace(path, Path(path).name).replace(Path(path).name, name)


def _follow(book: Logbook, progress: Progress, path: str, stamp: Stamp) -> State:
    (added,) = book.add([[Path(path)]], progress=progress)
    record_taken(book.path, path, stamp)
    return _outcome(added)


def _outcome(added: Added) -> State:
    mission = added.mission
    assert mission
    found = {"mission": mission.id, "verdict": mission.verdict}
    if added.status == "duplicate":
        return found | {"state": "duplicate", "message": f"It is in the logbook already, as {mission.log}."}
    return found | {"message": mission.reason}


def _mark(book: Logbook, progress: Progress, mission: str, kind: str, name: str, note: str) -> State:
    return {"message": book.mark(mission, kind, name, note=note, progress=progress).cost}


def _undo(book: Logbook, progress: Progress, mark: int) -> State:
    return {"message": f"The mark on {book.undo(mark, progress=progress).log} is undone."}


def _remove(book: Logbook, progress: Progress, mission: str) -> State:
    return {"message": f"{book.remove(mission, progress=progress).log} is out of the logbook. Its file is untouched."}


def _limit(book: Logbook, progress: Progress, indicator: str, limit: float | None) -> State:
    book.set_limit(indicator, limit)
    return {"message": "The default limit is back." if limit is None else "The limit is set."}


ACTIONS: dict[str, Callable[..., State]] = {
    "upload": _upload,
    "follow": _follow,
    "mark": _mark,
    "undo": _undo,
    "remove": _remove,
    "limit": _limit,
}


def _serve(path: str, jobs: TextIO, answers: TextIO) -> None:
    def send(**news: object) -> None:
        print(json.dumps(news), file=answers, flush=True)

    book = None
    for line in jobs:
        action, arguments = json.loads(line)
        try:
            book = Logbook(path) if book is None else book
            outcome = ACTIONS[action](book, lambda stage, share: send(stage=stage, share=share), **arguments)
        except KeelwatchError as error:
            outcome = {"state": "failed", "message": str(error)}
        except Exception as error:
            outcome = {"state": "failed", "message": surprise("Keelwatch", error)}
        send(**{"state": "done"} | outcome)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches this process too, and the server ends it
    if hasattr(os, "nice"):
        os.nice(5)  # the pages and the live watch come first
    with os.fdopen(os.dup(1), "w") as private:
        os.dup2(2, 1)  # a library that prints must not garble the answers
        _serve(sys.argv[1], sys.stdin, private)
