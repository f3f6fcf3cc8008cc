"""The loop that feeds a source to the engine and says how the vehicle is."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.alarms.coverage import ENOUGH
from keelwatch.alarms.events import ADVICE, Event
from keelwatch.errors import UsageError
from keelwatch.live.feeds import TICK, Feed, LinkFeed
from keelwatch.live.sources import open_feed
from keelwatch.live.timekeeper import DELAY
from keelwatch.live.wording import headline
from keelwatch.logs import Source
from keelwatch.logs.recording import Recording
from keelwatch.model.model import Model
from keelwatch.support.words import clock, listing

if TYPE_CHECKING:
    from keelwatch.live.mavlink import Announcer

_STALE_AFTER = 2.0
_LONGEST_DELAY = 60
_DRAIN = 2.0
"""Seconds that a stop may spend on what a fast source has already sent."""


@dataclass(frozen=True)
class Update:
    """The vehicle's state now, and what has happened since the last update."""

    state: str
    """"healthy", "fault", "inconclusive", or "stale" when the source or a channel is silent."""
    reason: str
    time: float | None = None
    """Of the latest row, in seconds of the source's clock from its first sample."""
    score: float | None = None
    advice: str | None = None
    """The most urgent of this mission's events. Without any, "continue" while healthy, and otherwise None."""
    event: Event | None = None
    """The event that is open."""
    events: tuple[Event, ...] = ()
    """Those that opened, changed or closed."""
    notes: tuple[str, ...] = ()
    last: bool = False
    """The watch has ended."""


class Watcher:
    """Runs a model on a live source or a replay. Iterating gives an `Update` about ten times a second.

    `source` is `udp://HOST:PORT`, `tcp://HOST:PORT`, `serial://DEVICE?baud=N`, `mqtt://HOST:PORT/TOPIC`,
    `-` for standard input, or a log to replay at `speed` times real time (1 by default; `math.inf` for no pauses).
    A live sample waits `delay` seconds for earlier ones that come late.
    The iteration ends with the source or after `stop`, and its last update closes the open event.
    """

    def __init__(
        self,
        model: Model,
        source: Source,
        *,
        speed: float | None = None,
        stale_after: float | None = None,
        delay: float = DELAY,
        statustext: bool = False,
    ) -> None:
        if stale_after is not None and not 0 < stale_after < math.inf:
            raise UsageError(f"The time until a source is stale must be above 0 seconds, not {stale_after}.")
        if not 0 <= delay <= _LONGEST_DELAY:
            raise UsageError(f"The delay must be from 0 to {_LONGEST_DELAY} seconds, not {delay}.")
        self.feed = open_feed(model, source, speed, delay)
        self._model = model
        self._patience = stale_after or max(_STALE_AFTER, 2 * delay, 3.5 * model.layout.step / self.feed.speed)
        self._announcer = _announcer(self.feed) if statustext else None
        self._mission = _Mission(model, 0)
        self._heard_at = -math.inf
        self._stopping = False

    def stop(self) -> None:
        """End the watch within a moment. Safe to call from a signal handler or another thread."""
        self._stopping = True

    def __iter__(self) -> Iterator[Update]:
        self.feed.start()
        with closing(self.feed):
            due = self._began = time.monotonic()
            while not (self._stopping or self.feed.ended):
                yield self._update(self.feed.poll(time.monotonic()))
                now = time.monotonic()
                due = now if self.feed.busy or self.feed.ended else max(due + TICK, now)
                time.sleep(due - now)
            yield self._update(self._rest(), last=True)

    def _rest(self) -> Iterator[Recording | None]:
        """What had been sent when the watch was stopped."""
        deadline = time.monotonic() + _DRAIN
        while isinstance(self.feed, LinkFeed) and not self.feed.ended and time.monotonic() < deadline:
            was_busy = self.feed.busy
            yield from self.feed.poll(time.monotonic())
            time.sleep(TICK / 2)
            yield from self.feed.poll(time.monotonic())
            if not (was_busy or self.feed.busy):
                break
        yield from self.feed.finish()

    def _update(self, chunks: Iterable[Recording | None], *, last: bool = False) -> Update:
        events: list[Event] = []
        notes = []
        for chunk in chunks:
            if chunk is None:
                events += self._mission.close()
                notes.append(
                    f"The clock of {self.feed.name} jumped at {clock(self._mission.latest)}, as after a restart. "
                    "Judging begins afresh."
                )
                self._mission = _Mission(self._model, self._mission.last_id)
                continue
            before = self._mission.latest
            events += self._mission.push(chunk)
            if self._mission.latest > before:
                self._heard_at = time.monotonic()
        if last:
            events += self._mission.close()
        update, now = self._mission.update(tuple(events), tuple(notes)), time.monotonic()
        if self._announcer:
            self._announcer.tell(events, update.event, now)
        if not last and now - self._heard_at <= self._patience:
            return update
        state, reason = "stale", f"No fresh data from {self.feed.name}."
        if last:  # the stop closed any open event, so the engine's word would be a false "healthy"
            reason = "The watch has ended."
        elif self.feed.problem:
            reason += f" {self.feed.problem.rstrip('.')}."
        elif math.isinf(self._heard_at) and now - self._began <= self._patience:
            state, reason = "inconclusive", f"Waiting for data from {self.feed.name}."
        return replace(update, state=state, reason=reason, score=None, advice=self._mission.advice, last=last)


