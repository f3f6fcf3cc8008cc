"""Feeds: what a source has delivered since the last look, as chunks for the engine."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from keelwatch.alarms.mismatch import mismatch
from keelwatch.checks.verification import verify
from keelwatch.errors import ChannelError, ReadError
from keelwatch.live.columns import Columns
from keelwatch.live.links import Link
from keelwatch.live.parser import GRACE, Parser
from keelwatch.live.timekeeper import DELAY, Timekeeper
from keelwatch.logs.recording import Channel, Message, Recording
from keelwatch.model.checker import Checker
from keelwatch.model.model import Model
from keelwatch.support.types import Floats
from keelwatch.support.words import listing
from keelwatch.vehicle.dialects import dialect_of
from keelwatch.vehicle.translation import Translator

_BUSY = 32_768
"""Bytes in one look that show a source to be running ahead of real time."""
_FASTEST_ROWS = 2000
"""Rows per chunk of a replay at full speed."""


class Feed(ABC):
    """A source of chunks on the stream's clock. None among them marks the start of a new mission."""

    name: str
    step: float
    """Seconds between two of the rows that are judged."""
    tick = 0.1
    """Seconds between two looks at the source."""
    speed = 1.0
    ended = False
    busy = False
    """More is waiting, so the next look should come at once."""

    @abstractmethod
    def start(self) -> None:
        """Open the source."""

    @abstractmethod
    def poll(self, now: float) -> Iterator[Recording | None]:
        """What has come by `now`, on `time.monotonic`."""

    def finish(self) -> Iterator[Recording | None]:
        """What was still held back."""
        return iter(())

    def begin_afresh(self) -> Iterator[Recording | None]:
        """End the mission, and forget what its vehicle has reported. A replay just goes on."""
        return iter(())

    def close(self) -> None:  # noqa: B027
        """Let go of the source."""

    @property
    def problem(self) -> str | None:
        """What is known to be wrong with the source."""
        return None

    @property
    def dropped(self) -> Counter[str]:
        """How many samples were left out, by cause."""
        return Counter()


class Replay(Feed):
    """A log, played at some multiple of real time."""

    def __init__(self, log: Recording, checker: Checker, speed: float) -> None:
        if not isinstance(checker, Model):
            verify(log, checker.vehicle)
        _refuse_a_stranger(log, checker)
        columns = Columns(checker)
        self._log = replace(log, channels={name: log.channels[name] for name in columns.hear(log.channels)})
        self.name, self.speed, self.busy = log.name, speed, math.isinf(speed)
        self.step = max(columns.step, dialect_of(log).step)
        self._stride = _FASTEST_ROWS * self.step
        self._end = max([self._log.duration, *(message.time for message in log.messages)])
        self._played = -math.inf

    def start(self) -> None:
        """Start the clock."""
        self._began = time.monotonic()

    def poll(self, now: float) -> Iterator[Recording]:
        """The samples whose time has come."""
        until = max(self._played, 0.0) + self._stride
        if math.isfinite(self.speed):
            due = (now - self._began) * self.speed
            until, self.busy = min(until, due), due > until
        chunk, self._played, self.ended = self._log.between(self._played, until), until, until > self._end
        yield chunk


