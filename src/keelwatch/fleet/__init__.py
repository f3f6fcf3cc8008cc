"""Checking many logs, with one model or none. One bad log never stops the rest."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from keelwatch.errors import KeelwatchError, UsageError, WriteError
from keelwatch.fleet.task import Outcome, Task
from keelwatch.fleet.workers import on_cluster, on_this_machine
from keelwatch.logs import find_logs
from keelwatch.model.checker import Checker
from keelwatch.support.files import PAGE, replacing
from keelwatch.support.types import State

__all__ = ["Fleet", "Outcome"]

_SCRIPT = "plotly.min.js"


class Fleet:
    """Logs to check alike.

    `report` is the page of a lone log. For several it is the index, with the pages in a folder beside it. A name
    that is a folder's, or does not end in `.html`, is a folder for both. The pages name any `model_file`.
    """

    def __init__(
        self,
        logs: Sequence[str | os.PathLike[str]],
        *,
        report: str | os.PathLike[str] | None = None,
        timelines: bool = False,
        model_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self.paths = [path for given in logs for path in _logs_in(Path(given))]
        names, self._model = _distinct_names(self.paths), _described(Path(model_file)) if model_file else None
        self._tasks = [
            Task(path, name, timelines, model=self._model) for path, name in zip(self.paths, names, strict=True)
        ]
        self.index: Path | None = None
        if report is None:
            return
        is_folder = os.fspath(report).endswith(("/", os.sep)) or Path(report).is_dir()
        report = Path(report)
        if [*map(Path, logs)] == self.paths[:1] and not is_folder:
            self._tasks = [replace(self._tasks[0], page=report)]
            return
        # A file that is in the way is taken for the index, so that it is refused by its own name.
        is_page = not is_folder and (report.suffix.lower() in (".html", ".htm") or report.exists())
        self.index = report if is_page else report / "index.html"
        hrefs = [f"{self.index.stem}-pages/{stem}.html" for stem in _file_stems(names)]
        back = f"../{quote(os.fsencode(self.index.name))}"
        self._tasks = [
            replace(task, page=self.index.parent / href, href=href, back=back, script_url=_SCRIPT)
            for task, href in zip(self._tasks, hrefs, strict=True)
        ]

    @property
    def pages(self) -> list[Path]:
        """Every page that the report will write."""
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
        entries: list[State] = []
        try:
            script_url = self._share_script()
            for outcome, task in zip(outcomes, self._tasks, strict=False):
                if outcome.error:
                    _withdraw(task.page, task.name, outcome.error, task.back)
                entries.append(outcome.entry or outcome.result)
                yield outcome
            if self.index:
                from keelwatch.report import write_index

                write_index(entries, self.index, script_url=script_url, model=self._model)
        except KeelwatchError as error:
            self.withdraw(str(error), skip=len(entries))
            raise

    def withdraw(self, reason: str, *, skip: int = 0) -> None:
        """Replace the pages of an earlier check, but for the first `skip` logs', with why this one failed."""
        _withdraw(self.index, "Mission index", reason, None)
        for task in self._tasks[skip:]:
            _withdraw(task.page, task.name, reason, task.back)

    def _share_script(self) -> str | None:
        """Write the one copy of plotly.js that all the pages load. Returns its address from the index."""
        if not self.index:
            return None
        from keelwatch.report.page import SCRIPT, plotly_script

        place = f"{self.index.stem}-pages/{_SCRIPT}"
        with replacing(self.index.parent / place, SCRIPT) as file:
            file.write(plotly_script())
        return quote(os.fsencode(place))


def _withdraw(page: Path | None, name: str, reason: str, back: str | None) -> None:
    """An earlier verdict must not stand for a check that failed. Where even a short page will not fit, it goes."""
    if page and PAGE.holds(page):
        from keelwatch.report import write_failure

        try:
            write_failure(name, reason, page, back=back)
        except WriteError:
            with suppress(OSError):
                page.unlink()


def _described(model_file: Path) -> str:
    """A model's name, and the day on which it was written."""
    try:
        return f"{model_file.name} of {date.fromtimestamp(model_file.stat().st_mtime)}"
    except OSError:
        return model_file.name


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
