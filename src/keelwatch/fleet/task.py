"""The work on one log, wherever it runs."""

from dataclasses import dataclass, replace
from pathlib import Path

from keelwatch.errors import KeelwatchError
from keelwatch.logs import read_with
from keelwatch.model.checker import Checker
from keelwatch.model.timeline import Timeline
from keelwatch.report.wording import main_event, mission_rank
from keelwatch.support.extras import surprise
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

    @property
    def rank(self) -> tuple[list[int], float]:
        """A key that sorts outcomes worst first."""
        return mission_rank(self.result["verdict"], main_event(self.result)), -(self.result["peak"] or 0)


@dataclass(frozen=True)
class Task:
    """One log, and what is wanted of it."""

    path: Path
    name: str
    timeline: bool
    page: Path | None = None
    href: str | None = None
    """The page's address from the index."""
    back: str | None = None
    script_url: str | None = None
    model: str | None = None
    """These three are as for `report_html`."""

    def failed(self, reason: str) -> Outcome:
        """The outcome of a log that could not be checked."""
        result: State = {"log": self.name, "verdict": "error", "reason": reason}
        result |= dict.fromkeys(("advice", "main_event", "start", "duration", "coverage", "peak")) | {"action": ""}
        result |= {name: [] for name in ("missing", "checked", "unchecked", "thrusters", "events", "notes")}
        return Outcome(self.path, result, reason)


def check_one(model: Checker, task: Task) -> Outcome:
    """Check a log and write its page. Any failure becomes the outcome's error."""
    outcome = None
    try:
        result = model.check(replace(read_with(task.path, model.options), name=task.name))
        outcome = Outcome(task.path, result.to_dict(), timeline=result.timeline if task.timeline else None)
        if task.page:
            from keelwatch.report import index_entry, write_report

            # If the page cannot be written, the index still shows the verdict, with no link.
            outcome = replace(outcome, entry=index_entry(result))
            write_report(result, task.page, script_url=task.script_url, back=task.back, model=task.model)
            outcome = replace(outcome, entry=index_entry(result, task.href))
        return outcome
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in a Rust reader is not an Exception
        expected = isinstance(error, KeelwatchError)
        reason = str(error) if expected else surprise(str(task.path), error)
        return replace(outcome, error=reason) if outcome else task.failed(reason)