class _Mission:
    """One stream, with events numbered on from the missions before it, and a note of when each channel spoke."""

    def __init__(self, model: Model, last_id: int) -> None:
        self._layout, self._stream = model.layout, model.stream()
        self._first_id = self.last_id = last_id
        self.latest = -math.inf
        self._closed_advice: str | None = None
        self.advice: str | None = None
        self._seen = np.full(len(self._layout.columns), -np.inf)
        holds = np.array([column.hold for column in self._layout.columns]) + self._layout.step
        self._holds = np.minimum(holds, np.finfo(float).max)  # even a state must be heard once
        self._needed = np.array(model.presence) > ENOUGH

    def push(self, chunk: Recording) -> list[Event]:
        for name, column in self._layout.locate(list(chunk.channels)).items():
            channel = chunk.channels[name]
            if len(channel.time) and math.isfinite(channel.values[-1]):
                self._seen[column] = channel.time[-1]
            elif len(measured := channel.time[np.isfinite(channel.values)]):
                self._seen[column] = measured[-1]
        self.latest = float(self._seen.max())
        return self._noted(self._stream.push(chunk))

    def close(self) -> list[Event]:
        return self._noted(self._stream.close())

    def update(self, events: tuple[Event, ...], notes: tuple[str, ...]) -> Update:
        status = self._stream.status
        state, reason, event = status.verdict, status.reason, status.event and self._numbered(status.event)
        if event:
            reason = f"{headline(event)}."
        silent = np.flatnonzero(self._needed & (self._seen < self.latest - self._holds))
        # A fault in the channels that still speak matters more than the silence of the others.
        if len(silent) and not (event and any(item.kind != "dropout" for item in event.evidence)):
            state, reason = "stale", f"No fresh data from {listing(self._layout.names[i] for i in silent)}."
        advice = self.advice or ("continue" if state == "healthy" else None)
        return Update(state, reason, status.time, status.score, advice, event, events, notes)

    def _noted(self, events: list[Event]) -> list[Event]:
        events = [self._numbered(event) for event in events]
        for event in events:
            self.last_id = max(self.last_id, event.id)
            self.advice = max(event.advice, self._closed_advice or event.advice, key=ADVICE.index)
            if event.state == "closed":
                self._closed_advice = self.advice
        return events

    def _numbered(self, event: Event) -> Event:
        return replace(event, id=event.id + self._first_id) if self._first_id else event


def _announcer(feed: Feed) -> "Announcer":
    from keelwatch.live.mavlink import Announcer, MavlinkParser

    if not (isinstance(feed, LinkFeed) and isinstance(feed.parser, MavlinkParser)):
        raise UsageError(f"--statustext needs a MAVLink link to send on, and {feed.name} is none. Leave it out.")
    return Announcer(feed.link, feed.parser.decoder)
