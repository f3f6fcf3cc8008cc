"""A watch in the terminal: a line for each event and change of state, above a status that is redrawn in place."""

import sys
import time
from typing import TYPE_CHECKING, Self

from keelwatch.alarms.events import Event
from keelwatch.cli.terminal import VERDICT_STYLES, console, note, plain, print_json, say
from keelwatch.live import Update
from keelwatch.live.feeds import Feed
from keelwatch.live.memory import Remembered
from keelwatch.live.status import status_line
from keelwatch.live.wording import ago, sentence
from keelwatch.report.wording import thrusters_in_brief
from keelwatch.support.words import clock, count, duration

if TYPE_CHECKING:
    from rich.live import Live
    from rich.panel import Panel

_STYLES = VERDICT_STYLES | {"stale": "bold magenta"}
_ADVICE_STYLES = {"return": "bold red", "repair": "bold yellow", "continue": "bold cyan"}
_REDRAW = 1.0
"""Seconds between two drawings of a state that has not changed."""
_GAUGE = 20


class View:
    """Events go to standard output. The state is drawn on a terminal, and elsewhere noted when it changes."""

    def __init__(self, feed: Feed, *, as_json: bool) -> None:
        self._feed, self._as_json = feed, as_json
        self._live: Live | None = None
        self._gist: object = None
        self._drawn_at = 0.0
        self._time: float | None = None
        self._closed, self._standing = 0, ""

    def __enter__(self) -> Self:
        if sys.stdout.isatty() and not self._as_json:
            from rich.live import Live

            self._live = Live(console=console(), auto_refresh=False, transient=True, redirect_stdout=False)
            self._live.start()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if self._live:
            self._live.stop()
        if failure is None:
            dropped = ", ".join(f"{number:,} {cause}" for cause, number in self._feed.dropped.items())
            note(
                f"Watched {duration(self._time or 0)} of {self._feed.name}: {count(self._closed, 'event')}."
                + (f" Samples left out: {dropped}." if dropped else "")
            )
            if self._standing:
                note(self._standing)

    def show(self, update: Update, *, with_status: bool = False) -> None:
        """Print what is new."""
        for text in update.notes:
            note(f"note: {text}")
        for event in update.events:
            self._closed += event.state == "closed"
            if self._as_json:
                print_json(event.to_dict())
            else:
                _say_event(event)
        self._time, self._standing = update.time or self._time, _standing(update)
        if with_status and self._as_json:
            print_json(status_line(update))
        elif with_status:
            thrusters = thrusters_in_brief(update.thrusters)
            say(self._state(update) + (f" Thrusters: {thrusters}." if thrusters else ""))
            sys.stdout.flush()
        if update.last:
            return
        now = update.event.id if update.state == "fault" and update.event else update.reason
        gist = update.state, now, update.cause and (update.advice, update.cause.event.id)
        changed, self._gist = gist != self._gist, gist
        if self._live and (changed or update.events or time.monotonic() - self._drawn_at >= _REDRAW):
            self._live.update(_panel(update, self._feed.name), refresh=True)
            self._drawn_at = time.monotonic()
        elif changed and (self._as_json or not with_status):
            note(self._state(update))

    def _state(self, update: Update) -> str:
        """Standing advice comes before the present state, which may well be healthy."""
        standing = f"{self._standing} Now " if self._standing else ""
        return f"{clock(self._time or 0)} {standing}{_present(update)}"


def _present(update: Update) -> str:
    is_told = update.cause and update.reason == sentence(update.cause.event)
    return f"{_state_word(update)}: {'It is going on.' if is_told else update.reason}"


def _state_word(update: Update) -> str:
    return "notice" if update.state == "fault" and update.advice == "continue" else update.state


def _cause(cause: Remembered) -> str:
    when = ", ".join(filter(None, [ago(cause.age), "before a restart" * cause.earlier]))
    return f"{sentence(cause.event).removesuffix('.')} (raised {when})." if when else sentence(cause.event)


def _standing(update: Update) -> str:
    return f"{(update.advice or '').upper()}: {_cause(update.cause)}" if update.cause else ""


def _say_event(event: Event) -> None:
    if event.state == "open":
        lead = "NOTICE" if event.advice == "continue" else "FAULT"
        style, when = _ADVICE_STYLES[event.advice], f"since {clock(event.start)}"
    else:
        lead, style, when = "ENDED", "bold", f"{clock(event.start)} to {clock(event.end)}"
    say(f"  Event {event.id}, {when}: {sentence(event)} Advice: {event.advice}.", lead=lead, style=style)
    sys.stdout.flush()


def _panel(update: Update, source: str) -> Panel:
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    style = _ADVICE_STYLES["continue"] if _state_word(update) == "notice" else _STYLES[update.state]
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", min_width=len("inconclusive"), no_wrap=True)
    if update.cause and update.advice:
        style = _ADVICE_STYLES[update.advice]
        table.add_row(Text(update.advice.upper(), f"{style} not dim"), plain(f"{_cause(update.cause)} {update.action}"))
        table.add_row("Now", plain(_present(update)))
    else:
        table.add_row(Text(_state_word(update).upper(), f"{style} not dim"), plain(update.reason))
        if update.advice:
            table.add_row("Advice", update.advice)
    if update.thrusters:
        table.add_row("Thrusters", thrusters_in_brief(update.thrusters))
    if update.score is not None:
        # The threshold lies half way along, and no score leaves the gauge.
        bar = ("█" * round(_GAUGE * update.score / (1 + update.score))).ljust(_GAUGE, "·")
        gauge = Text.assemble((bar[: _GAUGE // 2], style), "|", (bar[_GAUGE // 2 :], style))
        table.add_row("Score", gauge + f"  {update.score:.2f} (alarms above 1)")
    title = Text(plain(source) + (f" · {clock(update.time)}" if update.time else ""))
    return Panel(table, title=title, title_align="left", border_style=style)
