"""Checking many logs, with one model or none. One bad log never stops the rest."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from keelwatch.errors import KeelwatchError, UsageError
from keelwatch.fleet.task import Outcome, Task
from keelwatch.fleet.workers import on_cluster, on_this_machine
from keelwatch.logs import find_logs
from keelwatch.model.checker import Checker

__all__ = ["Fleet", "Outcome"]


class Fleet:
    """Logs to check alike.

    `report` is the page of a lone log. For several it is the index, with the pages in a folder beside it,
    or a folder for both.
    """

    def __init__(
        self,
        logs: Sequence[str | os.PathLike[str]],
        *,
        report: str | os.PathLike[str] | None = None,
        timelines: bool = False,
    ) -> None:
        self.paths = [path for given in logs for path in _logs_in(Path(given))]
        names = _distinct_names(self.paths)
        self._tasks = [Task(path, name, timelines) for path, name in zip(self.paths, names, strict=True)]
        self.index: Path | None = None
        if report is None:
            return
        report = Path(report)
        is_page = report.suffix.lower() in (".html", ".htm")
        if [*map(Path, logs)] == self.paths[:1] and not report.is_dir():
            self._tasks = [replace(self._tasks[0], page=report)]
            return
        self.index = report if is_page else report / "index.html"
        hrefs = [f"{self.index.stem}-pages/{stem}.html" for stem in _file_stems(names)]
        self._tasks = [
            replace(task, page=self.index.parent / href, href=href)
            for task, href in zip(self._tasks, hrefs, strict=True)
        ]

    @property
    def pages(self) -> list[Path]:
        """Every file that the report will write."""
        return [page for page in (self.index, *(task.page for task in self._tasks)) if page]

    def check(self, model: Checker, *, jobs: int | None = None, scheduler: str | None = None) -> Iterator[Outcome]:
        """Yield each log's outcome in the order given, and then write the index.

        `model` is a `Model`, or a `Checker` for the checks that need none.
        `jobs` is the number of processes: by default every core, once the work is enough to pay for them.
        With `scheduler`, a Dask cluster does the work, and must see the logs at the same paths.
        """
        if jobs is not None and (scheduler or jobs < 1):
            raise UsageError("Give either a scheduler or a number of jobs, which must be at least 1.")
        outcomes = on_cluster(model, self._tasks, scheduler) if scheduler else on_this_machine(model, self._tasks, jobs)
        entries = []
        for outcome in outcomes:
            entries.append(outcome.entry or outcome.result)
            yield outcome
        if self.index:
            from keelwatch.report import write_index

            write_index(entries, self.index)


def _logs_in(given: Path) -> list[Path]:
    """A path that holds no log stands for itself, so that reading it reports why."""
    try:
        return find_logs([given]) or [given]
    except KeelwatchError:
        return [given]


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """The file names or, if two logs share one, the paths below the folder that holds them all."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (drops `..` and keeps links)
    if len({path.name for path in whole}) == len(set(whole)):
        return [path.name for path in whole]
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return [Path(*path.parts[shared:]).as_posix() for path in whole]


def _file_stems(names: Sequence[str]) -> Iterator[str]:
    """Names that any file system takes and keeps apart."""
    uses = Counter[str]()
    for name in names:
        stem = re.sub(r"[^\w.-]+", "_", name).lstrip(".")[-60:]
        uses[stem.casefold()] += 1
        yield stem if uses[stem.casefold()] == 1 else f"{stem}~{uses[stem.casefold()]}"