class LinkFeed(Feed):
    """A live link, read by a parser and put in order by a timekeeper."""

    tick = 0.25
    """A look costs much the same however little has come. This is half the usual wait for late samples."""

    def __init__(self, link: Link, parser: Parser, delay: float = DELAY) -> None:
        self.link, self.parser, self.name = link, parser, link.name
        self._columns, self.step, layout = parser.columns, parser.columns.step, parser.columns.layout
        self._keeper, self._delay = Timekeeper(self.step, delay), delay
        holds = [column.hold for column in layout.columns if math.isfinite(column.hold)] if layout else []
        self._grace = max(GRACE, float(np.median(holds or 0)))
        self._first_heard = self._last_sample = math.inf
        self._until = -math.inf
        """The time of the last sample that was given out."""
        self._vetted = -1
        self._accepted = self._noisy = False

    def start(self) -> None:
        """Open the link."""
        self.link.start()

    def poll(self, now: float) -> Iterator[Recording | None]:
        """The samples that have waited long enough for late ones."""
        self.ended = self.link.ended
        parcels = self.link.take()
        self.busy = sum(len(parcel.data) for parcel in parcels) >= _BUSY
        self._noisy |= bool(parcels)
        rows = self.parser.parse(parcels)
        if self.parser.heard:
            self._first_heard = min(self._first_heard, now)
            self._vet(final=self.parser.complete or now - self._first_heard > self._grace)
        if len(rows):
            self._last_sample = now
            yield from self._push(rows)
        elif now - self._last_sample > self._delay:
            yield from self._chunks(self._keeper.flush())
            yield from self._last_words()

    def finish(self) -> Iterator[Recording | None]:
        """Everything that has arrived and was still held back."""
        rows = self.parser.finish(ended=self.ended)
        if self.ended:
            if not self.parser.heard:
                raise ReadError(f"Nothing readable came from {self.name}. Send CSV with a header, or JSON Lines.")
            self._vet(final=True)
        yield from self._push(rows)
        yield from self._chunks(self._keeper.close())
        yield from self._last_words()

    def begin_afresh(self) -> Iterator[Recording | None]:
        """The last samples of this mission, and the mark of a new one."""
        yield from self._chunks(self._keeper.restart())
        self.parser.forget()

    def close(self) -> None:
        """Close the link."""
        self.link.close()

    @property
    def problem(self) -> str | None:
        """The link's own failure, or that it delivers only noise."""
        noise = self._noisy and not self.parser.heard
        return self.link.problem or ("What arrives is not a vehicle's data" if noise else None)

    @property
    def dropped(self) -> Counter[str]:
        """How many samples were left out, by cause."""
        return self._keeper.dropped + Counter(unreadable=self.parser.unreadable)

    def _vet(self, *, final: bool) -> None:
        """Refuse wrong units as soon as they are seen, and missing channels once they have had time to come."""
        heard = self._columns.heard
        if len(heard) == self._vetted and (self._accepted or not final):
            return
        self._vetted, self._accepted = len(heard), final
        log, checker = self._chunk(heard, ()), self.parser.checker
        if self.parser.complete and not isinstance(checker, Model):  # without a header, a channel may yet come
            verify(log, checker.vehicle)
        _refuse_a_stranger(log, checker, self.parser.remedy, final=final)

    def _push(self, rows: Floats) -> Iterator[Recording | None]:
        self._keeper.widen(self._columns.states)
        return self._chunks(self._keeper.push(rows))

    def _chunks(self, blocks: Iterable[Floats | None]) -> Iterator[Recording | None]:
        for rows in blocks:
            if rows is None:
                yield None
                continue
            first, last = float(rows[0, 0]), float(rows[-1, 0])
            yield self._chunk(self._columns.channels(rows), self._messages(first, last))
            self._until = last

    def _last_words(self) -> Iterator[Recording]:
        """The messages that no sample has followed, at the time of the last one."""
        if self.parser.messages and math.isfinite(self._until):
            messages, self.parser.messages = self.parser.messages, []
            yield self._chunk({}, tuple(replace(message, time=self._until) for message in messages))

    def _chunk(self, channels: Mapping[str, Channel], messages: tuple[Message, ...]) -> Recording:
        told = self.parser
        return Recording(
            channels,
            name=self.name,
            notes=told.notes,
            platform=told.platform,
            parameters=told.parameters,
            messages=messages,
        )

    def _messages(self, first: float, last: float) -> tuple[Message, ...]:
        """The messages that are due by `last`. One that is late, or of unknown age, is put at `first`."""
        placed = [(self._keeper.place(message.time), message) for message in self.parser.messages]
        self.parser.messages = [message for at, message in placed if at > last]
        due = [replace(message, time=at if at > self._until else first) for at, message in placed if at <= last]
        return tuple(sorted(due, key=lambda message: message.time))


def _refuse_a_stranger(log: Recording, checker: Checker, remedy: str = "", *, final: bool = True) -> None:
    """A source that lacks most of the needed channels is not this vehicle's. A few may be sensors that are off.

    Until the list of its channels is `final`, only wrong units count against it.
    """
    if not (final or isinstance(checker, Model)):
        return
    seen = Translator(checker.vehicle).push(log)
    if not isinstance(checker, Model):
        if not seen.quantities:
            raise ChannelError(
                f"{log.name} has no channel that can be checked without a model. It has: {listing(log.channels)}. "
                "Say what they measure with --vehicle FILE, or give a model."
            )
        return
    found = set(checker.layout.locate(list(seen.log.channels)).values())
    needed = [index for index, column in enumerate(checker.layout.columns) if not column.optional]
    try:
        lacking = mismatch(seen.log, checker.layout) if final or found else None
        if final and 2 * len(found.intersection(needed)) < len(needed):
            raise ChannelError(lacking)
    except ChannelError as error:
        raise ChannelError(f"{error} {remedy}".rstrip()) from None
