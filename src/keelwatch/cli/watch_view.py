"""A watch in the terminal: a line for each event and change of state, above a status that is redrawn in place."""

import sys
import time
from typing import TYPE_CHECKING, Self

from keelwatch.alarms.events import Event
from keelwatch.cli.terminal import VERDICT_STYLES, console, note, plain, print_json, say
from keelwatch.live import Update
from keelwatch.live.feeds import Feed
from keelwatch.live.wording import headline
from keelwatch.support.words import clock, count, duration

if TYPE_CHECKING:
    from rich.live import Live
    from rich.panel import Panel

_STYLES = VERDICT_STYLES | {"stale": "bold magenta"}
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
        self._closed = 0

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

    def show(self, update: Update) -> None:
        """Print what is new."""
        for text in update.notes:
            note(f"note: {text}")
        for event in update.events:
            self._closed += event.state == "closed"
            if self._as_json:
                print_json(event.to_dict())
            else:
                _say_event(event)
        self._time = update.time or self._time
        if update.last:
            return
        gist = update.state, update.event.id if update.state == "fault" and update.event else update.reason
        changed, self._gist = gist != self._gist, gist
        if self._live and (changed or update.events or time.monotonic() - self._drawn_at >= _REDRAW):
            self._live.update(_panel(update, self._feed.name), refresh=True)
            self._drawn_at = time.monotonic()
        elif changed:
            note(f"{clock(self._time or 0)} {update.state}: {update.reason}")


def _say_event(event: Event) -> None:
    if event.state == "open":
        lead, style, when = "FAULT", _STYLES["fault"], f"since {clock(event.start)}"
    else:
        lead, style, when = "ENDED", "bold", f"{clock(event.start)} to {clock(event.end)}"
    say(f"  Event {event.id}, {when}: {headline(event)}. Advice: {event.advice}.", lead=lead, style=style)
    sys.stdout.flush()


def _panel(update: Update, source: str) -> "Panel":
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    style = _STYLES[update.state]
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", min_width=len("inconclusive"), no_wrap=True)
    table.add_row(Text(update.state.upper(), f"{style} not dim"), plain(update.reason))
    if update.score is not None:
        # The threshold lies half way along, and no score leaves the gauge.
        bar = ("█" * round(_GAUGE * update.score / (1 + update.score))).ljust(_GAUGE, "·")
        gauge = Text.assemble((bar[: _GAUGE // 2], style), "|", (bar[_GAUGE // 2 :], style))
        table.add_row("Score", gauge + f"  {update.score:.2f} (alarms above 1)")
    if update.event:
        table.add_row("Blame", plain(", ".join(update.event.channels[:4])))
    if update.advice:
        table.add_row("Advice", update.advice)
    title = Text(plain(source) + (f" · {clock(update.time)}" if update.time else ""))
    return Panel(table, title=title, title_align="left", border_style=style)
