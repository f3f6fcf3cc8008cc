"""The loop that feeds a source to the engine and says how the vehicle is."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from keelwatch.alarms.events import Event
from keelwatch.alarms.verdict import standing_advice
from keelwatch.errors import UsageError
from keelwatch.live.feeds import Feed, LinkFeed
from keelwatch.live.memory import Memory, Remembered
from keelwatch.live.mission import Mission
from keelwatch.live.sources import open_feed
from keelwatch.live.timekeeper import DELAY
from keelwatch.live.update import Update
from keelwatch.live.wording import sentence
from keelwatch.logs import Source
from keelwatch.logs.recording import Recording
from keelwatch.model.checker import Checker, VehicleSource
from keelwatch.model.stream import Status
from keelwatch.support.words import clock, listing
from keelwatch.vehicle.file import load_vehicle

if TYPE_CHECKING:
    from keelwatch.live.announcer import Announcer

_STALE_AFTER = 2.0
_LONGEST_DELAY = 60
_DRAIN = 2.0
"""Seconds that a stop may spend on what a fast source has already sent."""
_PAUSE = 0.05
"""Seconds that a link's thread is given to pass on what it holds."""


class Watcher:
    """Checks a live source or a replay. Iterating gives an `Update` several times a second.

    The iteration ends with the source or after `stop`, and its last update closes the open events.

    Args:
        model: A model, or None for the checks that need no history.
        source: `udp://HOST:PORT`, `tcp://HOST:PORT`, `serial://DEVICE?baud=N`, `mqtt://HOST:PORT/TOPIC`,
            `-` for standard input, or a log to replay.
        vehicle: A vehicle file, for a source that is not an autopilot.
        speed: Of a replay, as a multiple of real time: 1 by default, and `math.inf` for no pauses.
        stale_after: Seconds for which the source may be silent.
        delay: Seconds for which a live sample waits for earlier ones that come late.
        statustext: Whether to tell the ground station of events.
        earlier: Events from before this watch whose advice still stands, oldest first.
    """

    def __init__(
        self,
        model: Checker | None,
        source: Source,
        *,
        vehicle: VehicleSource = None,
        speed: float | None = None,
        stale_after: float | None = None,
        delay: float = DELAY,
        statustext: bool = False,
        earlier: Iterable[Remembered] = (),
    ) -> None:
        if stale_after is not None and not 0 < stale_after < math.inf:
            raise UsageError(f"The time until a source is stale must be above 0 seconds, not {stale_after}.")
        if not 0 <= delay <= _LONGEST_DELAY:
            raise UsageError(f"The delay must be from 0 to {_LONGEST_DELAY} seconds, not {delay}.")
        checker = model or Checker()
        self._checker = replace(checker, vehicle=load_vehicle(vehicle)) if vehicle else checker
        self.feed = open_feed(self._checker, source, speed, delay)
        self._patience = stale_after or max(_STALE_AFTER, 2 * delay, 3.5 * self.feed.step / self.feed.speed)
        self._announcer = _announcer(self.feed) if statustext else None
        self._mission, self._memory = Mission(self._checker), Memory(earlier)
        self._latest = self._heard_at = -math.inf
        self._stopping = self._clearing = False

    def stop(self) -> None:
        """End the watch within a moment. Safe to call from a signal handler or another thread."""
        self._stopping = True

    def clear(self) -> None:
        """Drop the advice and judge afresh, so that only what is still wrong comes back. As safe to call as `stop`."""
        self._clearing = True

    def __iter__(self) -> Iterator[Update]:
        self.feed.start()
        with closing(self.feed):
            due = self._began = time.monotonic()
            while not (self._stopping or self.feed.ended):
                if self._clearing:
                    self._clearing = False
                    yield self._update(self.feed.begin_afresh(), clear=True)
                yield self._update(self.feed.poll(time.monotonic()))
                now = time.monotonic()
                due = now if self.feed.busy or self.feed.ended else max(due + self.feed.tick, now)
                time.sleep(due - now)
            yield self._update(self._rest(), last=True)

    def _rest(self) -> Iterator[Recording | None]:
        """What had been sent when the watch was stopped."""
        deadline = time.monotonic() + _DRAIN
        while isinstance(self.feed, LinkFeed) and not self.feed.ended and time.monotonic() < deadline:
            was_busy = self.feed.busy
            yield from self.feed.poll(time.monotonic())
            time.sleep(_PAUSE)
            yield from self.feed.poll(time.monotonic())
            if not (was_busy or self.feed.busy):
                break
        yield from self.feed.finish()

    def _update(self, chunks: Iterable[Recording | None], *, last: bool = False, clear: bool = False) -> Update:
        events, restarts = self._judge(chunks)
        if last:
            events += self._mission.close()
        status = self._mission.status
        self._memory.add([*events, *filter(None, [status.event])], self._latest)
        cleared = self._memory.clear() if clear else ()
        notes = ["The advice was cleared."] if clear else list(map(self._restart_note, restarts))
        state, reason = self._state(status, last=last)
        history = self._memory.recall(self._latest)
        advice, action = _advice(history, is_judging=state != "stale" and status.advice is not None)
        update = Update(
            state=state,
            reason=reason,
            time=status.time,
            score=None if state == "stale" else status.score,
            advice=advice,
            event=status.event,
            events=tuple(events),
            notes=tuple(notes),
            last=last,
            action=action,
            history=history,
            thrusters=status.thrusters,
            cleared=cleared,
        )
        if self._announcer:
            self._announcer.tell(update, time.monotonic())
        return update

    def _judge(self, chunks: Iterable[Recording | None]) -> tuple[list[Event], list[float]]:
        """The news in some chunks, and the times at which a mission ended."""
        events: list[Event] = []
        restarts = []
        for chunk in chunks:
            if chunk is None:
                events += self._mission.close()
                restarts.append(self._latest)
                self._mission = Mission(self._checker, self._mission.last_id)
                continue
            events += self._mission.push(chunk)
            if self._mission.latest > self._latest:
                self._latest, self._heard_at = self._mission.latest, time.monotonic()
        return events, restarts

    def _restart_note(self, at: float) -> str:
        return f"The clock of {self.feed.name} jumped at {clock(at)}, as after a restart. Judging begins afresh."

    def _state(self, status: Status, *, last: bool) -> tuple[str, str]:
        now, event = time.monotonic(), status.event
        if last:  # the stop closed any open event, so the engine's word would be a false "healthy"
            return "stale", "The watch has ended."
        if now - self._heard_at > self._patience:
            if self.feed.problem:
                return "stale", f"No fresh data from {self.feed.name}. {self.feed.problem.rstrip('.')}."
            if math.isinf(self._heard_at) and now - self._began <= self._patience:
                return "inconclusive", f"Waiting for data from {self.feed.name}."
            return "stale", f"No fresh data from {self.feed.name}."
        if status.time is None:
            return "inconclusive", f"Waiting for data from {self.feed.name}."
        # A fault in the channels that still speak matters more than the silence of the others.
        if (silent := self._mission.silent) and not (event and any(item.kind != "dropout" for item in event.evidence)):
            return "stale", f"No fresh data from {listing(silent)}."
        return status.verdict, sentence(event) if event else status.reason


def _advice(history: Sequence[Remembered], *, is_judging: bool) -> tuple[str | None, str]:
    """The advice and its sentence. Nobody is told to continue while the vehicle is not being judged."""
    events = [each.event for each in history]
    advice, action = standing_advice(events, in_doubt=False) if events else ("continue", "")
    return (advice, action) if is_judging or advice != "continue" else (None, "")


def _announcer(feed: Feed) -> Announcer:
    from keelwatch.live.announcer import Announcer
    from keelwatch.live.mavlink import MavlinkParser

    if not (isinstance(feed, LinkFeed) and isinstance(feed.parser, MavlinkParser)):
        raise UsageError(f"--statustext needs a MAVLink link to send on, and {feed.name} is none. Leave it out.")
    return Announcer(feed.link, feed.parser.decoder.senders)
