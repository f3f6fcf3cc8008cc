"""Tables, notes and progress. Results go to standard output, and all else to standard error."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

from keelwatch.support.words import duration

if TYPE_CHECKING:
    from rich.console import Console

    from keelwatch.support.types import Progress

VERDICT_STYLES = {"healthy": "bold green", "fault": "bold red", "inconclusive": "bold yellow"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@cache
def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup in users' text, and does not squeeze piped tables."""
    from rich.console import Console

    class Raising(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit 1, which means a fault

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Raising(stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None)


def plain(text: str) -> str:
    """Text from a log, without the control characters that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def say(text: str = "", *, lead: str = "", style: str = "bold") -> None:
    """Print a line of results, after a `lead` in the given style."""
    if sys.stdout.isatty():
        from rich.text import Text

        console().print(Text.assemble((plain(lead), style), plain(text)))
    else:
        print(plain(lead + text))


def note(text: str) -> None:
    """Print a remark to standard error. Nobody may be left to read it, and that stops no work."""
    try:
        print(plain(text), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def abandon_output(error: OSError) -> None:
    """Send the rest of standard output nowhere, and say why unless its reader has simply gone."""
    _discard(sys.stdout)
    if not isinstance(error, BrokenPipeError):
        note(f"error: Cannot write the output: {error.strerror or error}. Free some space or send it elsewhere.")


def _discard(stream: TextIO) -> None:
    """What is still buffered would otherwise fail again as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(value: Any) -> None:
    """Print one JSON object on one line, at once."""
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], *, right: Sequence[str] = ()) -> None:
    """Print a table. The columns named in `right` hold numbers."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(plain(header), justify="right" if header in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)


class _ProgressLines:
    """Progress for a pipe or a log file: a line as a stage begins, and then its time left every half minute."""

    def __init__(self) -> None:
        self._began: dict[str, tuple[float, float]] = {}
        self._printed: dict[str, float] = {}

    def update(self, stage: str, done: float) -> None:
        now = time.monotonic()
        began, done_then = self._began.setdefault(stage, (now, done))
        if done >= 1:
            return
        if stage not in self._printed:
            note(f"{stage}...")
        elif now - self._printed[stage] >= 30 and done > done_then:
            left = (now - began) * (1 - done) / (done - done_then)
            note(f"{stage}: {done:.0%} done, about {duration(float(f'{left:.2g}'))} left.")
        else:
            return
        self._printed[stage] = now


@contextmanager
def progress() -> Iterator[Progress]:
    """A progress callback that stays silent for quick work: bars on a terminal, and else lines."""
    began, tasks, lines = time.monotonic(), dict[str, Any](), _ProgressLines()
    bars: list[Any] = []
    with ExitStack() as stack:

        def update(stage: str, done: float) -> None:
            if time.monotonic() - began < 1:
                return
            if not sys.stderr.isatty():
                lines.update(stage, done)
                return
            if not bars:
                from rich import progress as rich

                columns = (
                    rich.TextColumn("{task.description}", markup=False),
                    rich.BarColumn(),
                    rich.TaskProgressColumn(),
                    rich.TimeRemainingColumn(),
                    rich.TextColumn("left"),
                )
                bar = rich.Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False)
                bars.append(stack.enter_context(bar))
            if stage not in tasks:
                tasks[stage] = bars[0].add_task(plain(stage), total=1)
            bars[0].update(tasks[stage], completed=done, visible=done < 1)

        yield update
