"""The work on one log, wherever it runs."""

from dataclasses import dataclass, replace
from pathlib import Path

from keelwatch.errors import KeelwatchError
from keelwatch.logs import read_with
from keelwatch.model.checker import Checker
from keelwatch.model.timeline import Timeline
from keelwatch.support.types import State


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of one log."""

    path: Path
    result: State
    """`Result.to_dict()`. A log that could not be checked has the verdict "error", and the cause as its reason."""
    error: str | None = None
    """Why the log could not be checked, or its page not written."""
    timeline: Timeline | None = None
    entry: State | None = None
    """Its line in the report's index."""


@dataclass(frozen=True)
class Task:
    """One log, and what is wanted of it."""

    path: Path
    name: str
    timeline: bool
    page: Path | None = None
    href: str | None = None

    def failed(self, reason: str) -> Outcome:
        """The outcome of a log that could not be checked."""
        result: State = {"log": self.name, "verdict": "error", "reason": reason}
        result |= dict.fromkeys(("advice", "start", "duration", "coverage", "peak"))
        return Outcome(self.path, result | {"missing": [], "events": [], "notes": []}, reason)


def check_one(model: Checker, task: Task) -> Outcome:
    """Check a log and write its page. Any failure becomes the outcome's error."""
    outcome = None
    try:
        result = model.check(replace(read_with(task.path, model.options), name=task.name))
        outcome = Outcome(task.path, result.to_dict(), timeline=result.timeline if task.timeline else None)
        if task.page:
            result.report(task.page)
        if task.href:
            from keelwatch.report import index_entry

            outcome = replace(outcome, entry=index_entry(result, task.href))
        return outcome
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in a Rust reader is not an Exception
        expected = isinstance(error, KeelwatchError)
        reason = str(error) if expected else f"{task.path} failed unexpectedly ({error!r}). Please report this."
        return replace(outcome, error=reason) if outcome else task.failed(reason)
