"""Checking a mission as it arrives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from keelwatch.alarms.coverage import Coverage
from keelwatch.alarms.events import Event
from keelwatch.alarms.readings import Readings
from keelwatch.diagnosis.episodes import Episodes
from keelwatch.errors import UsageError
from keelwatch.logs import Source, read_with
from keelwatch.logs.options import TIME_OF_DAY, ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.model.engine import Engine
from keelwatch.support.types import Bools

_DAY = 86400.0


@dataclass(frozen=True)
class Status:
    """A stream's present state."""

    verdict: str
    """"fault" while an event is open, "healthy" while the latest row was judged in full, else "inconclusive"."""
    reason: str
    time: float | None = None
    score: float | None = None
    event: Event | None = None


class Stream:
    """Feeds chunks of one mission through a model. Made by `Model.stream`.

    Any cutting of a mission into chunks gives the same closed events as `Model.check`.
    """

    def __init__(
        self,
        engine: Engine,
        coverage: Coverage,
        episodes: Episodes,
        options: ReadOptions,
        observe: Callable[[Readings, Bools], None] | None = None,
    ) -> None:
        self.coverage = coverage
        self._engine, self._episodes, self._options, self._observe = engine, episodes, options, observe
        self._origin: float | None = None
        self._shift = 0.0
        self._rows_read = 0
        self._latest: Readings | None = None
        self._open: Event | None = None
        self._closed = False

    def push(self, chunk: Source) -> list[Event]:
        """Take the next samples: a `Recording` or a frame on the stream's clock.

        Returns the events that opened, changed (in leading channel, diagnosis or advice) or closed.
        """
        return self._news([*self._take(chunk), *self._episodes.provisional()])

    def close(self, last: Source | None = None) -> list[Event]:
        """End the mission, after any `last` chunk. Returns the events that this closes."""
        if self._closed:
            return []
        events = [] if last is None else self._take(last)
        self._closed = True
        return self._news([*events, *self._track(self._engine.close()), *self._episodes.close()])

    def _take(self, chunk: Source) -> list[Event]:
        if self._closed:
            raise UsageError("This stream is closed. Start another with model.stream().")
        if hasattr(chunk, "columns") and not len(chunk):
            return []
        log = read_with(chunk, self._options)
        shift = 0.0
        if log.origin is not None:
            self._origin = log.origin if self._origin is None else self._origin
            shift = log.origin - self._origin
            if TIME_OF_DAY in log.clocks.values():
                # Such a clock starts again at midnight.
                shift += _DAY * max(0, round((self._shift - shift) / _DAY))
        elif not isinstance(chunk, Recording) and self._options.rate:
            shift = self._rows_read / self._options.rate
            self._rows_read += round(log.duration * self._options.rate) + 1
        self._shift = shift
        return self._track(self._engine.push(log, shift))

    @property
    def status(self) -> Status:
        """The state at the latest row."""
        if self._latest is None:
            return Status("inconclusive", "No data yet.")
        time, score = float(self._latest.frames.time[-1]), float(self._latest.score[-1])
        if self._open:
            return Status("fault", f"{self._open.evidence[0]}.", time, score if score >= 0 else None, self._open)
        if doubt := self.coverage.doubt_now(self._latest):
            return Status("inconclusive", doubt, time)
        return Status("healthy", "Every channel is within its healthy range.", time, score)

    def _track(self, blocks: Iterator[Readings]) -> list[Event]:
        events: list[Event] = []
        for readings in blocks:
            self._latest = readings
            self.coverage.add(readings)
            alarm, closed = self._episodes.push(readings)
            events += closed
            if self._observe:
                self._observe(readings, alarm)
        return events

    def _news(self, events: list[Event]) -> list[Event]:
        """Drop the updates that tell nothing new."""
        news = []
        for event in {event.id: event for event in events}.values():
            if self._open is None or _gist(event) != _gist(self._open):
                news.append(event)
            self._open = event if event.state == "open" else None
        return news


def _gist(event: Event) -> tuple[object, ...]:
    return event.id, event.state, event.channels[:1], event.diagnosis and event.diagnosis.label, event.advice
